#include "analyses/lines.h"

#include "analyses/functions.h"
#include "base/containers.h"
#include "base/intern.h"

static void listing_free(gpointer listing) {
    g_tree_unref(((struct listing *)listing)->lines);
    g_free(listing);
}

static struct listing *listing_for(GPtrArray *listings, const char *function, const char *file,
                                   const struct file_version *version) {
    for (guint i = 0; i < listings->len; i++) {
        struct listing *listing = listings->pdata[i];
        if (listing->function == function && listing->file == file &&
            file_version_key(listing->version) == file_version_key(version))
            return listing;
    }
    struct listing *listing = g_new(struct listing, 1);
    *listing = (struct listing){function, file, version,
                                .lines = g_tree_new_full(compare_numbers, NULL, NULL, g_free)};
    g_ptr_array_add(listings, listing);
    return listing;
}

static void listing_add(struct listing *listing, const GArray *paths, const struct bucket *bucket,
                        uint32_t path, const char *callee) {
    const struct frame *frame = path_at(paths, path)->frame;
    struct line *line = g_tree_lookup(listing->lines, GUINT_TO_POINTER(frame->line));
    if (!line) {
        line = g_memdup2(&(struct line){.number = frame->line}, sizeof *line);
        g_tree_insert(listing->lines, GUINT_TO_POINTER(frame->line), line);
    }
    if (listing->function)
        listing->first_line = frame->function_line;
    bucket_count_once(&listing->total, &listing->last, bucket);
    bucket_count_once(&line->total, &line->last, bucket);
    if (path == path_charged(paths, bucket->path))
        counts_add(&line->self, &bucket->counts);
    line->has_other_callees |= line->leader && line->callee != callee;
    if (!line->leader ||
        counts_compare(&bucket->counts, &line->leader->counts,
                       bucket->counts.nanoseconds ? METRIC_CPU : METRIC_ALLOCATIONS) < 0) {
        line->leader = bucket;
        line->leader_path = path;
        line->callee = callee;
    }
}

/* Returns the source files whose path is `subject`, or ends in it. */
static GPtrArray *files_named(const GArray *paths, const char *subject) {
    g_autofree char *absolute = g_canonicalize_filename(subject, NULL);
    g_autofree char *tail = g_strconcat("/", subject, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GPtrArray *files = g_ptr_array_new();
    for (guint i = 1; i < paths->len; i++) {
        const char *file = path_at(paths, i)->frame->file;
        if (file && g_hash_table_add(seen, (gpointer)file) &&
            (strcmp(file, subject) == 0 || strcmp(file, absolute) == 0 ||
             g_str_has_suffix(file, tail)))
            g_ptr_array_add(files, (gpointer)file);
    }
    return files;
}

static GPtrArray *collect(const struct profile *profile, GPtrArray *names, bool are_files) {
    GPtrArray *listings = g_ptr_array_new_with_free_func(listing_free);
    g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < names->len; i++)
        g_hash_table_insert(wanted, names->pdata[i], NULL);
    for (guint i = 0; i < profile->buckets->len; i++) {
        const struct bucket *bucket = &g_array_index(profile->buckets, struct bucket, i);
        for (uint32_t at = bucket->path, inner = 0; at;
             inner = at, at = path_at(profile->paths, at)->parent) {
            const struct frame *frame = path_at(profile->paths, at)->frame;
            const char *name = are_files ? frame->file : frame->function;
            if (!g_hash_table_contains(wanted, name))
                continue;
            struct listing *listing =
                listing_for(listings, are_files ? NULL : name, frame->file, frame->version);
            g_hash_table_insert(wanted, (gpointer)name, listing);
            listing_add(listing, profile->paths, bucket, at,
                        inner ? path_at(profile->paths, inner)->frame->name : NULL);
        }
    }
    for (guint i = 0; i < names->len; i++)
        if (!g_hash_table_lookup(wanted, names->pdata[i]))
            listing_for(listings, are_files ? NULL : names->pdata[i],
                        are_files             ? names->pdata[i]
                        : profile->definition ? profile->definition->file
                                              : NULL,
                        NULL);
    return listings;
}

GPtrArray *lines_collect(const struct profile *profile, const char *subject, GError **error) {
    g_autoptr(GPtrArray) files = files_named(profile->paths, subject);
    if (files->len)
        return collect(profile, files, true);
    g_autoptr(GPtrArray) functions = functions_find(profile, subject, error);
    if (!functions && profile->definition) { /* it was typed, and never compiled */
        g_clear_error(error);
        functions = g_ptr_array_new();
        g_ptr_array_add(functions, (gpointer)intern(subject));
    }
    if (!functions && g_file_test(subject, G_FILE_TEST_IS_REGULAR)) {
        g_clear_error(error);
        g_set_error(error, ALLOCTRACE_ERROR, 0,
                    "no allocation passed through a line of %s. If one should have, %s.", subject,
                    g_str_has_suffix(subject, ".jl") || g_str_has_suffix(subject, ".py")
                        ? "check that this is the copy of the file that ran"
                        : "build it with -g");
    }
    return functions ? collect(profile, functions, false) : NULL;
}
