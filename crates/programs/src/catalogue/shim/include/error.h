/* glibc's error messages. */
#ifndef MIRRORFUZZ_ERROR_H
#define MIRRORFUZZ_ERROR_H
#ifdef __cplusplus
extern "C" {
#endif
void error(int, int, const char *, ...);
void error_at_line(int, int, const char *, unsigned, const char *, ...);
extern unsigned error_message_count;
extern int error_one_per_line;
extern void (*error_print_progname)(void);
#ifdef __cplusplus
}
#endif
#endif
