/* Errors in glibc's words. libc's own perror and strerror_r come through here as well. */
#include "shim.h"

char *__wrap_strerror(int cause) {
    static char unknown[32];
    switch (cause) {
#define WORDING(name, text) \
    case name: return text;
        WORDING(0, "Success")
#include "errors.inc"
    }
    snprintf(unknown, sizeof unknown, "Unknown error %d", cause);
    return unknown;
}
