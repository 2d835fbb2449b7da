/* The program's name, which wasi-libc leaves null. */
#include "shim.h"

WEAK char *program_invocation_name, *program_invocation_short_name, *__progname;

__attribute__((constructor(101))) void __shim_learn_name(void) {
    size_t count, size;
    char *name = "";
    if (!__wasi_args_sizes_get(&count, &size) && count > 0) {
        uint8_t **args = calloc(count + 1, sizeof *args), *text = malloc(size);
        if (args && text && !__wasi_args_get(args, text)) name = (char *)args[0];
    }
    char *slash = strrchr(name, '/');
    program_invocation_name = name;
    program_invocation_short_name = __progname = slash ? slash + 1 : name;
}
