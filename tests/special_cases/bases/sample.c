/* sample: counts keys in lines of text. Written from the manual. */
#define _GNU_SOURCE
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "help.h"

#define BUCKETS 4096
#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef struct { char *at; size_t len; } Span;
typedef struct Row { Span key; long long value; size_t first; struct Row *next; } Row;
enum { TABLE, CSV, JSON };
enum { BY_VALUE, BY_KEY, BY_INPUT };

static struct {
    int field, sum, delimiter, fold, header, lenient, has_min, order, reverse, top;
    int percent, bar, group, total, format;
    long long min;
    const char *comment, *output;
} opt = {.delimiter = -1, .top = -1, .output = "-"};

static const struct Option { char letter; const char *name; int has_value; } OPTIONS[] = {
    {'f', "field", 1},   {'d', "delimiter", 1}, {'s', "sum", 1},     {'i', "ignore-case", 0},
    {'H', "header", 0},  {'c', "comment", 1},   {'l', "lenient", 0}, {'m', "min", 1},
    {'S', "sort", 1},    {'r', "reverse", 0},   {'n', "top", 1},     {'p', "percent", 0},
    {'b', "bar", 1},     {'g', "group", 0},     {'t', "total", 0},   {'F', "format", 1},
    {'o', "output", 1},  {'h', "help", 0},      {'V', "version", 0},
};

static Row *buckets[BUCKETS], **rows;
static size_t nrows;
static long long turnover, total, sizes;
static int decimals;

static void die(int code, const char *format, ...) {
    va_list rest;
    va_start(rest, format);
    fputs("sample: ", stderr);
    vfprintf(stderr, format, rest);
    fputs(code == 2 ? "\nTry 'sample --help'.\n" : "\n", stderr);
    exit(code);
}

static int is_digit(char c) { return c >= '0' && c <= '9'; }

static int parse_cents(Span text, long long *cents) {
    size_t start = text.len && text.at[0] == '-', i = start;
    long long value = 0;
    while (i < text.len && i - start < 12 && is_digit(text.at[i]))
        value = value * 10 + (text.at[i++] - '0');
    if (i == start) return 0;
    value *= 100;
    if (i + 1 < text.len && text.at[i] == '.') {
        i++;
        for (int worth = 10; worth && i < text.len && is_digit(text.at[i]); worth /= 10)
            value += worth * (text.at[i++] - '0');
    }
    *cents = start ? -value : value;
    return i == text.len;
}

static int ranged(const char *text, int low, int high, int *out) {
    size_t len = strlen(text);
    *out = atoi(text);
    return len && len <= 4 && strspn(text, "0123456789") == len && *out >= low && *out <= high;
}

static int choice(const char *text, const char *a, const char *b, const char *c, int *out) {
    *out = !strcmp(text, a) ? 0 : !strcmp(text, b) ? 1 : !strcmp(text, c) ? 2 : -1;
    return *out >= 0;
}

static int apply(char letter, char *value) {
    switch (letter) {
    case 'f': return ranged(value, 1, 99, &opt.field);
    case 's': return ranged(value, 1, 99, &opt.sum);
    case 'n': return ranged(value, 0, 9999, &opt.top);
    case 'b': return ranged(value, 1, 60, &opt.bar);
    case 'S': return choice(value, "value", "key", "input", &opt.order);
    case 'F': return choice(value, "table", "csv", "json", &opt.format);
    case 'm': return opt.has_min = parse_cents((Span){value, strlen(value)}, &opt.min);
    case 'c': opt.comment = value; return *value != 0;
    case 'o': opt.output = value; return *value != 0;
    case 'd':
        opt.delimiter = strcmp(value, "tab") ? (unsigned char)*value : '\t';
        return strlen(value) == 1 || !strcmp(value, "tab");
    case 'i': return opt.fold = 1;
    case 'H': return opt.header = 1;
    case 'l': return opt.lenient = 1;
    case 'r': return opt.reverse = 1;
    case 'p': return opt.percent = 1;
    case 'g': return opt.group = 1;
    case 't': return opt.total = 1;
    }
    fputs(letter == 'h' ? HELP : "sample 1.0\n", stdout);
    exit(0);
}

static void take(const struct Option *option, char *value, char ***rest) {
    if (!option->has_value && value) die(2, "option '--%s' takes no value", option->name);
    if (option->has_value && !value && !(value = *(*rest)++))
        die(2, "option '--%s' needs a value", option->name);
    if (!apply(option->letter, value)) die(2, "invalid value '%s' for '--%s'", value, option->name);
}

