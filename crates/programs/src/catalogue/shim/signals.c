/* raise and sigaction over wasi-libc's signal. Its sigset_t is one byte, so nothing is ever blocked. */
#include "shim.h"
#include <signal.h>

WEAK int sigemptyset(sigset_t *set) { return *set = 0; }
WEAK int sigfillset(sigset_t *set) { return *set = 0; }
WEAK int sigaddset(sigset_t *set, int number) { return 0; }
WEAK int sigdelset(sigset_t *set, int number) { return 0; }
WEAK int sigismember(const sigset_t *set, int number) { return 0; }
WEAK int sigprocmask(int how, const sigset_t *set, sigset_t *old) { return old ? *old = 0 : 0; }

int __wrap_raise(int number) {
    if (number == SIGKILL) __host_proc_die(number);
    void (*handler)(int) = signal(number, SIG_DFL);
    if (handler == SIG_ERR) return -1;
    signal(number, handler);
    if (handler != SIG_DFL) {
        handler(number);
        return 0;
    }
    switch (number) {
    case 0: case SIGCHLD: case SIGCONT: case SIGURG: case SIGWINCH: return 0;
    case SIGTSTP: case SIGTTIN: case SIGTTOU: return unsupported();
    default: return answered(__host_proc_die(number));
    }
}

WEAK int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    void (*before)(int) = signal(number, action ? action->sa_handler : SIG_DFL);
    if (before == SIG_ERR) return -1;
    if (!action) signal(number, before);
    if (old) *old = (struct sigaction){.sa_handler = before};
    return 0;
}
