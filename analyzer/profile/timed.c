#include "profile/timed.h"

#include "base/files.h"
#include "base/intern.h"
#include "base/numbers.h"
#include "replay/schedule.h"

static guint hash_place(gconstpointer key) {
    const struct timed_place *place = key;
    return g_direct_hash(place->file) * 31 + place->line;
}

static gboolean places_equal(gconstpointer left, gconstpointer right) {
    const struct timed_place *a = left, *b = right;
    return a->file == b->file && a->line == b->line && a->macro == b->macro;
}

struct timed *timed_new(void) {
    struct timed *timed = g_new(struct timed, 1);
    *timed = (struct timed){
        .macros = g_ptr_array_new_with_free_func(g_free),
        .nests = g_ptr_array_new_with_free_func(g_free),
        .macros_by_place = g_hash_table_new(hash_place, places_equal),
        .nests_by_members =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
    };
    g_ptr_array_add(timed->nests, NULL);
    return timed;
}

void timed_free(struct timed *timed) {
    g_hash_table_unref(timed->macros_by_place);
    g_hash_table_unref(timed->nests_by_members);
    g_ptr_array_unref(timed->macros);
    g_ptr_array_unref(timed->nests);
    g_free(timed);
}

struct timed_macro *timed_macro_at(struct timed *timed, struct timed_place place) {
    struct timed_macro *macro = g_hash_table_lookup(timed->macros_by_place, &place);
    if (!macro) {
        macro = g_memdup2(&(struct timed_macro){place}, sizeof *macro);
        g_ptr_array_add(timed->macros, macro);
        g_hash_table_insert(timed->macros_by_place, &macro->place, macro);
    }
    return macro;
}

const struct nest *timed_nest_of(struct timed *timed, const struct nest_member *members,
                                 uint32_t count) {
    if (!count)
        return NULL;
    size_t size = count * sizeof *members;
    g_autoptr(GBytes) wanted = g_bytes_new_static(members, size);
    struct nest *nest = g_hash_table_lookup(timed->nests_by_members, wanted);
    if (nest)
        return nest;
    nest = g_malloc(sizeof *nest + size);
    *nest = (struct nest){.number = timed->nests->len, .count = count};
    memcpy(nest->members, members, size);
    g_ptr_array_add(timed->nests, nest);
    g_hash_table_insert(timed->nests_by_members, g_bytes_new_static(nest->members, size), nest);

    g_autofree struct nest_member *once = g_memdup2(members, size);
    for (uint32_t i = 0; i < count; i++)
        once[i].entries = 1;
    nest->key = timed_nest_of(timed, once, count);
    return nest;
}

uint64_t nest_weight(const struct nest *nest, const struct timed_macro *macro) {
    for (uint32_t i = 0; nest && i < nest->count; i++)
        if (nest->members[i].macro == macro)
            return nest->members[i].entries;
    return 0;
}

/* True if `tail` is the path, or its last folders and its name. */
static bool ends_in(const char *path, const char *tail) {
    return g_str_has_suffix(path, tail) &&
           (strlen(path) == strlen(tail) || path[strlen(path) - strlen(tail) - 1] == '/');
}

bool timed_is_chosen(const struct timed_macro *macro, const struct filters *filter) {
    const struct timed_place *place = &macro->place;
    const char *file = filter->timed.file;
    if (!file || place->line != filter->timed.line)
        return false;
    g_autofree char *whole = g_canonicalize_filename(file, NULL);
    return ends_in(place->file, file) || strcmp(place->file, whole) == 0 ||
           g_strcmp0(place->label, file) == 0;
}

bool timed_is_accounted(const struct timed_macro *macro, const struct filters *filter) {
    const char *const *heaps = (const char *const *)filter->heaps;
    return (!heaps || g_strv_contains(heaps, TIMED_HEAP) || g_strv_contains(heaps, "all")) &&
           !filter->threads && !filter->region && !filter->from && !filter->has_to &&
           (!filter->timed.file || timed_is_chosen(macro, filter));
}

char *timed_describe(const struct timed_macro *macro) {
    GString *text = g_string_new("nothing");
    /* @allocated gives its bytes exactly, and the others round them. */
    bool is_exact = strcmp(macro->place.macro, "@allocated") == 0;
    if (macro->entries)
        g_string_printf(text, "%s allocation%s, %s%s", format_count(macro->allocations).text,
                        plural(macro->allocations),
                        (is_exact ? format_count : format_bytes)(macro->bytes).text,
                        is_exact ? " bytes" : "");
    if (macro->entries > 1)
        g_string_append_printf(text, " in %s entries", format_count(macro->entries).text);
    if (macro->entries > 1 && macro->fewest < macro->most)
        g_string_append_printf(text, " (%s to %s each)", format_count(macro->fewest).text,
                               format_count(macro->most).text);
    else if (macro->entries > 1 && macro->most)
        g_string_append_printf(text, " (%s each)", format_count(macro->most).text);
    if (macro->unfinished)
        g_string_append_printf(text, "; %s %s%s did not finish",
                               format_count(macro->unfinished).text, macro->entries ? "more " : "",
                               macro->unfinished == 1 ? "entry" : "entries");
    return g_string_free(text, false);
}

static bool is_ambiguous(GList *files, const char *file, const char *tail) {
    for (const GList *other = files; other; other = other->next)
        if (other->data != file && ends_in(other->data, tail))
            return true;
    return false;
}

static const char *shortest_name(GList *files, const char *file) {
    const char *tail = file_name_of(file);
    while (tail > file && is_ambiguous(files, file, tail))
        for (tail--; tail > file && tail[-1] != '/';)
            tail--;
    return tail;
}

void timed_name_macros(struct timed *timed) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < timed->macros->len; i++)
        g_hash_table_add(seen,
                         (gpointer)((struct timed_macro *)timed->macros->pdata[i])->place.file);
    g_autoptr(GList) files = g_hash_table_get_keys(seen);
    for (guint i = 0; i < timed->macros->len; i++) {
        struct timed_macro *macro = timed->macros->pdata[i];
        const struct timed_place *place = &macro->place;
        macro->position = intern_printf(
            "%s:%u", place->label ? place->label : shortest_name(files, place->file), place->line);
    }
}