static int parse_args(char **rest, const char **inputs) {
    const struct Option *option, *end = OPTIONS + COUNT(OPTIONS);
    int count = 0, only_files = 0;
    for (char *word; (word = *rest++);) {
        if (only_files || word[0] != '-' || !word[1]) {
            inputs[count++] = word;
        } else if (!strcmp(word, "--")) {
            only_files = 1;
        } else if (word[1] == '-') {
            size_t len = strcspn(word += 2, "=");
            for (option = OPTIONS; option < end; option++)
                if (strlen(option->name) == len && !memcmp(option->name, word, len)) break;
            if (option == end) die(2, "unknown option '--%.*s'", (int)len, word);
            take(option, word[len] ? word + len + 1 : NULL, &rest);
        } else {
            while (*++word) {
                for (option = OPTIONS; option < end && option->letter != *word;) option++;
                if (option == end) die(2, "unknown option '-%c'", *word);
                take(option, option->has_value && word[1] ? word + 1 : NULL, &rest);
                if (option->has_value) break;
            }
        }
    }
    if (!count) inputs[count++] = "-";
    return count;
}

static Span slurp(const char *name) {
    FILE *in = strcmp(name, "-") ? fopen(name, "rb") : stdin;
    Span text = {NULL, 0};
    for (size_t room = 4096; in && !feof(in) && !ferror(in); room *= 2) {
        text.at = realloc(text.at, room);
        text.len += fread(text.at + text.len, 1, room - text.len, in);
    }
    if (!in || ferror(in)) die(3, "cannot read '%s'", name);
    if (in != stdin) fclose(in);
    return text;
}

static int separates(char c) {
    return opt.delimiter < 0 ? c == ' ' || c == '\t' : (unsigned char)c == opt.delimiter;
}

static int field(Span line, int n, Span *out) {
    for (size_t start = 0, i = 0; i <= line.len; i++) {
        if (i < line.len && !separates(line.at[i])) continue;
        if ((opt.delimiter >= 0 || i > start) && !--n) {
            *out = (Span){line.at + start, i - start};
            return 1;
        }
        start = i + 1;
    }
    return 0;
}

static char lower(char c) { return opt.fold && c >= 'A' && c <= 'Z' ? c + 32 : c; }

static Row *row_for(Span key) {
    uint32_t hash = 2166136261u;
    for (size_t i = 0; i < key.len; i++) key.at[i] = lower(key.at[i]);
    for (size_t i = 0; i < key.len; i++) hash = (hash ^ (unsigned char)key.at[i]) * 16777619u;
    Row **slot = &buckets[hash % BUCKETS];
    for (; *slot; slot = &(*slot)->next)
        if ((*slot)->key.len == key.len && !memcmp((*slot)->key.at, key.at, key.len)) return *slot;
    if (!(nrows & (nrows + 1))) rows = realloc(rows, 2 * (nrows + 1) * sizeof *rows);
    *slot = malloc(sizeof **slot);
    **slot = (Row){key, 0, nrows, NULL};
    return rows[nrows++] = *slot;
}

static void add_line(const char *name, long number, Span line) {
    Span key = line, amount = {"1", 1};
    long long cents;
    int missing = 0;
    if (opt.sum && !field(line, opt.sum, &amount)) missing = opt.sum;
    if (opt.field && !field(line, opt.field, &key)) missing = opt.field;
    if (missing || !parse_cents(amount, &cents)) {
        if (opt.lenient) return;
        if (missing) die(1, "%s:%ld: no field %d", name, number, missing);
        die(1, "%s:%ld: bad number '%.*s'", name, number, (int)amount.len, amount.at);
    }
    turnover += llabs(cents);
    if (turnover >= 100000000000000LL) die(1, "%s:%ld: sum out of range", name, number);
    if (memchr(amount.at, '.', amount.len)) decimals = 1;
    row_for(key)->value += cents;
}

static void feed(const char *name, Span text) {
    size_t prefix = opt.comment ? strlen(opt.comment) : 0;
    long number = 0;
    for (size_t at = 0; at < text.len;) {
        char *end = memchr(text.at + at, '\n', text.len - at);
        Span line = {text.at + at, end ? (size_t)(end - text.at) - at : text.len - at};
        at += line.len + 1;
        if (line.len && line.at[line.len - 1] == '\r') line.len--;
        if ((++number == 1 && opt.header) || !line.len) continue;
        if (prefix && line.len >= prefix && !memcmp(line.at, opt.comment, prefix)) continue;
        add_line(name, number, line);
    }
}

static int compare(const void *left, const void *right) {
    const Row *a = *(Row *const *)left, *b = *(Row *const *)right;
    if (opt.order == BY_INPUT) return a->first < b->first ? -1 : 1;
    if (opt.order == BY_VALUE && a->value != b->value) return a->value > b->value ? -1 : 1;
    int order = memcmp(a->key.at, b->key.at, a->key.len < b->key.len ? a->key.len : b->key.len);
    return order ? order : a->key.len < b->key.len ? -1 : 1;
}

