/* Terminals. Their settings can be read and set, and change nothing. */
#include "shim.h"
#include <stdarg.h>
#include <sys/ioctl.h>
#include <termios.h>

static struct termios settings = {
    .c_cflag = B38400 | CS8 | CREAD,
    .c_lflag = ICANON | IEXTEN,
    .c_cc = {[VEOF] = 4, [VMIN] = 1},
};

WEAK int tcgetattr(int fd, struct termios *found) {
    if (!isatty(fd)) return -1;
    *found = settings;
    return 0;
}

WEAK int tcsetattr(int fd, int when, const struct termios *wanted) {
    if (!isatty(fd)) return -1;
    settings = *wanted;
    return 0;
}

WEAK char *ttyname(int fd) { return isatty(fd) ? "/dev/tty" : NULL; }

int __real_ioctl(int, int, ...);

int __wrap_ioctl(int fd, int request, ...) {
    if (request != FIONREAD && request != FIONBIO && request != TIOCGWINSZ) return fail_with(ENOTTY);
    va_list rest;
    va_start(rest, request);
    void *value = va_arg(rest, void *);
    va_end(rest);
    if (request != TIOCGWINSZ) return __real_ioctl(fd, request, value);
    struct winsize size = {0};
    if (answered(__host_fd_terminal_size(fd, &size))) return -1;
    memcpy(value, &size, sizeof size);
    return 0;
}
