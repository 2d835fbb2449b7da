/* Calls that WASI cannot serve. Each marks the run as unsupported, and fails. */
#include "shim.h"
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

WEAK int dup(int fd) { return unsupported(); }
WEAK int dup2(int from, int to) { return from == to ? to : unsupported(); }
WEAK int pipe(int ends[2]) { return unsupported(); }
WEAK int mkfifo(const char *path, mode_t mode) { return unsupported(); }
WEAK int pause(void) { return unsupported(); }
WEAK pid_t fork(void) { return unsupported(); }
WEAK int execl(const char *path, const char *arg, ...) { return unsupported(); }
WEAK int execlp(const char *file, const char *arg, ...) { return unsupported(); }
WEAK int execv(const char *path, char *const args[]) { return unsupported(); }
WEAK int execvp(const char *file, char *const args[]) { return unsupported(); }
WEAK int execve(const char *path, char *const args[], char *const env[]) { return unsupported(); }
WEAK int system(const char *command) { return unsupported(); }
WEAK int pclose(FILE *stream) { return unsupported(); }

WEAK FILE *popen(const char *command, const char *mode) {
    unsupported();
    return NULL;
}

WEAK int kill(pid_t process, int number) {
    if (process != getpid()) return unsupported();
    return number == 0 ? 0 : raise(number);
}

WEAK pid_t wait(int *status) { return fail_with(ECHILD); }
WEAK pid_t waitpid(pid_t child, int *status, int options) { return fail_with(ECHILD); }
