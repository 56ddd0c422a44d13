#include "views/row.h"

#include "base/numbers.h"
#include "profile/inferred.h"
#include "views/text.h"

static void add_word(GString *text, const char *word) {
    if (word && *word)
        g_string_append_printf(text, "%s%s", text->len ? "  " : "", word);
}

static void add_type(GString *text, const char *type, const char *separator) {
    g_autofree char *shortened = type ? text_type(type) : NULL;
    if (shortened)
        g_string_append_printf(text, "%s%s", text->len ? separator : "", shortened);
}

const struct frame *row_frame(const struct profile *profile, const struct row *row) {
    const GArray *paths = profile->paths;
    return path_charged_frame(paths, row->leader->path);
}

char *row_where(const struct profile *profile, unsigned keys, const struct row *row) {
    const struct bucket *leader = row->leader;
    const struct frame *frame = row_frame(profile, row);
    g_autofree char *part = text_part(leader, keys);
    GString *text = g_string_new(part);
    uint64_t entry_count = GPOINTER_TO_SIZE(g_hash_table_lookup(profile->regions, leader->region));
    if (keys == BY_REGION && entry_count)
        g_string_append_printf(text, "  (%s entr%s)", format_count(entry_count).text,
                               entry_count == 1 ? "y" : "ies");
    if (keys & BY_SIZE)
        g_string_append_printf(text, "%s%s B each", text->len ? "  " : "",
                               format_count(leader->size).text);
    if (keys & BY_MODULE)
        add_word(text, frame && frame->module ? frame->module : "(no module)");
    if (frame && keys & (BY_LINE | BY_FUNCTION | BY_STACK)) {
        const struct frame *caller = keys & BY_LINE ? bucket_caller(profile, leader) : NULL;
        g_autofree char *position =
            text_position(caller                        ? caller
                          : keys & (BY_LINE | BY_STACK) ? frame
                                                        : frame->function_key);
        g_autofree char *function = text_function(frame);
        add_word(text, position);
        add_word(text, function);
    } else if (keys & BY_TYPE) {
        add_type(text, row->type ? row->type : "(no type)", "  ");
    }
    if (keys & BY_CAUSE && !(keys & (BY_LINE | BY_FUNCTION | BY_STACK))) {
        g_autoptr(GArray) shares = row_shares(profile, row);
        const struct cause_share *share = shares->len ? (const void *)shares->data : NULL;
        add_word(text, share && share->cause ? share->cause : "(no known cause)");
        g_string_append(text, share && share->is_likely ? " (likely)" : "");
    }
    return g_string_free(text, false);
}

/* Names the two greatest types, and says so if there are more. If most is in a heap with no types,
 * the types of a few objects beside it would mislead. */
static void add_types(GString *text, const GPtrArray *buckets) {
    const char *first = NULL, *second = NULL;
    const struct bucket *greatest = buckets->pdata[0];
    bool has_others = false;
    for (guint i = 0; i < buckets->len; i++) {
        const struct bucket *bucket = buckets->pdata[i];
        const char *type = greatest->type || bucket->heap == greatest->heap ? bucket->type : NULL;
        if (type && (!first || type == first))
            first = type;
        else if (type && (!second || type == second))
            second = type;
        else
            has_others = true;
    }
    add_type(text, first, "");
    add_type(text, second, has_others ? ", " : " and ");
    if (first && has_others)
        g_string_append(text, " and others");
}

static char *way_of(const struct profile *profile, const struct bucket *bucket, bool is_brief) {
    uint32_t charged = path_charged(profile->paths, bucket->path);
    return (is_brief ? text_telling_call : text_way_down)(profile, charged, bucket->path);
}

static bool has_other_ways(const struct profile *profile, const GPtrArray *buckets, const char *way,
                           bool is_brief) {
    for (guint i = 1; i < buckets->len; i++) {
        g_autofree char *other = way_of(profile, buckets->pdata[i], is_brief);
        if (strcmp(way, other) != 0)
            return true;
    }
    return false;
}

static char *describe_share(const struct profile *profile, const struct cause_share *share,
                            bool is_alone, bool is_brief) {
    GString *text = g_string_new("");
    g_autofree char *way = way_of(profile, share->buckets->pdata[0], is_brief);
    if (share->cause ? is_alone && !is_brief : !is_brief || !*way)
        add_types(text, share->buckets);
    if (share->cause) {
        g_string_append_printf(text, "%s%s%s", text->len ? ": " : "",
                               share->is_likely ? "likely " : "", share->cause);
        return g_string_free(text, false);
    }
    bool ends_in_types = text->len && !*way;
    if (*way)
        g_string_append_printf(text, "%s%s %s", text->len ? ", " : "",
                               share->counts.allocations ? "by" : "in", way);
    else if (!text->len && (share->counts.allocations || !is_alone))
        g_string_append(text, "directly");
    if (text->len && !ends_in_types && has_other_ways(profile, share->buckets, way, is_brief))
        g_string_append(text, ", and more");
    return g_string_free(text, false);
}

static char *describe(const struct profile *profile, unsigned keys, const struct row *row,
                      bool is_brief) {
    if (!(keys & (BY_LINE | BY_FUNCTION | BY_STACK)))
        return g_strdup("");
    g_autoptr(GArray) shares = row_shares(profile, row);
    enum metric metric = !row->counts.allocations    ? METRIC_CPU
                         : row->metric == METRIC_CPU ? METRIC_ALLOCATIONS
                                                     : row->metric;
    GString *text = g_string_new("");
    struct counts inferred = row_inferred(profile, row);
    double inferred_amount = counts_get(&inferred, metric);
    for (guint i = 0; i < shares->len; i++) {
        const struct cause_share *share = &g_array_index(shares, struct cause_share, i);
        double amount = counts_get(&share->counts, metric);
        g_autofree char *words = describe_share(profile, share, shares->len == 1, is_brief);
        if (shares->len == 1)
            g_string_append(text, words);
        else if (amount)
            g_string_append_printf(text, "%s%s: %s", text->len ? "; " : "",
                                   metric_format(metric)(amount).text, words);
    }
    /* This comes first, since a narrow terminal loses the end. */
    if (inferred_amount) {
        g_autofree char *mark =
            g_strdup_printf("(%s inferred) ", metric_format(metric)(inferred_amount).text);
        g_string_prepend(text, mark);
    }
    return g_string_free(text, false);
}

char *row_what(const struct profile *profile, unsigned keys, const struct row *row) {
    return describe(profile, keys, row, false);
}

char *row_what_briefly(const struct profile *profile, unsigned keys, const struct row *row,
                       size_t width) {
    g_autofree char *brief = describe(profile, keys, row, true);
    return text_first_words(brief, width);
}

char *row_what_within(const struct profile *profile, unsigned keys, const struct row *row,
                      size_t width) {
    g_autofree char *whole = describe(profile, keys, row, false);
    return text_width(whole) <= width ? g_steal_pointer(&whole)
                                      : row_what_briefly(profile, keys, row, width);
}
