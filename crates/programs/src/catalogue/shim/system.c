/* One ordinary user, on a machine with no other users and no time zones. */
#include "shim.h"
#include <arpa/inet.h>
#include <grp.h>
#include <math.h>
#include <pwd.h>
#include <sys/random.h>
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

static struct passwd user = {"@USER@", "x", USER, USER, "", "@HOME@", "/bin/sh"};
static struct group group = {"@USER@", "x", USER, (char *[]){NULL}};
static int users_read, groups_read;

WEAK struct passwd *getpwuid(uid_t id) { return id == USER ? &user : NULL; }
WEAK struct passwd *getpwnam(const char *name) { return strcmp(name, user.pw_name) ? NULL : &user; }
WEAK struct passwd *getpwent(void) { return users_read++ ? NULL : &user; }
WEAK void setpwent(void) { users_read = 0; }
WEAK void endpwent(void) { users_read = 0; }
WEAK struct group *getgrgid(gid_t id) { return id == USER ? &group : NULL; }
WEAK struct group *getgrnam(const char *name) { return strcmp(name, group.gr_name) ? NULL : &group; }
WEAK struct group *getgrent(void) { return groups_read++ ? NULL : &group; }
WEAK void setgrent(void) { groups_read = 0; }
WEAK void endgrent(void) { groups_read = 0; }

/* Runtimes seed themselves with these flags, which must not shift the bytes that a program draws. */
WEAK ssize_t getrandom(void *buffer, size_t length, unsigned flags) {
    int is_seed = flags & (GRND_NONBLOCK | GRND_INSECURE);
    int error = is_seed ? __host_random_seed_get(buffer, length) : __wasi_random_get(buffer, length);
    return answered(error) ? -1 : (ssize_t)length;
}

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
