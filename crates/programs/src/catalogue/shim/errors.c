/* Errors with Linux's numbers and glibc's words.

   wasi-libc comes compiled, and keeps WASI's numbers in its errno. A program has another, and whenever
   it looks at that one, any error that libc has had since is moved over. */
#include "shim.h"
#include <limits.h>
#include <stdarg.h>
#include <time.h>

/* What libc's errno holds once its error has been moved. */
enum { MOVED = INT_MIN };

static int linux_errno;

static int linux_number(int wasi_error) {
#define ERROR(name, number, text) number,
    static const unsigned char numbers[] = {
        0,
#include "errors.inc"
    };
#undef ERROR
    return (unsigned)wasi_error < sizeof numbers ? numbers[wasi_error] : EPERM;
}

int *__wrap___errno_location(void) {
    if (wasi_errno != MOVED) linux_errno = linux_number(wasi_errno);
    wasi_errno = MOVED;
    return &linux_errno;
}

char *__wrap_strerror(int cause) {
    static char unknown[32];
    switch (cause == MOVED ? linux_errno : cause) {
#define ERROR(name, number, text) \
    case number: return text;
        ERROR(, 0, "Success")
#include "errors.inc"
    }
    snprintf(unknown, sizeof unknown, "Unknown error %d", cause == MOVED ? linux_errno : cause);
    return unknown;
}

/* These two hand libc's errno to strerror, the second for `%m`, so it must be MOVED by then. */
void __real_perror(const char *);
int __real_vfprintf(FILE *, const char *, va_list);

void __wrap_perror(const char *subject) {
    __wrap___errno_location();
    __real_perror(subject);
}

int __wrap_vfprintf(FILE *stream, const char *format, va_list args) {
    __wrap___errno_location();
    return __real_vfprintf(stream, format, args);
}

/* These return their errors. */
int __real_posix_memalign(void **, size_t, size_t);
int __real_posix_fallocate(int, off_t, off_t);
int __real_posix_fadvise(int, off_t, off_t, int);
int __real_clock_nanosleep(clockid_t, int, const struct timespec *, struct timespec *);
int __real_pthread_mutex_trylock(void *);

int __wrap_posix_memalign(void **block, size_t alignment, size_t size) {
    return linux_number(__real_posix_memalign(block, alignment, size));
}
int __wrap_posix_fallocate(int fd, off_t offset, off_t length) {
    return linux_number(__real_posix_fallocate(fd, offset, length));
}
int __wrap_posix_fadvise(int fd, off_t offset, off_t length, int advice) {
    return linux_number(__real_posix_fadvise(fd, offset, length, advice));
}
int __wrap_clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                           struct timespec *left) {
    return linux_number(__real_clock_nanosleep(clock, flags, time, left));
}
int __wrap_pthread_mutex_trylock(void *mutex) {
    return linux_number(__real_pthread_mutex_trylock(mutex));
}

/* wasi-libc answers EAGAIN, on which Rust's rayon panics. On ENOTSUP it stays on one thread. */
int __wrap_pthread_create(void *thread, void *attributes, void *start, void *argument) {
    return ENOTSUP;
}
