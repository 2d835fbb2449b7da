/* One ordinary user, on a machine with no time zones. */
#include "shim.h"
#include <arpa/inet.h>
#include <grp.h>
#include <math.h>
#include <pthread.h>
#include <pwd.h>
#include <sys/random.h>
#include <sys/utsname.h>
#include <time.h>

WEAK uid_t getuid(void) { return USER; }
WEAK uid_t geteuid(void) { return USER; }
WEAK gid_t getgid(void) { return USER; }
WEAK gid_t getegid(void) { return USER; }
WEAK int setuid(uid_t id) { return id == USER ? 0 : fail_with(EPERM); }
WEAK int setgid(gid_t id) { return id == USER ? 0 : fail_with(EPERM); }
WEAK int getgroups(int room, gid_t groups[]) { return 0; }
WEAK pid_t getppid(void) { return 1; }
WEAK char *getlogin(void) { return NULL; }
WEAK char *secure_getenv(const char *name) { return getenv(name); }

/* As in the host's /etc/passwd and /etc/group. */
enum { NOBODY = 65534, ROWS = 3 };
static struct passwd users[ROWS] = {
    {"@USER@", "x", USER, USER, "", "@HOME@", "/bin/sh"},
    {"root", "x", 0, 0, "", "/root", "/bin/sh"},
    {"nobody", "x", NOBODY, NOBODY, "", "@HOME@", "/bin/false"},
};
static char *no_members[1];
static struct group groups[ROWS] = {
    {"@USER@", "x", USER, no_members},
    {"root", "x", 0, no_members},
    {"nogroup", "x", NOBODY, no_members},
};
static int next_user, next_group;

#define RETURN_FIRST(table, test) \
    for (int row = 0; row < ROWS; row++) \
        if (test) return &table[row]; \
    return NULL

WEAK struct passwd *getpwuid(uid_t id) { RETURN_FIRST(users, users[row].pw_uid == id); }
WEAK struct passwd *getpwnam(const char *name) { RETURN_FIRST(users, !strcmp(users[row].pw_name, name)); }
WEAK struct passwd *getpwent(void) { return next_user < ROWS ? &users[next_user++] : NULL; }
WEAK void setpwent(void) { next_user = 0; }
WEAK void endpwent(void) { next_user = 0; }
WEAK struct group *getgrgid(gid_t id) { RETURN_FIRST(groups, groups[row].gr_gid == id); }
WEAK struct group *getgrnam(const char *name) { RETURN_FIRST(groups, !strcmp(groups[row].gr_name, name)); }
WEAK struct group *getgrent(void) { return next_group < ROWS ? &groups[next_group++] : NULL; }
WEAK void setgrent(void) { next_group = 0; }
WEAK void endgrent(void) { next_group = 0; }

int __real_uname(struct utsname *);

int __wrap_uname(struct utsname *names) {
    if (__real_uname(names)) return -1;
    strcpy(names->sysname, "Linux");
    strcpy(names->nodename, "@HOST_NAME@");
    return 0;
}

/* Runtimes seed themselves with these flags, which must not shift the bytes that a program draws. */
WEAK ssize_t getrandom(void *buffer, size_t length, unsigned flags) {
    int is_seed = flags & (GRND_NONBLOCK | GRND_INSECURE);
    int error = is_seed ? __host_random_seed_get(buffer, length) : __wasi_random_get(buffer, length);
    return answered(error) ? -1 : (ssize_t)length;
}

/* wasi-libc's never ends: it walks a ring of threads that was not set up. The key stays taken. */
int __wrap_pthread_key_delete(pthread_key_t key) { return pthread_setspecific(key, NULL); }

WEAK int gethostname(char *name, size_t room) {
    return strlcpy(name, "@HOST_NAME@", room) < room ? 0 : fail_with(ENAMETOOLONG);
}

WEAK char *tzname[2] = {"UTC", "UTC"};
WEAK void tzset(void) {}
WEAK unsigned alarm(unsigned seconds) { return 0; }

WEAK void flockfile(FILE *stream) {}
WEAK int ftrylockfile(FILE *stream) { return 0; }
WEAK void funlockfile(FILE *stream) {}

WEAK double gamma(double x) { return lgamma(x); }

WEAK char *inet_ntoa(struct in_addr address) {
    static char text[INET_ADDRSTRLEN];
    return (char *)inet_ntop(AF_INET, &address, text, sizeof text);
}
