/* The size of a terminal. */
#include_next <sys/ioctl.h>
#ifndef MIRRORFUZZ_SYS_IOCTL_H
#define MIRRORFUZZ_SYS_IOCTL_H
#ifdef __cplusplus
extern "C" {
#endif
#define TIOCGWINSZ 0x5413
#define __NEED_struct_winsize
#include <bits/alltypes.h>
#ifdef __cplusplus
}
#endif
#endif
