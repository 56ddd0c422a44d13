#include "cli/preload.h"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/numbers.h"

#define LIBRARY "liballoctrace.so"

char *preload_find_library(GError **error) {
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(program ? program : "");
    const char *const places[] = {LIBRARY, "../" ALLOCTRACE_LIBDIR "/" LIBRARY,
                                  ALLOCTRACE_INSTALLED_LIBDIR "/" LIBRARY};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_canonicalize_filename(places[i], program ? folder : NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&path);
    }
    g_set_error(error, ALLOCTRACE_ERROR, 0,
                "cannot find " LIBRARY " in %s or in " ALLOCTRACE_INSTALLED_LIBDIR
                ". Put it beside this program, or run meson install.",
                folder);
    return NULL;
}

char *preload_find_module(const char *language, GError **error) {
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(program ? program : "/");
    const char *const places[] = {"bindings", "../" ALLOCTRACE_DATADIR "/alloctrace",
                                  ALLOCTRACE_DATADIR "/alloctrace"};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *parent = g_canonicalize_filename(places[i], folder);
        g_autofree char *path = g_build_filename(parent, language, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_DIR))
            return realpath(path, NULL);
    }
    g_set_error(error, ALLOCTRACE_ERROR, 0,
                "cannot find the module for %s near %s. Run meson install.", language, folder);
    return NULL;
}

/* True if the loader can find the library. A child tries it, since loading an allocator into a
 * running process can harm that process. */
static bool loader_finds(const char *file) {
    pid_t child = fork();
    if (child == 0)
        _exit(!dlopen(file, RTLD_LAZY) && strstr(dlerror(), "cannot open shared object"));
    int status = 0;
    waitpid(child, &status, 0);
    return !(WIFEXITED(status) && WEXITSTATUS(status));
}

static bool find_allocator(const char *name, const char **file, GError **error) {
    *file = NULL;
    if (!name || !*name || strcmp(name, "glibc") == 0)
        return true;
    const struct known_allocator *known = allocator_named(name);
    if (!known)
        return FAIL(error,
                    "--allocator: unknown allocator '%s'. Choose from: glibc, jemalloc, tcmalloc, "
                    "mimalloc.",
                    name);
    *file = known->file;
    return loader_finds(known->file) ||
           FAIL(error,
                "--allocator: cannot find %s. Install it (on Debian, %s), or add its folder "
                "to LD_LIBRARY_PATH.",
                known->file, known->package);
}

static void prepend_to(const char *variable, const char *first, const char *second) {
    GString *value = g_string_new(first);
    const char *rest[] = {second, g_getenv(variable)};
    for (size_t i = 0; i < G_N_ELEMENTS(rest); i++)
        if (rest[i] && *rest[i])
            g_string_append_printf(value, ":%s", rest[i]);
    g_setenv(variable, value->str, true);
    g_string_free(value, true);
}

static bool check_size(const struct setting *setting, const char *text, GError **error) {
    uint64_t size = trace_parse_size(text);
    return (size != UINT64_MAX && (!size || size >= setting->least)) ||
           FAIL(error,
                "--%s: '%s' is not a size of at least %s. Give one such as 524288, 512k or 2G.",
                setting->option, text, format_bytes(setting->least).text);
}

bool preload_export_settings(const struct recording *recording, GError **error) {
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        const char *text = recording->given[id].is_set ? "1" : recording->given[id].text;
        if (text && setting_at(id)->kind == SETTING_IS_SIZE &&
            !check_size(setting_at(id), text, error))
            return false;
        if (text)
            preload_set(id, text);
    }
    /* --cpu-only implies --cpu, and --cpu overrides an inherited setting for --cpu-only. */
    if (recording->given[SETTING_CPU_ONLY].is_set)
        preload_set(SETTING_CPU, "1");
    else if (recording->given[SETTING_CPU].is_set)
        preload_set(SETTING_CPU_ONLY, "0");
    const char *output = preload_get(SETTING_OUTPUT);
    return !output || !g_file_test(output, G_FILE_TEST_IS_DIR) ||
           FAIL(error, "%s is a folder. Name a file in it: -o %s/app.trace", output, output);
}

bool preload_set_variables(const struct recording *recording, GError **error) {
    if (!preload_export_settings(recording, error))
        return false;
    const char *allocator;
    if (!find_allocator(preload_get(SETTING_ALLOCATOR), &allocator, error))
        return false;
    g_autofree char *library = preload_find_library(error);
    if (!library)
        return false;
    if (strchr(library, ':'))
        return FAIL(error, "the loader cannot preload %s, whose path has a colon. Move it.",
                    library);
    /* LD_PRELOAD is split at spaces too, and LD_LIBRARY_PATH is not. */
    bool by_name = strchr(library, ' ');
    g_autofree char *folder = g_path_get_dirname(library);
    if (by_name)
        prepend_to("LD_LIBRARY_PATH", folder, NULL);
    prepend_to("LD_PRELOAD", by_name ? LIBRARY : library, allocator);
    return true;
}
