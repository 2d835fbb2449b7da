/* The usual paths. */
#ifndef MIRRORFUZZ_PATHS_H
#define MIRRORFUZZ_PATHS_H
#ifdef __cplusplus
extern "C" {
#endif
#define _PATH_BSHELL "/bin/sh"
#define _PATH_DEV "/dev/"
#define _PATH_DEVNULL "/dev/null"
#define _PATH_TMP "/tmp/"
#define _PATH_TTY "/dev/tty"
#ifdef __cplusplus
}
#endif
#endif
