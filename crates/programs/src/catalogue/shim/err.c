/* BSD's err and warn. */
#include "shim.h"
#include <err.h>

static void report(int with_cause, const char *format, va_list args) {
    const char *cause = strerror(errno);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    if (format) vfprintf(stderr, format, args);
    if (with_cause) fprintf(stderr, "%s%s", format ? ": " : "", cause);
    fputc('\n', stderr);
}

#define REPORT(with_cause) \
    va_list args; \
    va_start(args, format); \
    report(with_cause, format, args); \
    va_end(args)

WEAK void vwarn(const char *format, va_list args) { report(1, format, args); }
WEAK void vwarnx(const char *format, va_list args) { report(0, format, args); }
WEAK void warn(const char *format, ...) { REPORT(1); }
WEAK void warnx(const char *format, ...) { REPORT(0); }

WEAK void verr(int code, const char *format, va_list args) {
    report(1, format, args);
    exit(code);
}
WEAK void verrx(int code, const char *format, va_list args) {
    report(0, format, args);
    exit(code);
}
WEAK void err(int code, const char *format, ...) {
    REPORT(1);
    exit(code);
}
WEAK void errx(int code, const char *format, ...) {
    REPORT(0);
    exit(code);
}
