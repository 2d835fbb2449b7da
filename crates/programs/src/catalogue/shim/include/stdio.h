/* What wasi-libc leaves out of <stdio.h>. */
#include_next <stdio.h>
#ifndef MIRRORFUZZ_STDIO_H
#define MIRRORFUZZ_STDIO_H
#ifdef __cplusplus
extern "C" {
#endif
#ifndef L_tmpnam
#define L_tmpnam 20
#endif
FILE *popen(const char *, const char *);
int pclose(FILE *);
void flockfile(FILE *);
int ftrylockfile(FILE *);
void funlockfile(FILE *);
#ifdef __cplusplus
}
#endif
#endif
