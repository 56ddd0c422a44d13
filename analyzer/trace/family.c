#include "trace/family.h"

#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include "trace/bundle.h"

struct member {
    char *path;
    struct trace_header header;
};

static void member_deinit(gpointer member) { g_free(((struct member *)member)->path); }

static int compare_ages(gconstpointer left, gconstpointer right) {
    const struct trace_header *a = &((const struct member *)left)->header;
    const struct trace_header *b = &((const struct member *)right)->header;
    return (a->start_unix_ns > b->start_unix_ns) - (a->start_unix_ns < b->start_unix_ns);
}

static GArray *find_members(const char *wildcard, uint64_t run) {
    GArray *members = g_array_new(false, false, sizeof(struct member));
    g_array_set_clear_func(members, member_deinit);
    glob_t matches = {0};
    glob(wildcard, GLOB_NOSORT | GLOB_PERIOD, NULL, &matches);
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        const char *path = matches.gl_pathv[i];
        int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
        if (fd < 0)
            continue;
        struct member member;
        if (trace_read_header(fd, path, &member.header, NULL) && member.header.run == run) {
            member.path = g_strdup(path);
            g_array_append_val(members, member);
        }
        close(fd);
    }
    globfree(&matches);
    g_array_sort(members, compare_ages);
    return members;
}

static void append_literally(GString *wildcard, char letter) {
    if (strchr("*?[\\", letter))
        g_string_append_c(wildcard, '\\');
    g_string_append_c(wildcard, letter);
}

GPtrArray *family_by_pattern(const char *pattern, uint64_t run) {
    g_autoptr(GString) wildcard = g_string_new("");
    for (const char *at = pattern; *at; at++) {
        if (*at == '%' && at[1] && strchr("pnhr%", at[1])) {
            g_string_append_c(wildcard, '*');
            at++;
        } else {
            append_literally(wildcard, *at);
        }
    }
    g_autoptr(GArray) members = find_members(g_string_append_c(wildcard, '*')->str, run);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < members->len; i++)
        g_ptr_array_add(paths, g_steal_pointer(&g_array_index(members, struct member, i).path));
    return paths;
}

GPtrArray *family_descendants(const char *path, const struct trace_header *header) {
    g_autoptr(GString) wildcard = g_string_new("");
    for (const char *at = path, *slash = strrchr(path, '/'); slash && at <= slash; at++)
        append_literally(wildcard, *at);
    /* A child's name always holds its pid. */
    g_autoptr(GArray) members =
        find_members(g_string_append(wildcard, "*[0-9]*")->str, header->run);

    /* A process between two others may have left no trace, so the first process claims them all. */
    g_autoptr(GHashTable) lineage = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_hash_table_add(lineage, GUINT_TO_POINTER(header->pid));
    g_hash_table_add(seen, (gpointer)&header->start_unix_ns);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < members->len; i++) {
        struct member *member = &g_array_index(members, struct member, i);
        gpointer parent = GUINT_TO_POINTER(member->header.parent_pid);
        if (parent && (!header->parent_pid || g_hash_table_contains(lineage, parent)) &&
            g_hash_table_add(seen, &member->header.start_unix_ns)) {
            g_hash_table_add(lineage, GUINT_TO_POINTER(member->header.pid));
            g_ptr_array_add(paths, g_steal_pointer(&member->path));
        }
    }
    return paths;
}

bool family_recognize(const char *path) {
    char magic[sizeof TRACE_MAGIC] = "";
    int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    bool found =
        fd >= 0 && read(fd, magic, sizeof magic - 1) > 0 && strcmp(magic, TRACE_MAGIC) == 0;
    if (fd >= 0)
        close(fd);
    return found || bundle_recognize(path);
}

GPtrArray *family_in_folder(const char *folder) {
    g_autoptr(GString) wildcard = g_string_new("");
    for (const char *at = folder; *at; at++)
        append_literally(wildcard, *at);
    glob_t matches = {0};
    glob(g_string_append(wildcard, g_str_has_suffix(folder, "/") ? "*" : "/*")->str, 0, NULL,
         &matches);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < matches.gl_pathc; i++)
        if (family_recognize(matches.gl_pathv[i]))
            g_ptr_array_add(paths, g_strdup(matches.gl_pathv[i]));
    globfree(&matches);
    return paths;
}
