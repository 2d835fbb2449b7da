/* The current folder, which the host keeps. Paths go to it as they are, absolute ones too. */
#include "shim.h"
#include <limits.h>

/* Makes every module import from the host's extension, so that the modes of its files are known. */
__attribute__((used)) void __shim_mark(void) { __host_next_mode(0); }

/* libc asks one of these two where each path starts, and only reads what it gets. */
int __wrap___wasilibc_find_relpath(const char *path, const char **prefix, char **rest, size_t room) {
    *prefix = "";
    *rest = (char *)path;
    return CURRENT_FOLDER;
}

int __wrap___wasilibc_find_relpath_alloc(const char *path, const char **prefix, char **rest,
                                         size_t *room, int may_grow) {
    return __wrap___wasilibc_find_relpath(path, prefix, rest, 0);
}

int __wrap_chdir(const char *path) {
    return answered(__host_path_chdir(CURRENT_FOLDER, path, strlen(path)));
}

WEAK int fchdir(int fd) { return answered(__host_path_chdir(fd, ".", 1)); }

char *__wrap_getcwd(char *buffer, size_t room) {
    char path[PATH_MAX];
    size_t length;
    if (answered(__host_getcwd(path, sizeof path, &length))) return NULL;
    if ((buffer || room) && room <= length) {
        errno = room ? ERANGE : EINVAL;
        return NULL;
    }
    if (!buffer && !(buffer = malloc(room ? room : length + 1))) return NULL;
    buffer[length] = 0;
    return memcpy(buffer, path, length);
}
