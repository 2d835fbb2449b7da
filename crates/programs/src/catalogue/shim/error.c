/* glibc's error and error_at_line. */
#include "shim.h"
#include <error.h>
#include <stdarg.h>

WEAK unsigned error_message_count;
WEAK int error_one_per_line;
WEAK void (*error_print_progname)(void);

static void report(int cause, const char *file, unsigned line, const char *format, va_list args) {
    fflush(stdout);
    if (error_print_progname) error_print_progname();
    else fprintf(stderr, file ? "%s:" : "%s: ", program_invocation_name);
    if (file) fprintf(stderr, "%s:%u: ", file, line);
    vfprintf(stderr, format, args);
    if (cause) fprintf(stderr, ": %s", strerror(cause));
    fputc('\n', stderr);
    error_message_count++;
}

WEAK void error(int code, int cause, const char *format, ...) {
    va_list args;
    va_start(args, format);
    report(cause, NULL, 0, format, args);
    va_end(args);
    if (code) exit(code);
}

WEAK void error_at_line(int code, int cause, const char *file, unsigned line, const char *format,
                        ...) {
    static const char *last_file;
    static unsigned last_line;
    if (error_one_per_line && file && last_file && line == last_line && !strcmp(file, last_file))
        return;
    last_file = file;
    last_line = line;
    va_list args;
    va_start(args, format);
    report(cause, file, line, format, args);
    va_end(args);
    if (code) exit(code);
}
