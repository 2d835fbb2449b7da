/* The runtime of a native program's probed copy: SanitizerCoverage's callbacks, and a fork server.
 *
 * With MIRRORFUZZ_PROBES set, descriptor 0 is a socket and descriptor 1 a file to share, whose layout
 * is also in oracle/src/native/linux/server.rs. Without it, the program runs as usual. */
#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAGE = 4096, LONGEST = 64, PAIRS_PER_SITE = 8, MOST_ARMS = 64 };
enum { INTEGERS, STRINGS, VARIABLE };

static struct {
    uint32_t hit_bytes, log_bytes;
    uint64_t comparisons;
    uint32_t forks, logs, args, variables;
    uint64_t most_comparisons, file_limit;
    /* From the first counter. */
    int64_t patch_at;
    uint64_t patch_length;
    uint8_t patch[16];
    char strings[(4 << 20) - 80];
    uint8_t log[4 << 20];
    uint32_t hits[1 << 24];
} *shared;

extern uint8_t __start___sancov_cntrs[] __attribute__((weak));
extern uint8_t __stop___sancov_cntrs[] __attribute__((weak));
static long case_process;
static int logs;
/* Comparisons stand for the work that is done. */
static int64_t comparisons_left = INT64_MAX;

int __real_main(int, char **, char **);
void __real__exit(int) __attribute__((noreturn));
char *__real_getenv(const char *);

/* It runs after the program's own handlers. A process that the case has forked reports nothing. */
__attribute__((destructor(101))) static void report(void) {
    if (!case_process || syscall(SYS_getpid) != case_process) return;
    const uint8_t *counters = __start___sancov_cntrs;
    size_t edges = __stop___sancov_cntrs - counters, found = 0;
    for (size_t first = 0; first < edges && first < 1 << 24; first += 8) {
        uint64_t eight = 1;
        if (first + 8 <= edges) memcpy(&eight, counters + first, 8);
        for (size_t edge = first; eight && edge < first + 8 && edge < edges; edge++)
            if (counters[edge]) shared->hits[found++] = edge << 8 | counters[edge];
    }
    shared->hit_bytes = found * 4;
    shared->comparisons = shared->most_comparisons - comparisons_left;
}

void __wrap__exit(int status) {
    report();
    __real__exit(status);
}

static inline int is_logged(void) {
    if (--comparisons_left < 0) __wrap__exit(1);
    return logs;
}

static void note(uint8_t kind, const void *a, size_t a_length, const void *b, size_t b_length) {
    uint32_t length = 3 + a_length + b_length;
    if (shared->log_bytes >= sizeof shared->log) return;
    uint32_t at = __atomic_fetch_add(&shared->log_bytes, length, __ATOMIC_RELAXED);
    if (at + length > sizeof shared->log) return;
    uint8_t *record = shared->log + at;
    record[0] = kind, record[1] = a_length, record[2] = b_length;
    memcpy(record + 3, a, a_length);
    memcpy(record + 3 + a_length, b, b_length);
}

static uint64_t mixed(uint64_t a, uint64_t b) { return (a * 31 + b) * 0x9e3779b97f4a7c15; }

static int is_new(uint64_t hash) {
    static uint8_t seen[1 << 17];
    uint8_t *byte = &seen[hash >> 47], bit = 1 << (hash >> 44 & 7), was = *byte & bit;
    *byte |= bit;
    return !was;
}

/* Each site gets a few pairs, so that a busy one cannot crowd out the others. */
static uint8_t *pairs_at(void *site) {
    static uint8_t pairs[1 << 16];
    return &pairs[mixed(0, (uint8_t *)site - __start___sancov_cntrs) >> 48];
}

__attribute__((noinline)) static void note_integers(int64_t a, int64_t b, void *site) {
    uint8_t *pairs = pairs_at(site);
    /* A search tries zero anyway, and has no use for addresses. */
    if (*pairs >= PAIRS_PER_SITE || a == b || b == 0 || a >> 44 == 5 || a >> 44 == 7) return;
    if (!is_new(mixed(a, b))) return;
    ++*pairs;
    note(INTEGERS, &a, 8, &b, 8);
}

static void note_strings(const char *a, size_t a_length, const char *b, size_t b_length) {
    uint64_t hash = a_length;
    for (size_t at = 0; at < a_length + b_length; at++)
        hash = mixed(hash ^ hash >> 32, at < a_length ? a[at] : b[at - a_length]);
    if (is_new(hash)) note(STRINGS, a, a_length, b, b_length);
}

#define COMPARISONS(size, type)                                                   \
    void __sanitizer_cov_trace_cmp##size(type a, type b) {                        \
        if (is_logged()) note_integers(a, b, __builtin_return_address(0));        \
    }                                                                             \
    void __sanitizer_cov_trace_const_cmp##size(type constant, type a) {           \
        if (is_logged()) note_integers(a, constant, __builtin_return_address(0)); \
    }
