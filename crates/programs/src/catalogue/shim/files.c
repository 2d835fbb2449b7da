/* Owners, modes and temporary files. WASI keeps no owners or modes, so changing them succeeds
   wherever the file exists, and every file shows the usual ones. */
#include "shim.h"
#include <fcntl.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

int __real_fstat(int, struct stat *);
int __real_stat(const char *, struct stat *);
int __real_lstat(const char *, struct stat *);
int __real_fstatat(int, const char *, struct stat *, int);
int __real_fcntl(int, int, ...);
int __real_ioctl(int, int, ...);

static int with_modes(int failed, struct stat *found) {
    if (failed) return failed;
    found->st_mode |= S_ISLNK(found->st_mode) ? 0777 : S_ISDIR(found->st_mode) ? 0755 : 0644;
    found->st_uid = getuid();
    found->st_gid = getgid();
    found->st_blksize = 4096;
    found->st_blocks = (found->st_size + 4095) / 4096 * 8;
    return 0;
}

int __wrap_fstat(int fd, struct stat *found) { return with_modes(__real_fstat(fd, found), found); }
int __wrap_stat(const char *path, struct stat *found) {
    return *path ? with_modes(__real_stat(path, found), found) : fail_with(ENOENT);
}
int __wrap_lstat(const char *path, struct stat *found) {
    return *path ? with_modes(__real_lstat(path, found), found) : fail_with(ENOENT);
}
int __wrap_fstatat(int folder, const char *path, struct stat *found, int flags) {
    return with_modes(__real_fstatat(folder, path, found, flags), found);
}

static int exists(int folder, const char *path, int flags) {
    return __real_fstatat(folder, path, &(struct stat){0}, flags);
}
static int is_open(int fd) { return __real_fstat(fd, &(struct stat){0}); }

int __wrap_chmod(const char *path, mode_t mode) { return exists(AT_FDCWD, path, 0); }
int __wrap_fchmod(int fd, mode_t mode) { return is_open(fd); }
int __wrap_fchmodat(int folder, const char *path, mode_t mode, int flags) {
    return exists(folder, path, flags);
}
WEAK int chown(const char *path, uid_t user, gid_t group) { return exists(AT_FDCWD, path, 0); }
WEAK int lchown(const char *path, uid_t user, gid_t group) {
    return exists(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW);
}
WEAK int fchown(int fd, uid_t user, gid_t group) { return is_open(fd); }
WEAK int fchownat(int folder, const char *path, uid_t user, gid_t group, int flags) {
    return exists(folder, path, flags);
}

WEAK mode_t umask(mode_t mask) {
    static mode_t current = 022;
    mode_t before = current;
    current = mask & 0777;
    return before;
}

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

int __wrap_ioctl(int fd, int request, ...) {
    if (request != FIONREAD && request != FIONBIO) return fail_with(ENOTTY);
    va_list rest;
    va_start(rest, request);
    int *value = va_arg(rest, int *);
    va_end(rest);
    return __real_ioctl(fd, request, value);
}

/* Fills in the XXXXXX at the end of `pattern` until a new file, or folder, can be made there. */
static int make_unique(char *pattern, int flags, int folder) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    size_t length = strlen(pattern);
    if (length < 6 || strcmp(pattern + length - 6, "XXXXXX")) return fail_with(EINVAL);
    for (int attempt = 0; attempt < 100; attempt++) {
        unsigned char noise[6];
        if (getentropy(noise, sizeof noise)) return -1;
        for (int i = 0; i < 6; i++) pattern[length - 6 + i] = letters[noise[i] % 62];
        int made = folder ? mkdir(pattern, 0700) : open(pattern, flags | O_RDWR | O_CREAT | O_EXCL);
        if (made >= 0 || errno != EEXIST) return made;
    }
    return -1;
}

WEAK int mkstemp(char *pattern) { return make_unique(pattern, 0, 0); }
WEAK int mkostemp(char *pattern, int flags) { return make_unique(pattern, flags & ~O_ACCMODE, 0); }
WEAK char *mkdtemp(char *pattern) { return make_unique(pattern, 0, 1) ? NULL : pattern; }

WEAK FILE *tmpfile(void) {
    char name[] = ".tmpXXXXXX";
    int fd = make_unique(name, 0, 0);
    if (fd < 0) return NULL;
    unlink(name);
    return fdopen(fd, "w+");
}

WEAK char *tmpnam(char *name) {
    unsupported();
    return NULL;
}
