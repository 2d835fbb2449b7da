/* What wasi-libc leaves out of <time.h>. The only time zone is UTC. */
#include_next <time.h>
#ifndef MIRRORFUZZ_TIME_H
#define MIRRORFUZZ_TIME_H
#ifdef __cplusplus
extern "C" {
#endif
void tzset(void);
extern char *tzname[2];
#ifdef __cplusplus
}
#endif
#endif