static void select_rows(void) {
    size_t kept = 0;
    for (size_t i = 0; i < nrows; i++) {
        total += rows[i]->value;
        sizes += llabs(rows[i]->value);
        if (!opt.has_min || rows[i]->value >= opt.min) rows[kept++] = rows[i];
    }
    nrows = kept;
    if (nrows) qsort(rows, nrows, sizeof *rows, compare);
    for (size_t i = 0; opt.reverse && i < nrows / 2; i++) {
        Row *other = rows[i];
        rows[i] = rows[nrows - 1 - i];
        rows[nrows - 1 - i] = other;
    }
    if (opt.top >= 0 && nrows > (size_t)opt.top) nrows = opt.top;
}

static const char *shown(long long cents) {
    static char text[40];
    char digits[24], *to = text;
    int len = sprintf(digits, "%lld", llabs(cents) / 100);
    if (cents < 0) *to++ = '-';
    for (int i = 0; i < len; i++) {
        if (opt.group && opt.format == TABLE && i && (len - i) % 3 == 0) *to++ = ',';
        *to++ = digits[i];
    }
    *to = 0;
    if (decimals) sprintf(to, ".%02lld", llabs(cents) % 100);
    return text;
}

static const char *share(long long cents) {
    static char text[32];
    long long permille = sizes ? (llabs(cents) * 2000 + sizes) / (2 * sizes) : 0;
    sprintf(text, "%lld.%lld", permille / 10, permille % 10);
    return text;
}

static void print_table(FILE *out) {
    int width = opt.total ? strlen(shown(total)) : 0;
    long long largest = 1;
    for (size_t i = 0; i < nrows; i++) {
        int len = strlen(shown(rows[i]->value));
        if (len > width) width = len;
        if (llabs(rows[i]->value) > largest) largest = llabs(rows[i]->value);
    }
    for (size_t i = 0; i < nrows; i++) {
        long long value = rows[i]->value;
        fprintf(out, "%*s  ", width, shown(value));
        if (opt.percent) fprintf(out, "%5s%%  ", share(value));
        if (opt.bar) {
            int marks = llabs(value) * opt.bar / largest;
            if (value && !marks) marks = 1;
            for (int n = 0; n < opt.bar + 2; n++) putc(n < marks ? '#' : ' ', out);
        }
        fwrite(rows[i]->key.at, 1, rows[i]->key.len, out);
        putc('\n', out);
    }
    if (opt.total) fprintf(out, "%*s  (total)\n", width, shown(total));
}

static void print_csv(FILE *out) {
    fprintf(out, "key,%s%s\n", opt.sum ? "sum" : "count", opt.percent ? ",percent" : "");
    for (size_t i = 0; i < nrows; i++) {
        Span key = rows[i]->key;
        int quoted = memchr(key.at, ',', key.len) || memchr(key.at, '"', key.len) ||
                     memchr(key.at, '\r', key.len);
        if (quoted) putc('"', out);
        for (size_t n = 0; n < key.len; n++) {
            if (key.at[n] == '"') putc('"', out);
            putc(key.at[n], out);
        }
        fprintf(out, "%s,%s", quoted ? "\"" : "", shown(rows[i]->value));
        if (opt.percent) fprintf(out, ",%s", share(rows[i]->value));
        putc('\n', out);
    }
    if (opt.total) fprintf(out, "(total),%s%s\n", shown(total), opt.percent ? "," : "");
}

static void print_json(FILE *out) {
    for (size_t i = 0; i < nrows; i++) {
        fputs("{\"key\":\"", out);
        for (size_t n = 0; n < rows[i]->key.len; n++) {
            unsigned char c = rows[i]->key.at[n];
            if (c == '"' || c == '\\') fprintf(out, "\\%c", c);
            else if (c < 32) fprintf(out, "\\u%04x", c);
            else putc(c, out);
        }
        fprintf(out, "\",\"%s\":%s", opt.sum ? "sum" : "count", shown(rows[i]->value));
        if (opt.percent) fprintf(out, ",\"percent\":%s", share(rows[i]->value));
        fputs("}\n", out);
    }
    if (opt.total) fprintf(out, "{\"total\":%s}\n", shown(total));
}

static Span render(void) {
    Span report;
    FILE *out = open_memstream(&report.at, &report.len);
    if (opt.format == CSV) print_csv(out);
    else if (opt.format == JSON) print_json(out);
    else print_table(out);
    fclose(out);
    return report;
}

static int deliver(Span report) {
    FILE *out = strcmp(opt.output, "-") ? fopen(opt.output, "wb") : stdout;
    if (!out || fwrite(report.at, 1, report.len, out) < report.len || fflush(out))
        die(3, "cannot write '%s'", opt.output);
    return 0;
}

int main(int argc, char **argv) {
    const char **inputs = calloc(argc + 1, sizeof *inputs);
    int count = parse_args(argv + 1, inputs);
    for (int i = 0; i < count; i++) {
        Span text = slurp(inputs[i]);
        feed(inputs[i], text);
    }
    select_rows();
    Span report = render();
    return deliver(report);
}
