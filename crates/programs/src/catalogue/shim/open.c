/* An empty path names nothing. wasi-libc takes it for the working folder. */
#include "shim.h"
#include <dirent.h>

int __real___wasilibc_open_nomode(const char *, int);
int __real_access(const char *, int);
DIR *__real_opendir(const char *);

/* fopen and freopen come through here. */
int __wrap___wasilibc_open_nomode(const char *path, int flags) {
    return *path ? __real___wasilibc_open_nomode(path, flags) : fail_with(ENOENT);
}

int __wrap_open(const char *path, int flags, ...) {
    return __wrap___wasilibc_open_nomode(path, flags);
}

int __wrap_access(const char *path, int mode) {
    return *path ? __real_access(path, mode) : fail_with(ENOENT);
}

DIR *__wrap_opendir(const char *path) {
    if (*path) return __real_opendir(path);
    errno = ENOENT;
    return NULL;
}
