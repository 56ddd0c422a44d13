/* CPython: its C frames are replaced by Python's frames, and what a library's import runs is
 * start-up. */
#include "base/intern.h"
#include "base/patterns.h"
#include "runtimes/runtimes.h"

#define INTERPRETERS "*/python|*/python2*|*/python3|*/python3.*|*/libpython*"

static bool is_interpreter(const char *module) {
    const char *name = module ? strrchr(module, '/') : NULL;
    return patterns_match(INTERPRETERS, name);
}

static const struct frame_rule rules[] = {
    {PART_MODULE, FRAME_LIBRARY, "*/lib-dynload/*"},
    {PART_FILE, FRAME_LIBRARY,
     "<frozen "
     "*|*/lib/python3.*|*/lib64/python3.*|*/dist-packages/*|*/alloctrace/regions.py|*/alloctrace/"
     "measure.py|*/alloctrace/magic.py|*/alloctrace/prompt.py|*/alloctrace/pytest_plugin.py"},
    {0},
};

static void classify(struct frame *frame) {
    if (is_interpreter(frame->module))
        frame->traits |= FRAME_LIBRARY | FRAME_HOST;
    else if (!patterns_match("Py*|_Py*", frame->symbol)) /* a program with Python linked in */
        frame->traits &= ~(unsigned)FRAME_REPLACED;
    /* Some builds have the standard library's C modules in the executable, and some beside it, so
     * both count as the interpreter. ctypes does not, since the script asks for what it
     * allocates. */
    if (patterns_match("*/lib-dynload/*", frame->module) && !strstr(frame->module, "/_ctypes"))
        frame->traits |= FRAME_HOST;
    if (frame->traits & FRAME_REPLACED)
        frame->traits |= FRAME_LIBRARY | FRAME_RUNTIME | FRAME_MACHINERY;
    if (frame->traits & FRAME_REPLACED &&
        patterns_match("gc_collect_main|_PyGC_Collect", frame->name))
        frame->traits |= FRAME_COLLECTOR;
    if (patterns_match("*/alloctrace/measure.py", frame->file))
        frame->traits |= FRAME_HARNESS;
    /* Where the trace has no Python frames, these are all that tells the phases apart. */
    if (!(frame->traits & FRAME_REPLACED) &&
        patterns_match("_PyEval_EvalFrame*|PyEval_EvalFrame*", frame->name))
        frame->traits |= FRAME_SCRIPT;
    if (patterns_match("<frozen importlib._bootstrap>", frame->file) &&
        patterns_match("_find_and_load|_install*|_setup", frame->name))
        frame->traits |= FRAME_STARTUP;
    /* Python asks whether the script is an archive. Before 3.11, a method's name lacks its class.
     */
    if (patterns_match("<frozen zipimport>", frame->file) &&
        patterns_match("zipimporter.__init__|__init__", frame->name))
        frame->traits |= FRAME_STARTUP;
    if (patterns_match("<frozen getpath>|<frozen importlib._bootstrap*", frame->file) &&
        patterns_match("<module>", frame->name))
        frame->traits |= FRAME_STARTUP;
}

/* "PREFIX/lib/python3.12/...": all else under PREFIX/lib came with Python. */
static char *library_folder(const char *module) {
    const char *version = module ? strstr(module, "/lib/python3.") : NULL;
    return version && strstr(version, "/lib-dynload/")
               ? g_strndup(module, (size_t)(version - module) + strlen("/lib"))
               : NULL;
}

/* Returns the top-level module that an installed file or a file of the standard library is in. */
static const char *package_of(const char *file) {
    if (!patterns_match("*/site-packages/*.py|*/dist-packages/*.py|*/lib/python3.*/*.py", file))
        return NULL;
    const char *installed = g_strrstr(file, "-packages/"), *standard = strstr(file, "/python3.");
    const char *slash = strchr(installed ? installed : standard + 1, '/');
    return slash ? intern_printf("%.*s", (int)strcspn(slash + 1, "/."), slash + 1) : NULL;
}

const struct runtime python_runtime = {.definition = "^\\s*(?:async\\s+)?def\\s+NAME\\s*[([]",
                                       .rules = rules,
                                       .classify = classify,
                                       .package_of = package_of,
                                       .library_folder = library_folder};
