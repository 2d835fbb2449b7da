/* Descriptors and temporary files. */
#include "shim.h"
#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>

int __real_fcntl(int, int, ...);

WEAK void sync(void) {}
WEAK int getdtablesize(void) { return 1024; }

int __wrap_fcntl(int fd, int command, ...) {
    if (command == F_DUPFD || command == F_DUPFD_CLOEXEC) return unsupported();
    va_list rest;
    va_start(rest, command);
    int flags = command == F_SETFL || command == F_SETFD ? va_arg(rest, int) : 0;
    va_end(rest);
    return __real_fcntl(fd, command, flags);
}

/* Fills in the XXXXXX at the end of `pattern` until a new file, or folder, can be made there. */
static int make_unique(char *pattern, int flags, int folder) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    size_t length = strlen(pattern);
    if (length < 6 || strcmp(pattern + length - 6, "XXXXXX")) return fail_with(EINVAL);
    for (int attempt = 0; attempt < 100; attempt++) {
        unsigned char noise[6];
        __host_random_seed_get(noise, sizeof noise);
        for (int i = 0; i < 6; i++) pattern[length - 6 + i] = letters[noise[i] % 62];
        int made =
            folder ? mkdir(pattern, 0700) : open(pattern, flags | O_RDWR | O_CREAT | O_EXCL, 0600);
        if (made >= 0 || errno != EEXIST) return made;
    }
    return -1;
}

WEAK int mkstemp(char *pattern) { return make_unique(pattern, 0, 0); }
WEAK int mkostemp(char *pattern, int flags) { return make_unique(pattern, flags & ~O_ACCMODE, 0); }
WEAK char *mkdtemp(char *pattern) { return make_unique(pattern, 0, 1) ? NULL : pattern; }

WEAK FILE *tmpfile(void) {
    char name[] = "/tmp/tmpfXXXXXX";
    int fd = make_unique(name, 0, 0);
    if (fd < 0) return NULL;
    unlink(name);
    return fdopen(fd, "w+");
}

WEAK char *tmpnam(char *name) {
    unsupported();
    return NULL;
}
