/* What wasi-libc leaves out of <sys/random.h>. */
#include_next <sys/random.h>
#ifndef MIRRORFUZZ_SYS_RANDOM_H
#define MIRRORFUZZ_SYS_RANDOM_H
#include <sys/types.h>
#ifdef __cplusplus
extern "C" {
#endif
#define GRND_NONBLOCK 1
#define GRND_RANDOM 2
#define GRND_INSECURE 4
ssize_t getrandom(void *, size_t, unsigned);
#ifdef __cplusplus
}
#endif
#endif
