/* Linux's error numbers, in place of WASI's. */
#ifndef MIRRORFUZZ_ERRNO_VALUES_H
#define MIRRORFUZZ_ERRNO_VALUES_H
@ERROR_DEFINES@
#define EOPNOTSUPP ENOTSUP
#define EWOULDBLOCK EAGAIN
/* Code that is written for WASI may name this one, which never occurs. */
#define ENOTCAPABLE 76
#endif
