/* Modes, which the host keeps, and owners: all that can be changed belongs to the one user. */
#include "shim.h"
#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <wasi/libc-nocwd.h>

/* The device on which the host has its read-only files. */
enum { READ_ONLY = 2 };

static int start_of(int folder) { return folder == AT_FDCWD ? CURRENT_FOLDER : folder; }

static unsigned lookup_of(int flags) {
    return flags & AT_SYMLINK_NOFOLLOW ? 0 : __WASI_LOOKUPFLAGS_SYMLINK_FOLLOW;
}

static struct timespec time_of(__wasi_timestamp_t nanoseconds) {
    return (struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000};
}

static int describe(int wasi_error, const __wasi_filestat_t *file, struct stat *found) {
    if (answered(wasi_error)) return -1;
    int owner = file->dev == READ_ONLY ? 0 : USER;
    *found = (struct stat){
        .st_dev = file->dev,
        .st_ino = file->ino,
        .st_nlink = file->nlink,
        .st_uid = owner,
        .st_gid = owner,
        .st_size = file->size,
        .st_blksize = 4096,
        /* As on ext4, a link's target lies in its inode. */
        .st_blocks = file->filetype == __WASI_FILETYPE_SYMBOLIC_LINK ? 0 : (file->size + 4095) / 4096 * 8,
        .st_atim = time_of(file->atim),
        .st_mtim = time_of(file->mtim),
        .st_ctim = time_of(file->ctim),
    };
    /* The host puts the mode in the padding after the type. */
    memcpy(&found->st_mode, (const char *)file + offsetof(__wasi_filestat_t, filetype) + 4, 4);
    return 0;
}

int __wrap_fstat(int fd, struct stat *found) {
    __wasi_filestat_t file;
    return describe(__wasi_fd_filestat_get(fd, &file), &file, found);
}

/* stat, lstat and fstatat come through here. */
int __wrap___wasilibc_nocwd_fstatat(int folder, const char *path, struct stat *found, int flags) {
    __wasi_filestat_t file;
    return describe(__wasi_path_filestat_get(folder, lookup_of(flags), path, &file), &file, found);
}

int __wrap___wasilibc_nocwd_faccessat(int folder, const char *path, int wanted, int flags) {
    struct stat found;
    if (wanted & ~(R_OK | W_OK | X_OK)) return fail_with(EINVAL);
    if (__wrap___wasilibc_nocwd_fstatat(folder, path, &found, flags)) return -1;
    mode_t granted = found.st_uid == USER ? found.st_mode >> 6 : found.st_mode;
    return wanted & ~granted ? fail_with(EACCES) : 0;
}

static int open_in(int folder, const char *path, int flags, va_list rest) {
    if (flags & O_CREAT) __host_next_mode(va_arg(rest, mode_t));
    return __wasilibc_nocwd_openat_nomode(*path == '/' ? CURRENT_FOLDER : folder, path, flags);
}

int __wrap_open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int fd = open_in(CURRENT_FOLDER, path, flags, rest);
    va_end(rest);
    return fd;
}

int __wrap_openat(int folder, const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int fd = open_in(start_of(folder), path, flags, rest);
    va_end(rest);
    return fd;
}

int __wrap_mkdirat(int folder, const char *path, mode_t mode) {
    __host_next_mode(mode);
    return answered(__wasi_path_create_directory(start_of(folder), path));
}

int __wrap_mkdir(const char *path, mode_t mode) { return __wrap_mkdirat(AT_FDCWD, path, mode); }

int __wrap_fchmodat(int folder, const char *path, mode_t mode, int flags) {
    return answered(__host_path_chmod(start_of(folder), lookup_of(flags), path, strlen(path), mode));
}

int __wrap_chmod(const char *path, mode_t mode) { return __wrap_fchmodat(AT_FDCWD, path, mode, 0); }
int __wrap_fchmod(int fd, mode_t mode) { return answered(__host_fd_chmod(fd, mode)); }

WEAK mode_t umask(mode_t mask) {
    unsigned before = 0;
    __host_umask(mask, &before);
    return before;
}

static int keep_owner(uid_t user, gid_t group) {
    int is_kept = (user == USER || user == (uid_t)-1) && (group == USER || group == (gid_t)-1);
    return is_kept ? 0 : fail_with(EPERM);
}

WEAK int fchownat(int folder, const char *path, uid_t user, gid_t group, int flags) {
    return fstatat(folder, path, &(struct stat){0}, flags) ? -1 : keep_owner(user, group);
}
WEAK int chown(const char *path, uid_t user, gid_t group) {
    return stat(path, &(struct stat){0}) ? -1 : keep_owner(user, group);
}
WEAK int lchown(const char *path, uid_t user, gid_t group) {
    return lstat(path, &(struct stat){0}) ? -1 : keep_owner(user, group);
}
WEAK int fchown(int fd, uid_t user, gid_t group) {
    return __wrap_fstat(fd, &(struct stat){0}) ? -1 : keep_owner(user, group);
}
