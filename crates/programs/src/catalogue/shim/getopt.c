/* getopt as glibc has it: options may follow operands, and the messages are the same. */
#include "shim.h"
#include <getopt.h>
#include <stdarg.h>

WEAK char *optarg;
WEAK int optind = 1, opterr = 1, optopt = '?';

/* One call's arguments. `letters` has lost its leading + or -. */
struct call {
    int count;
    char **args;
    const char *letters;
    const struct option *longs;
    int *long_index;
};

enum { NOT_LONG = -2 };
static enum { UNSTARTED, PERMUTE, STOP_AT_OPERAND, RETURN_OPERANDS } order;
/* The letters still to be read of a group such as -abc. */
static char *pending;
/* The operands passed over so far, as a range of args. */
static int passed_start, passed_end;

static void complain(const struct call *call, const char *format, ...) {
    if (!opterr || call->letters[0] == ':') return;
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
}

static int missing_value(const struct call *call) { return call->letters[0] == ':' ? ':' : '?'; }
static int is_operand(const char *arg) { return arg[0] != '-' || arg[1] == '\0'; }

/* Moves the options read since the last operand in front of the operands passed over. */
static void shift_operands(char **args) {
    for (; passed_end < optind; passed_start++, passed_end++) {
        char *option = args[passed_end];
        memmove(args + passed_start + 1, args + passed_start,
                (passed_end - passed_start) * sizeof *args);
        args[passed_start] = option;
    }
}

static int differ(const struct option *a, const struct option *b) {
    return a->has_arg != b->has_arg || a->flag != b->flag || a->val != b->val;
}

static int long_option(const struct call *call, const char *dashes, int long_only) {
    const char *program = call->args[0];
    char *text = call->args[optind] + strlen(dashes);
    size_t length = strcspn(text, "=");
    const struct option *found = NULL, *each;
    int ambiguous = 0;
    for (each = call->longs; each->name; each++) {
        if (strncmp(each->name, text, length)) continue;
        if (each->name[length] == '\0') {
            found = each;
            ambiguous = 0;
            break;
        }
        if (!found) found = each;
        else if (long_only || differ(found, each)) ambiguous = 1;
    }
    if (!found && !dashes[1] && strchr(call->letters, *text)) return NOT_LONG;
    optind++;
    if (!found || ambiguous) {
        if (!found) complain(call, "%s: unrecognized option '%s%s'", program, dashes, text);
        else complain(call, "%s: option '%s%s' is ambiguous; possibilities:", program, dashes, text);
        for (each = found; each && each->name; each++)
            if (!strncmp(each->name, text, length) && (each == found || long_only || differ(found, each)))
                complain(call, " '%s%s'", dashes, each->name);
        complain(call, "\n");
        optopt = 0;
        return '?';
    }
    if (text[length] == '=' && found->has_arg == no_argument) {
        complain(call, "%s: option '%s%s' doesn't allow an argument\n", program, dashes, found->name);
        optopt = found->val;
        return '?';
    }
    if (text[length] == '=') {
        optarg = text + length + 1;
    } else if (found->has_arg == required_argument) {
        if (optind >= call->count) {
            complain(call, "%s: option '%s%s' requires an argument\n", program, dashes, found->name);
            optopt = found->val;
            return missing_value(call);
        }
        optarg = call->args[optind++];
    }
    if (call->long_index) *call->long_index = found - call->longs;
    if (found->flag) *found->flag = found->val;
    return found->flag ? 0 : found->val;
}

static int short_option(const struct call *call) {
    char letter = *pending++;
    const char *known = letter == ':' || letter == ';' ? NULL : strchr(call->letters, letter);
    char *rest = *pending ? pending : NULL;
    if (!rest || (known && known[1] == ':')) {
        pending = NULL;
        optind++;
    }
    if (!known) {
        complain(call, "%s: invalid option -- '%c'\n", call->args[0], letter);
        optopt = letter;
        return '?';
    }
    if (known[1] != ':') return letter;
    if (rest || known[2] == ':') {
        optarg = rest;
    } else if (optind < call->count) {
        optarg = call->args[optind++];
    } else {
        complain(call, "%s: option requires an argument -- '%c'\n", call->args[0], letter);
        optopt = letter;
        return missing_value(call);
    }
    return letter;
}

static int next_option(struct call call, int long_only) {
    optarg = NULL;
    if (call.count < 1) return -1;
    char mode = call.letters[0];
    if (mode == '+' || mode == '-') call.letters++;
    if (optind == 0 || order == UNSTARTED) {
        int strict = mode == '+' || getenv("POSIXLY_CORRECT");
        order = mode == '-' ? RETURN_OPERANDS : strict ? STOP_AT_OPERAND : PERMUTE;
        if (optind == 0) optind = 1;
        passed_start = passed_end = optind;
        pending = NULL;
    }
    if (pending) return short_option(&call);

    /* The program may have moved optind since the last call. */
    if (optind > call.count) return -1;
    if (passed_end > optind) passed_end = optind;
    if (passed_start > optind) passed_start = optind;
    shift_operands(call.args);
    while (order == PERMUTE && optind < call.count && is_operand(call.args[optind]))
        passed_end = ++optind;
    if (optind < call.count && !strcmp(call.args[optind], "--")) {
        optind++;
        shift_operands(call.args);
        passed_end = optind = call.count;
    }
    if (optind == call.count) {
        optind = passed_start;
        return -1;
    }

    char *arg = call.args[optind];
    if (is_operand(arg)) {
        if (order == STOP_AT_OPERAND) return -1;
        optarg = call.args[optind++];
        return 1;
    }
    if (call.longs && arg[1] == '-') return long_option(&call, "--", long_only);
    if (call.longs && long_only && (arg[2] || !strchr(call.letters, arg[1]))) {
        int found = long_option(&call, "-", long_only);
        if (found != NOT_LONG) return found;
    }
    pending = arg + 1;
    return short_option(&call);
}

WEAK int getopt(int count, char *const args[], const char *letters) {
    return next_option((struct call){count, (char **)args, letters}, 0);
}

WEAK int getopt_long(int count, char *const args[], const char *letters, const struct option *longs,
                     int *long_index) {
    return next_option((struct call){count, (char **)args, letters, longs, long_index}, 0);
}

WEAK int getopt_long_only(int count, char *const args[], const char *letters,
                          const struct option *longs, int *long_index) {
    return next_option((struct call){count, (char **)args, letters, longs, long_index}, 1);
}