COMPARISONS(1, uint8_t)
COMPARISONS(2, uint16_t)
COMPARISONS(4, int32_t)
COMPARISONS(8, int64_t)

/* The arms' values follow their number and their width. */
void __sanitizer_cov_trace_switch(int64_t value, int64_t *arms) {
    if (!is_logged()) return;
    uint8_t *pairs = pairs_at(__builtin_return_address(0));
    if (*pairs >= PAIRS_PER_SITE / 4 || !is_new(mixed(value, arms[2] + arms[0]))) return;
    ++*pairs;
    for (int64_t arm = 0; arm < arms[0] && arm < MOST_ARMS; arm++)
        if (arms[2 + arm] != value) note(INTEGERS, &value, 8, &arms[2 + arm], 8);
}

void __sanitizer_cov_8bit_counters_init(void) {}
void __sanitizer_cov_pcs_init(void) {}
void __sanitizer_cov_trace_pc_indir(void) {}

static size_t capped(size_t length) { return length < LONGEST ? length : LONGEST; }

/* Of two strings that differ in a prefix, the rest is what a search wants to learn. It may have no end. */
#define HOOK(result, name, parameters, arguments, length_of)                          \
    result __real_##name parameters;                                                  \
    result __wrap_##name parameters {                                                 \
        result outcome = __real_##name arguments;                                     \
        if (logs && outcome) note_strings(a, length_of(a), b, length_of(b));          \
        return outcome;                                                               \
    }
#define STRING(text) strnlen(text, LONGEST)
#define PREFIX(text) strnlen(text, capped(PAGE - (uintptr_t)text % PAGE))
#define BUFFER(text) capped(n)
HOOK(int, strcmp, (const char *a, const char *b), (a, b), STRING)
HOOK(int, strcasecmp, (const char *a, const char *b), (a, b), STRING)
HOOK(int, strncmp, (const char *a, const char *b, size_t n), (a, b, n), PREFIX)
HOOK(int, strncasecmp, (const char *a, const char *b, size_t n), (a, b, n), PREFIX)
HOOK(int, memcmp, (const char *a, const char *b, size_t n), (a, b, n), BUFFER)
HOOK(int, bcmp, (const char *a, const char *b, size_t n), (a, b, n), BUFFER)

char *__wrap_getenv(const char *name) {
    if (logs) note(VARIABLE, name, STRING(name), "", 0);
    return __real_getenv(name);
}

/* Waits for a case's three streams. With no more cases to come, the server ends. */
static void receive(int streams[3]) {
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(3 * sizeof(int))];
    } control = {0};
    char byte;
    struct iovec data = {&byte, 1};
    struct msghdr message = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
    if (recvmsg(0, &message, 0) < 1 || control.header.cmsg_len != CMSG_LEN(3 * sizeof(int)))
        __real__exit(1);
    memcpy(streams, CMSG_DATA(&control.header), 3 * sizeof(int));
}

static void plant(void) {
    uint8_t *place = __start___sancov_cntrs + shared->patch_at;
    uint8_t *page = place - (uintptr_t)place % getpagesize();
    size_t length = place + shared->patch_length - page;
    if (mprotect(page, length, PROT_READ | PROT_WRITE | PROT_EXEC)) abort();
    memcpy(place, shared->patch, shared->patch_length);
}

static int run_case(const int streams[3]) {
    for (int number = 0; number < 3; number++) dup2(streams[number], number), close(streams[number]);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){shared->file_limit, shared->file_limit});
    /* As on a new program's stack, the variables follow the arguments. */
    uint32_t args = shared->args, count = args + shared->variables + 2;
    char *words[count], *next = shared->strings;
    for (uint32_t index = 0; index < count; index++) {
        words[index] = index == args || index == count - 1 ? NULL : next;
        if (words[index]) next += strlen(next) + 1;
    }
    environ = words + args + 1;
    if (shared->patch_length) plant();
    case_process = syscall(SYS_getpid), logs = shared->logs;
    comparisons_left = shared->most_comparisons;
    exit(__real_main(args, words, environ));
}

int __wrap_main(int count, char **args, char **variables) {
    if (!__real_getenv("MIRRORFUZZ_PROBES")) return __real_main(count, args, variables);
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, 1, 0);
    if (shared == MAP_FAILED) return 1;
    /* The allocator sets itself up once, and not in every case. */
    void *volatile first = malloc(1);
    free(first);
    if (write(0, "", 1) < 1) return 1;
    for (int streams[3];;) {
        receive(streams);
        if (!shared->forks) return run_case(streams);
        /* The case becomes a child of the one who watches it, and announces itself by leaving our group. */
        long child = syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
        if (child < 0) return 1;
        if (child == 0) return setsid() < 0 ? 1 : run_case(streams);
        for (int number = 0; number < 3; number++) close(streams[number]);
    }
}
