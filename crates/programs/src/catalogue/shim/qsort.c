/* A stable qsort. Programs come to depend on glibc's, a merge sort, keeping equal items in order. */
#include "shim.h"

typedef int Compare(const void *, const void *);
void __real_qsort(void *, size_t, size_t, Compare *);

static void merge_sort(char *items, size_t count, size_t size, Compare *compare, char *spare) {
    if (count < 2) return;
    char *middle = items + count / 2 * size, *end = items + count * size;
    merge_sort(items, count / 2, size, compare, spare);
    merge_sort(middle, count - count / 2, size, compare, spare);
    char *left = items, *right = middle, *out = spare;
    for (; left < middle && right < end; out += size) {
        char **least = compare(left, right) <= 0 ? &left : &right;
        memcpy(out, *least, size);
        *least += size;
    }
    /* What is left of the right half is in its place already. */
    memcpy(out, left, middle - left);
    memcpy(items, spare, right - items);
}

void __wrap_qsort(void *items, size_t count, size_t size, Compare *compare) {
    if (count < 2) return;
    char *spare = malloc(count * size);
    if (spare) merge_sort(items, count, size, compare, spare);
    else __real_qsort(items, count, size, compare);
    free(spare);
}
