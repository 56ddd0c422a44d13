#include "page/causes.h"

#include "base/containers.h"
#include "profile/explain.h"
#include "views/row.h"

struct entry {
    const struct frame *line, *caller;
    const struct cause *cause;
};

DEFINE_KEY_FUNCTIONS(entry)

static void put_entry(struct json *json, const struct profile *profile,
                      const struct bucket *bucket) {
    static const struct cause unknown;
    const struct row row = {.leader = bucket};
    const struct frame *frame = row_frame(profile, &row);
    const struct cause *cause = bucket_cause(profile, bucket);
    g_autofree char *where = row_where(profile, BY_LINE, &row);
    cause = cause ? cause : &unknown;
    json_object(json, NULL);
    json_text(json, "where", where);
    json_text(json, "function", frame ? frame->function : NULL);
    json_text(json, "file", frame ? frame->file : NULL);
    json_text(json, "text", profile_line_text(profile, frame));
    json_text(json, "name", cause->name);
    json_text(json, "subject", cause->subject);
    json_text(json, "reason", cause->reason);
    json_text(json, "remedy", cause->remedy);
    json_bool(json, "likely", cause->is_likely);
    json_end_object(json);
}

void page_put_causes(struct json *json, const struct profile *profile) {
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(hash_entry, equal_entry, g_free, NULL);
    g_autoptr(GPtrArray) firsts = g_ptr_array_new(); /* the first bucket of each entry */
    json_array(json, "reasons");
    for (guint i = 0; i < profile->buckets->len; i++) {
        const struct bucket *bucket = &g_array_index(profile->buckets, struct bucket, i);
        const struct frame *frame = path_charged_frame(profile->paths, bucket->path);
        struct entry entry = {frame ? frame->line_key : NULL, bucket_caller(profile, bucket),
                              bucket_cause(profile, bucket)};
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, &entry));
        if (!number && bucket->counts.allocations) {
            g_ptr_array_add(firsts, (gpointer)bucket);
            number = firsts->len;
            g_hash_table_insert(numbers, g_memdup2(&entry, sizeof entry), GUINT_TO_POINTER(number));
        }
        json_number_if(json, NULL, bucket->counts.allocations > 0, number - 1);
    }
    json_end_array(json);
    json_array(json, "causes");
    for (guint i = 0; i < firsts->len; i++)
        put_entry(json, profile, firsts->pdata[i]);
    json_end_array(json);
}
