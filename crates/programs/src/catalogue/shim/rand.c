/* The sequence of glibc's rand and random: x[i] = x[i - 3] + x[i - 31], seeded by Lehmer's. */
#include "shim.h"

enum { LAG = 31 };
static uint32_t history[LAG];
static int oldest = -1;

void __wrap_srandom(unsigned seed);

long __wrap_random(void) {
    if (oldest < 0) __wrap_srandom(1);
    uint32_t next = history[oldest] += history[(oldest + LAG - 3) % LAG];
    oldest = (oldest + 1) % LAG;
    return next >> 1;
}

void __wrap_srandom(unsigned seed) {
    int64_t value = seed ? (int32_t)seed : 1;
    for (int i = 0; i < LAG; i++) {
        history[i] = value;
        value = (value * 16807 % INT32_MAX + INT32_MAX) % INT32_MAX;
    }
    oldest = 3;
    for (int i = 0; i < 10 * LAG; i++) __wrap_random();
}

int __wrap_rand(void) { return __wrap_random(); }
void __wrap_srand(unsigned seed) { __wrap_srandom(seed); }
