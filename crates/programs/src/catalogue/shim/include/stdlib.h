/* What wasi-libc leaves out of <stdlib.h>. */
#include_next <stdlib.h>
#ifndef MIRRORFUZZ_STDLIB_H
#define MIRRORFUZZ_STDLIB_H
#ifdef __cplusplus
extern "C" {
#endif
int mkstemp(char *);
int mkostemp(char *, int);
char *mkdtemp(char *);
#ifdef _GNU_SOURCE
char *secure_getenv(const char *);
#endif
#ifdef __cplusplus
}
#endif
#endif
