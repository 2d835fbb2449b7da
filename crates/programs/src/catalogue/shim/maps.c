/* Memory maps, as copies. wasi-libc's own accept a writable shared map, and lose what is written. */
#include "shim.h"
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* Linux's, which programs count on for offsets and for the zeros after the end of a file. */
enum { PAGE = 4096 };

static struct map {
    struct map *next;
    char *start;
    size_t length;
    int shares_file;
} *maps;

/* The link to the map that holds `address`, or to none. */
static struct map **find(void *address) {
    struct map **link = &maps;
    while (*link && (uintptr_t)address - (uintptr_t)(*link)->start >= (*link)->length)
        link = &(*link)->next;
    return link;
}

static size_t in_whole_pages(size_t length) { return (length + PAGE - 1) & -PAGE; }

static int check_file(int fd, int writes_through) {
    struct stat about;
    if (fstat(fd, &about)) return -1;
    int access = fcntl(fd, F_GETFL) & O_ACCMODE;
    if (access == O_WRONLY || (writes_through && access != O_RDWR)) return fail_with(EACCES);
    if (!S_ISREG(about.st_mode)) return fail_with(ENODEV);
    /* The descriptor may be closed before anything is written, and WASI cannot duplicate it. */
    return writes_through ? unsupported() : 0;
}

static int add_map(size_t length, int protection, int flags, int fd, off_t offset) {
    int of_file = !(flags & MAP_ANONYMOUS), shares_file = of_file && flags & MAP_SHARED;
    if (!length || offset < 0 || offset % PAGE || !(flags & (MAP_SHARED | MAP_PRIVATE)))
        return fail_with(EINVAL);
    if (flags & MAP_FIXED) return unsupported();
    if (of_file && check_file(fd, shares_file && protection & PROT_WRITE)) return -1;
    length = in_whole_pages(length);
    struct map *map = malloc(sizeof *map);
    char *start = map && length ? aligned_alloc(PAGE, length) : NULL;
    size_t filled = 0;
    ssize_t more = 0;
    while (start && of_file && filled < length &&
           (more = pread(fd, start + filled, length - filled, offset + filled)) > 0)
        filled += more;
    if (!start || more < 0) {
        free(map);
        free(start);
        return start ? -1 : fail_with(ENOMEM);
    }
    memset(start + filled, 0, length - filled);
    *map = (struct map){maps, start, length, shares_file};
    maps = map;
    return 0;
}

WEAK void *mmap(void *hint, size_t length, int protection, int flags, int fd, off_t offset) {
    return add_map(length, protection, flags, fd, offset) ? MAP_FAILED : maps->start;
}

/* A map that is given up only in part stays whole. */
WEAK int munmap(void *address, size_t length) {
    if (!length || (uintptr_t)address % PAGE) return fail_with(EINVAL);
    struct map **link = find(address), *map = *link;
    if (map && map->start == address && in_whole_pages(length) >= map->length) {
        *link = map->next;
        free(map->start);
        free(map);
    }
    return 0;
}

WEAK int mprotect(void *address, size_t length, int protection) {
    struct map *map = *find(address);
    return map && map->shares_file && protection & PROT_WRITE ? unsupported() : 0;
}

/* These two would change what a map holds. */
WEAK int madvise(void *address, size_t length, int advice) {
    return advice == MADV_DONTNEED || advice == MADV_REMOVE ? unsupported() : 0;
}

WEAK int posix_madvise(void *address, size_t length, int advice) { return 0; }
WEAK int msync(void *address, size_t length, int flags) { return 0; }
WEAK int mlock(const void *address, size_t length) { return 0; }
WEAK int munlock(const void *address, size_t length) { return 0; }
