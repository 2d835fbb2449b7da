/* Shows what the C library does where the shim imitates glibc. */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <getopt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static int by_tens(const void *a, const void *b) { return *(int *)a / 10 - *(int *)b / 10; }

static int deep(int depth) {
    volatile char frame[1000];
    frame[depth % 1000] = 1;
    return depth ? deep(depth - 1) + frame[depth % 1000] : 0;
}

static void maps(void) {
    int fd = open("mapped", O_RDWR | O_CREAT, 0644), reader = open("mapped", O_RDONLY);
    dprintf(fd, "%4100s", "end");
    char *shared = mmap(NULL, 4, PROT_READ, MAP_SHARED, reader, 4096);
    char *own = mmap(NULL, 4100, PROT_READ | PROT_WRITE, MAP_PRIVATE, reader, 0);
    char *blank = mmap(NULL, 9, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    own[4096] = '!';
    printf("%s %s %d %d ", shared, own + 4096, blank[8], madvise(own, 4100, MADV_SEQUENTIAL));
    printf("%d\n", munmap(own, 4100) || munmap(shared, 4));
    if (mmap(NULL, 0, PROT_READ, MAP_SHARED, fd, 0) == MAP_FAILED) perror("empty");
    if (mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 1) == MAP_FAILED) perror("offset");
    if (mmap(NULL, 1, PROT_READ, MAP_SHARED, 0, 0) == MAP_FAILED) perror("pipe");
    if (mmap(NULL, 1, PROT_READ, MAP_SHARED, 99, 0) == MAP_FAILED) perror("closed");
    if (mmap(NULL, 1, PROT_WRITE, MAP_SHARED, reader, 0) == MAP_FAILED) perror("read-only");
}

static void library(void) {
    maps();

    int numbers[40];
    for (int i = 0; i < 40; i++) numbers[i] = rand() % 50;
    qsort(numbers, 40, sizeof *numbers, by_tens);
    for (int i = 0; i < 40; i++) printf("%d ", numbers[i]);
    srandom(4000000000u);
    printf("%ld %d\n", random(), deep(4000));

    pthread_key_t key;
    printf("%d\n", pthread_key_create(&key, NULL) || pthread_key_delete(key));

    char name[] = "tempXXXXXX";
    struct stat found;
    int fd = mkstemp(name);
    printf("%d ", fchmod(fd, 0644));
    printf("%d ", stat(name, &found));
    printf("%o %d\n", found.st_mode, unlink(name));
    if (!fopen("", "r")) perror("fopen");
    if (stat("", &found)) perror("stat");
    errno = ELOOP;
    perror("perror");
    errno = ERANGE;
    warn("warn %d", 1);
    error(3, EILSEQ, "error %d", 2);
}

int main(int count, char **args) {
    static int flag;
    static const struct option longs[] = {
        {"all", no_argument, 0, 'a'},         {"also", no_argument, 0, 'a'},
        {"by", required_argument, 0, 'b'},    {"byte", no_argument, &flag, 7},
        {"color", optional_argument, 0, 'c'}, {"column", required_argument, 0, 'C'},
        {0},
    };
    const char *letters = getenv("LETTERS");
    if (!letters) library();
    for (int option = 0, index = -1; option != -1;) {
        option = (getenv("ONLY") ? getopt_long_only : getopt_long)(count, args, letters, longs, &index);
        printf("%d %d %d %d %s", option, optind, index, flag, optarg ? optarg : "-");
        printf(option == '?' || option == ':' ? " %d\n" : "\n", optopt);
    }
    for (int i = 1; i < count; i++) puts(args[i]);
}
