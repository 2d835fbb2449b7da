/* One ordinary user, on a machine with no terminal, no other users and no time zones. */
#include "shim.h"
#include <arpa/inet.h>
#include <grp.h>
#include <math.h>
#include <pwd.h>
#include <termios.h>
#include <time.h>

enum { USER = 1000 };

WEAK uid_t getuid(void) { return USER; }
WEAK uid_t geteuid(void) { return USER; }
WEAK gid_t getgid(void) { return USER; }
WEAK gid_t getegid(void) { return USER; }
WEAK int setuid(uid_t user) { return user == USER ? 0 : fail_with(EPERM); }
WEAK int setgid(gid_t group) { return group == USER ? 0 : fail_with(EPERM); }
WEAK int getgroups(int room, gid_t groups[]) { return 0; }
WEAK pid_t getppid(void) { return 1; }
WEAK char *getlogin(void) { return NULL; }
WEAK char *secure_getenv(const char *name) { return getenv(name); }

WEAK struct passwd *getpwuid(uid_t user) { return NULL; }
WEAK struct passwd *getpwnam(const char *name) { return NULL; }
WEAK struct passwd *getpwent(void) { return NULL; }
WEAK void setpwent(void) {}
WEAK void endpwent(void) {}
WEAK struct group *getgrgid(gid_t group) { return NULL; }
WEAK struct group *getgrnam(const char *name) { return NULL; }
WEAK struct group *getgrent(void) { return NULL; }
WEAK void setgrent(void) {}
WEAK void endgrent(void) {}

WEAK int gethostname(char *name, size_t room) {
    return strlcpy(name, "localhost", room) < room ? 0 : fail_with(ENAMETOOLONG);
}

WEAK char *ttyname(int fd) {
    errno = ENOTTY;
    return NULL;
}
WEAK int tcgetattr(int fd, struct termios *modes) { return fail_with(ENOTTY); }
WEAK int tcsetattr(int fd, int when, const struct termios *modes) { return fail_with(ENOTTY); }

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
