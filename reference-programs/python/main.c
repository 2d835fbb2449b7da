/* CPython's entry point, and the initializer with which `--runtime python` runs a submission.

   With no launch file, this is the ordinary interpreter. With one, the whole submission runs in the
   initializer, a step at a time, so that the host can keep an image from before the first step that
   reads the case. submission.py says what the steps are. */
#include <Python.h>
#include <wasi/api.h>
#include <wchar.h>

/* Variables and then the interpreter's arguments, each closed by a NUL, with an empty one between. */
#define LAUNCH_FILE "/mirrorfuzz/launch"

extern char **environ;

static PyObject *driver, *steps, *globals;
static int has_finalizers;
static initproc init_exception;
int is_launched;

/* Ends a run that only a native Python could go on with. The shim's `system` tells the host. */
static _Noreturn void go_native(void) {
    system("");
    _Exit(1);
}

static PyObject *bytes_list(char **strings) {
    PyObject *list = PyList_New(0);
    for (; list && *strings; strings++) {
        PyObject *bytes = PyBytes_FromString(*strings);
        if (!bytes || PyList_Append(list, bytes)) Py_CLEAR(list);
        Py_XDECREF(bytes);
    }
    return list;
}

static char **from_host(__wasi_errno_t sizes(size_t *, size_t *),
                        __wasi_errno_t get(uint8_t **, uint8_t *)) {
    size_t count, size;
    if (sizes(&count, &size)) go_native();
    uint8_t **strings = calloc(count + 1, sizeof *strings), *text = malloc(size + 1);
    if (!strings || !text || get(strings, text)) go_native();
    return (char **)strings;
}

static char **variables(void) {
    static char **known;
    return known ? known : (known = from_host(__wasi_environ_sizes_get, __wasi_environ_get));
}

static PyObject *host_arguments(PyObject *self, PyObject *none) {
    return bytes_list(from_host(__wasi_args_sizes_get, __wasi_args_get));
}

static PyObject *host_variables(PyObject *self, PyObject *none) { return bytes_list(variables()); }
static PyObject *host_go_native(PyObject *self, PyObject *ignored) { go_native(); }

