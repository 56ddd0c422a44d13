#include "runtimes/julia_packages.h"

#include "base/intern.h"
#include "base/patterns.h"
#include "runtimes/runtimes.h"

enum { SLUG_LENGTH = 5 };

/* Returns where NAME begins in "DEPOT/packages/NAME/SLUG/src/...", or NULL for another path. */
static const char *installed_name(const char *file) {
    for (const char *at = file; at && (at = strstr(at, "/packages/")); at++) {
        const char *name = at + strlen("/packages/"), *slash = strchr(name, '/');
        if (slash && strcspn(slash + 1, "/") == SLUG_LENGTH &&
            patterns_match("/src/*|/ext/*", slash + 1 + SLUG_LENGTH))
            return name;
    }
    return NULL;
}

bool julia_is_installed(const char *file) { return installed_name(file); }

/* Reads the name from Project.toml. If that file is not here, the folder's name has to do. */
static const char *name_of_project(const char *folder) {
    g_autofree char *project = g_build_filename(folder, "Project.toml", NULL), *text = NULL;
    g_autoptr(GRegex) pattern =
        g_regex_new("^name\\s*=\\s*\"([^\"\\n]+)\"", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    bool is_named = g_file_test(project, G_FILE_TEST_IS_REGULAR) &&
                    g_file_get_contents(project, &text, NULL, NULL) &&
                    g_regex_match(pattern, text, 0, &match);
    g_autofree char *name = is_named ? g_match_info_fetch(match, 1) : g_path_get_basename(folder);
    if (g_str_has_suffix(name, ".jl"))
        name[strlen(name) - strlen(".jl")] = '\0';
    return intern(name);
}

static const char *find_package(const char *file) {
    const char *name = installed_name(file);
    if (name)
        return intern_printf("%.*s", (int)strcspn(name, "/"), name);
    const char *sources = g_strrstr(file, "/src/");
    sources = sources ? sources : g_strrstr(file, "/ext/");
    g_autofree char *folder = sources ? g_strndup(file, (size_t)(sources - file)) : NULL;
    return folder ? name_of_project(folder) : NULL;
}

const char *julia_package_of(const char *file) {
    static GHashTable *packages; /* by file */
    if (!patterns_match("/*.jl", file))
        return NULL;
    if (!packages)
        packages = g_hash_table_new(NULL, NULL);
    if (!g_hash_table_contains(packages, file))
        g_hash_table_insert(packages, (gpointer)file, (gpointer)find_package(file));
    return g_hash_table_lookup(packages, file);
}
