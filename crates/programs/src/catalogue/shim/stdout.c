/* When output is written, and what a closed pipe then does. Rust modules do without this file. */
#include "shim.h"
#include <signal.h>

/* musl writes the first line at once, and glibc only to a terminal. That decides which call fails
   on a full disk. Eight bytes of the buffer are musl's own. */
__attribute__((constructor(101))) void __shim_buffer_output(void) {
    static char buffer[4096 + 8];
    int before = wasi_errno;
    setvbuf(stdout, buffer, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF, sizeof buffer);
    wasi_errno = before;
}

__wasi_errno_t __real___wasi_fd_write(__wasi_fd_t, const __wasi_ciovec_t *, size_t, __wasi_size_t *);

__wasi_errno_t __wrap___wasi_fd_write(__wasi_fd_t fd, const __wasi_ciovec_t *buffers, size_t count,
                                      __wasi_size_t *written) {
    __wasi_errno_t error = __real___wasi_fd_write(fd, buffers, count, written);
    if (error == __WASI_ERRNO_PIPE) raise(SIGPIPE);
    return error;
}
