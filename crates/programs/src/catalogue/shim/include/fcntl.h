/* What wasi-libc leaves out of <fcntl.h>. */
#include_next <fcntl.h>
#ifndef MIRRORFUZZ_FCNTL_H
#define MIRRORFUZZ_FCNTL_H
#ifdef __cplusplus
extern "C" {
#endif
#define F_DUPFD 0
#define F_DUPFD_CLOEXEC 1030
#ifdef __cplusplus
}
#endif
#endif
