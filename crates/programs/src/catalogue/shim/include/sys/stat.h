/* What wasi-libc leaves out of <sys/stat.h>. */
#include_next <sys/stat.h>
#ifndef MIRRORFUZZ_SYS_STAT_H
#define MIRRORFUZZ_SYS_STAT_H
#ifdef __cplusplus
extern "C" {
#endif
mode_t umask(mode_t);
int mkfifo(const char *, mode_t);
#ifdef __cplusplus
}
#endif
#endif
