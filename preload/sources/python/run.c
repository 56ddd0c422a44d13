/* Runs our own Python source inside the traced program. It uses only Python's stable interface, and
 * so works in any version. */
#include <stdio.h>

#include "elf/dynamic.h"
#include "sources/python/python.h"

/* X(result, name, parameters) */
#define INTERFACE(X)                                                                               \
    X(int, PyGILState_Ensure, (void))                                                              \
    X(void, PyGILState_Release, (int state))                                                       \
    X(void *, Py_CompileString, (const char *source, const char *file, int start))                 \
    X(void *, Py_BuildValue, (const char *format, ...))                                            \
    X(void *, PyEval_GetBuiltins, (void))                                                          \
    X(void *, PyEval_EvalCode, (void *code, void *globals, void *locals))                          \
    X(void, PyErr_Fetch, (void **type, void **value, void **traceback))                            \
    X(void, PyErr_Clear, (void))                                                                   \
    X(void *, PyObject_Str, (void *object))                                                        \
    X(const char *, PyUnicode_AsUTF8AndSize, (void *string, size_t *size))                         \
    X(void, Py_DecRef, (void *object))

#define MEMBER(result, name, parameters) result(*name) parameters;
struct interface {
    INTERFACE(MEMBER)
};

static void take_exception(const struct interface *api, char *reason, size_t capacity) {
    void *parts[4] = {0};
    api->PyErr_Fetch(&parts[0], &parts[1], &parts[2]);
    parts[3] = parts[1] ? api->PyObject_Str(parts[1]) : NULL;
    const char *text = parts[3] ? api->PyUnicode_AsUTF8AndSize(parts[3], NULL) : NULL;
    (void)snprintf(reason, capacity, "%s", text ? text : "an exception");
    api->PyErr_Clear();
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        api->Py_DecRef(parts[i]);
}

bool python_run(const char *file, const char *source, char *reason, size_t capacity) {
    enum { FILE_INPUT = 257 };
    struct interface api;
    bool usable = true;
#define FIND(result, name, parameters)                                                             \
    usable = usable && (api.name = dynamic_find_first(#name).address);
    INTERFACE(FIND)
    if (!usable) {
        (void)snprintf(reason, capacity, "Python's own functions were not found");
        return false;
    }
    int state = api.PyGILState_Ensure();
    void *globals = api.Py_BuildValue("{sssO}", "__name__", "alloctrace", "__builtins__",
                                      api.PyEval_GetBuiltins());
    void *code = globals ? api.Py_CompileString(source, file, FILE_INPUT) : NULL;
    void *result = code ? api.PyEval_EvalCode(code, globals, globals) : NULL;
    if (!result)
        take_exception(&api, reason, capacity);
    api.Py_DecRef(result);
    api.Py_DecRef(code);
    api.Py_DecRef(globals);
    api.PyGILState_Release(state);
    return result != NULL;
}