static PyObject *host_module(void) {
    static PyMethodDef methods[] = {{"arguments", host_arguments, METH_NOARGS},
                                    {"variables", host_variables, METH_NOARGS},
                                    {"go_native", host_go_native, METH_VARARGS},
                                    {NULL}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_mirrorfuzz_host", NULL, 0, methods};
    return PyModuleDef_Init(&module);
}

/* The sandbox has no zone but UTC. */
static void need_local_time(void) {
    if (!steps) return;
    for (char **variable = variables(); *variable; variable++) {
        const char *zone = *variable + 3;
        if (!strncmp(*variable, "TZ=", 3) && *zone && strcmp(zone, "UTC")) go_native();
    }
}

int __real_clock_gettime(clockid_t, struct timespec *);
time_t __real_time(time_t *);
struct tm *__real_localtime_r(const time_t *, struct tm *);
time_t __real_mktime(struct tm *);
size_t __real_wcsftime(wchar_t *, size_t, const wchar_t *, const struct tm *);

/* The module `time` asks for the year as it starts, to learn the zone, which no year changes. */
time_t __wrap_time(time_t *out) { return is_launched && !steps && !out ? 0 : __real_time(out); }

/* Natively that reading moves the clock on, so a program never sees the very start of a second. */
int __wrap_clock_gettime(clockid_t clock, struct timespec *out) {
    static int has_moved;
    if (is_launched && clock == CLOCK_REALTIME && !has_moved) {
        has_moved = 1;
        __real_clock_gettime(clock, out);
    }
    return __real_clock_gettime(clock, out);
}

struct tm *__wrap_localtime_r(const time_t *time, struct tm *parts) {
    need_local_time();
    return __real_localtime_r(time, parts);
}

time_t __wrap_mktime(struct tm *parts) {
    need_local_time();
    return __real_mktime(parts);
}

/* musl gives nothing for a format with a conversion that only glibc knows. */
size_t __wrap_wcsftime(wchar_t *out, size_t room, const wchar_t *format, const struct tm *parts) {
    size_t length = __real_wcsftime(out, room, format, parts);
    if (steps && !length && *format) go_native();
    return length;
}

int __real__Py_IsValidFD(int);
int __real__Py_fstat_noraise(int, struct stat *);

/* What the streams are connected to differs between cases, so case.py opens them as late as it can. */
int __wrap__Py_IsValidFD(int fd) { return !is_launched && __real__Py_IsValidFD(fd); }

/* The size of standard input is the case's. Those who ask here only want a hint, and do without. */
int __wrap__Py_fstat_noraise(int fd, struct stat *status) {
    if (!is_launched || fd != STDIN_FILENO) return __real__Py_fstat_noraise(fd, status);
    errno = ENOSYS;
    return -1;
}

/* A program may catch these errors, so they are looked at as they are made. Those that come from our
   32 bits, or from our limit on recursion in C, would not have been raised natively. */
static int init_suspect(PyObject *error, PyObject *args, PyObject *keywords) {
    static const char *const narrow[] = {"C long", "C ssize_t", "C size_t", "C unsigned long"};
    PyObject *first = PyTuple_GET_SIZE(args) ? PyTuple_GET_ITEM(args, 0) : Py_None;
    const char *message = PyUnicode_Check(first) ? PyUnicode_AsUTF8(first) : "";
    int is_ours = PyThreadState_Get()->c_recursion_remaining < 0;
    for (size_t at = 0; message && at < Py_ARRAY_LENGTH(narrow); at++)
        is_ours |= strstr(message, narrow[at]) != NULL;
    if (is_ours) {
        dprintf(STDERR_FILENO, "\n%s", message ? message : "");
        go_native();
    }
    return init_exception(error, args, keywords);
}

static void suspect(PyObject *exception) {
    PyTypeObject *type = (PyTypeObject *)exception;
    init_exception = type->tp_init;
    type->tp_init = init_suspect;
    type->tp_vectorcall = NULL;
}

/* Notes whether any new object would do something as it is freed, and then puts them all out of the
   collector's sight, which would otherwise write to each of their pages in every run. */
static void settle(int freeze) {
    static PyObject *gc;
    if (!gc && !(gc = PyImport_ImportModule("gc"))) go_native();
    PyObject *young = has_finalizers ? NULL : PyObject_CallMethod(gc, "get_objects", NULL);
    for (Py_ssize_t at = 0; young && at < PyList_GET_SIZE(young) && !has_finalizers; at++) {
        PyObject *object = PyList_GET_ITEM(young, at);
        if (Py_TYPE(object)->tp_finalize)
            has_finalizers = PyObject_CallMethod(driver, "is_inert", "(O)", object) != Py_True;
    }
    Py_XDECREF(young);
    PyErr_Clear();
    if (freeze || has_finalizers)
        Py_XDECREF(PyObject_CallMethod(gc, freeze ? "freeze" : "unfreeze", NULL));
}

/* Taking the interpreter apart costs more than most runs, and only a finalizer could tell. */
static _Noreturn void leave(void) {
    PyObject *error = PyErr_GetRaisedException();
    PyObject *code = PyObject_CallMethod(driver, "conclude", "(O)", error ? error : Py_None);
    if (!code) go_native();
    int status = PyLong_AsLong(code);
    Py_XDECREF(error);
    settle(0);
    PyObject *flushed = has_finalizers ? NULL : PyObject_CallMethod(driver, "flush", NULL);
    PyErr_Clear();
    if (flushed != Py_True && Py_FinalizeEx() < 0) status = 120;
    _Exit(status);
}

/* Gives the strings up to the next empty one. */
static char **strings_of(FILE *file, int *count) {
    char **strings = calloc(1, sizeof *strings), *string = NULL;
    size_t room = 0;
    for (*count = 0; strings && getdelim(&string, &room, 0, file) > 1; string = NULL, room = 0) {
        if (!(strings = realloc(strings, (*count + 2) * sizeof *strings))) break;
        strings[(*count)++] = string;
        strings[*count] = NULL;
    }
    if (!strings) go_native();
    return strings;
}

static void start(FILE *launch) {
    int count;
    is_launched = 1;
    environ = strings_of(launch, &count);
    char **arguments = strings_of(launch, &count);
    fclose(launch);

    PyPreConfig before;
    PyPreConfig_InitPythonConfig(&before);
    /* What Python does by itself in the C locale. */
    before.utf8_mode = 1;
    if (PyStatus_Exception(Py_PreInitializeFromBytesArgs(&before, count, arguments))) go_native();
    PyImport_AppendInittab("_mirrorfuzz_host", host_module);
    PyConfig config;
    PyConfig_InitPythonConfig(&config);
    if (PyStatus_Exception(PyConfig_SetBytesArgv(&config, count, arguments)) ||
        PyStatus_Exception(PyConfig_Read(&config)) ||
        PyStatus_Exception(Py_InitializeFromConfig(&config)) ||
        !(driver = PyImport_ImportModule("_mirrorfuzz.submission")))
        go_native();
    suspect(PyExc_OverflowError);
    suspect(PyExc_RecursionError);
    globals = PyModule_GetDict(PyImport_AddModule("__main__"));
    steps = PyObject_CallMethod(driver, "steps", "uuu(uui)", config.run_filename, config.run_module,
                                config.run_command, config.stdio_encoding, config.stdio_errors,
                                config.buffered_stdio);
    if (!steps) go_native();
    Py_XDECREF(PyObject_CallMethod(PyImport_ImportModule("gc"), "freeze", NULL));
}

__attribute__((export_name("mirrorfuzz_warm"))) int warm(void) {
    if (!steps) {
        FILE *launch = fopen(LAUNCH_FILE, "r");
        if (launch) start(launch);
        return launch != NULL;
    }
    settle(1);
    PyObject *step = PyIter_Next(steps);
    if (step && step != Py_None) Py_XDECREF(PyEval_EvalCode(step, globals, globals));
    if (!step || PyErr_Occurred()) leave();
    return 1;
}

int main(int count, char **arguments) { return Py_BytesMain(count, arguments); }
