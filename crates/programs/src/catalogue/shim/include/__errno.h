/* errno with Linux's numbers, which errors.c works out from wasi-libc's. */
#ifndef MIRRORFUZZ_ERRNO_H
#define MIRRORFUZZ_ERRNO_H
#ifdef __cplusplus
extern "C"
#endif
int *__errno_location(void);
#define errno (*__errno_location())
#endif
