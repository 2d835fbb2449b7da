/* What the files of the shim share. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wasi/api.h>

/* A program's own definition of the same name wins. */
#define WEAK __attribute__((weak))

/* Fails with ENOSYS. The call on an impossible descriptor tells mirrorfuzz's host that this run
   would have gone otherwise natively; to any other host it is a harmless error. */
static inline int unsupported(void) {
    (void)__wasi_sock_shutdown(0x7fffffff, __WASI_SDFLAGS_RD);
    errno = ENOSYS;
    return -1;
}

static inline int fail_with(int cause) {
    errno = cause;
    return -1;
}
