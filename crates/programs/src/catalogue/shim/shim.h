/* What the files of the shim share. Every function that is named for `--wrap` gets that flag. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wasi/api.h>

/* A program's own definition of the same name wins. */
#define WEAK __attribute__((weak))

enum { USER = @USER_ID@ };

/* The descriptor on which the host keeps the current folder. */
enum { CURRENT_FOLDER = 3 };

/* The calls that mirrorfuzz's host adds to WASI. Each gives 0, or one of WASI's error numbers. */
#define HOST(name, ...) \
    __attribute__((import_module("mirrorfuzz"), import_name(#name))) int __host_##name(__VA_ARGS__)
HOST(fd_chmod, int fd, unsigned mode);
HOST(fd_terminal_size, int fd, void *rows_and_columns);
HOST(getcwd, char *buffer, size_t room, size_t *length);
HOST(next_mode, unsigned mode);
HOST(path_chdir, int fd, const char *path, size_t length);
HOST(path_chmod, int fd, unsigned lookup, const char *path, size_t length, unsigned mode);
HOST(proc_die, int signal);
HOST(random_seed_get, void *buffer, size_t length);
HOST(umask, unsigned mask, unsigned *before);

/* wasi-libc's own errno, which holds WASI's numbers. See errors.c. */
extern _Thread_local int wasi_errno __asm__("errno");

/* Turns the host's answer into a POSIX function's. */
static inline int answered(int wasi_error) {
    if (!wasi_error) return 0;
    wasi_errno = wasi_error;
    return -1;
}

static inline int fail_with(int cause) {
    errno = cause;
    return -1;
}

/* Fails with ENOSYS. The call on an impossible descriptor tells mirrorfuzz's host that this run
   would have gone otherwise natively. */
static inline int unsupported(void) {
    (void)__wasi_sock_shutdown(0x7fffffff, __WASI_SDFLAGS_RD);
    return fail_with(ENOSYS);
}
