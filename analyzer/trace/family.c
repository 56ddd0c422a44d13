#include "trace/family.h"

#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include "trace/input.h"

static void member_deinit(gpointer member) { g_free(((struct family_member *)member)->path); }

static int compare_ages(gconstpointer left, gconstpointer right) {
    const struct trace_header *a = &((const struct family_member *)left)->header;
    const struct trace_header *b = &((const struct family_member *)right)->header;
    return (a->start_unix_ns > b->start_unix_ns) - (a->start_unix_ns < b->start_unix_ns);
}

static GArray *new_members(void) {
    GArray *members = g_array_new(false, false, sizeof(struct family_member));
    g_array_set_clear_func(members, member_deinit);
    return members;
}

static GArray *find_members(const char *wildcard, uint64_t run) {
    GArray *members = new_members();
    glob_t matches = {0};
    glob(wildcard, GLOB_NOSORT | GLOB_PERIOD, NULL, &matches);
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        const char *path = matches.gl_pathv[i];
        struct family_member member = {0};
        if (trace_peek_header(path, &member.header) && member.header.run == run) {
            member.path = g_strdup(path);
            g_array_append_val(members, member);
        }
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
        g_ptr_array_add(paths,
                        g_steal_pointer(&g_array_index(members, struct family_member, i).path));
    return paths;
}

static GArray *find_beside(const char *path, const char *names, uint64_t run) {
    g_autoptr(GString) wildcard = g_string_new("");
    for (const char *at = path, *slash = strrchr(path, '/'); slash && at <= slash; at++)
        append_literally(wildcard, *at);
    return find_members(g_string_append(wildcard, names)->str, run);
}

GArray *family_members(const struct trace *trace, const struct bundle *bundle) {
    if (!bundle)
        return find_beside(trace->path, "*", trace->header.run);
    GArray *members = new_members();
    for (guint i = 0; i < bundle->members->len; i++) {
        struct bundle_member place = g_array_index(bundle->members, struct bundle_member, i);
        struct trace *part = trace_open_part(trace->path, place.offset, place.size, NULL);
        if (part && part->header.run == trace->header.run) {
            struct family_member member = {g_strdup(trace->path), place.offset, place.size,
                                           part->header};
            g_array_append_val(members, member);
        }
        g_clear_pointer(&part, trace_close);
    }
    g_array_sort(members, compare_ages);
    return members;
}

bool family_shares_pids(const struct trace_header *a, const struct trace_header *b) {
    uint64_t first = a->birth.pid_namespace, second = b->birth.pid_namespace;
    return strcmp(a->host, b->host) == 0 && (!first || !second || first == second);
}

const struct family_member *family_parent(const GArray *members, const struct trace_header *child) {
    const struct family_member *parent = NULL, *ancestor = NULL;
    for (guint i = 0; child->parent_pid && i < members->len; i++) {
        const struct family_member *member = &g_array_index(members, struct family_member, i);
        const struct trace_header *header = &member->header;
        bool is_older = header->start_unix_ns < child->start_unix_ns;
        if (header->start_unix_ns == child->ancestor && is_older)
            ancestor = member;
        /* The first process of a pid namespace cannot see its parent. A forked parent's trace
         * begins at its first allocation, which may come after the child's. */
        if (child->pid != 1 && header->pid == child->parent_pid && header->pid != child->pid &&
            family_shares_pids(header, child) && (is_older || !parent))
            parent = member;
    }
    return parent ? parent : ancestor;
}

static bool is_same_process(const struct trace_header *a, const struct trace_header *b) {
    return a->start_unix_ns == b->start_unix_ns && a->pid == b->pid && family_shares_pids(a, b);
}

static bool descends(const GArray *members, const struct trace_header *header,
                     const struct trace_header *from) {
    for (guint depth = 0; depth < members->len; depth++) {
        const struct family_member *parent = family_parent(members, header);
        if (!parent)
            return false;
        header = &parent->header;
        if (is_same_process(header, from))
            return true;
    }
    return false;
}

GPtrArray *family_descendants(const char *path, const struct trace_header *header) {
    /* A child's name always holds its pid. */
    g_autoptr(GArray) members = find_beside(path, "*[0-9]*", header->run);
    if (header->parent_pid) {
        /* The trace may have been renamed since. */
        struct family_member named = {g_strdup(path), .header = *header};
        g_array_append_val(members, named);
        g_array_sort(members, compare_ages);
    }
    /* A process between two others may have left no trace, so all traces of the run count as
     * descendants of its first process. */
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < members->len; i++) {
        const struct family_member *member = &g_array_index(members, struct family_member, i);
        bool is_copy = i && is_same_process(&member->header, &member[-1].header);
        if (member->header.parent_pid && !is_copy && !is_same_process(&member->header, header) &&
            (!header->parent_pid || descends(members, &member->header, header)))
            g_ptr_array_add(paths, g_strdup(member->path));
    }
    return paths;
}

bool family_recognize(const char *path) {
    char magic[sizeof TRACE_MAGIC] = "";
    return (input_peek(path, magic, sizeof magic - 1) && strcmp(magic, TRACE_MAGIC) == 0) ||
           bundle_recognize(path);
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
