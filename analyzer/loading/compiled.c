#include "loading/compiled.h"

#include "causes/cause.h"

/* Compiling a script's own functions once leaves less than this. */
enum { LEAST_PILE = 1 << 20 };

/* The user's line that caused the bucket's compilation; NULL if there is none, or nothing stays. */
static const struct frame *line_of(const struct profile *profile, const struct bucket *bucket) {
    if (bucket->phase != PHASE_COMPILE || !bucket->counts.leaked_bytes ||
        !bucket->process->collector.is_followed)
        return NULL;
    const struct frame *own =
        path_at(profile->paths, path_at(profile->paths, bucket->path)->own)->frame;
    return own ? own->line_key : NULL;
}

/* Returns a bucket of the live blocks, and takes them out of the given one. */
static struct bucket take_live(struct bucket *bucket) {
    struct counts *rest = &bucket->counts;
    struct bucket live = *bucket;
    live.counts = (struct counts){.allocations = MIN(rest->live_blocks, rest->allocations),
                                  .bytes = MIN(rest->leaked_bytes, rest->bytes),
                                  .leaked_bytes = rest->leaked_bytes,
                                  .live_blocks = rest->live_blocks,
                                  .is_estimate = rest->is_estimate,
                                  .is_collected = rest->is_collected};
    live.phase = PHASE_PROGRAM;
    live.type = NULL;
    rest->allocations -= live.counts.allocations;
    rest->bytes -= live.counts.bytes;
    rest->leaked_bytes = rest->live_blocks = 0;
    return live;
}

void compiled_show_piles(struct profile *profile, bool unfolds) {
    g_autoptr(GHashTable) piles = g_hash_table_new(NULL, NULL); /* by line: its live bytes */
    guint count = profile->buckets->len;
    for (guint i = 0; i < count; i++) {
        const struct bucket *bucket = &g_array_index(profile->buckets, struct bucket, i);
        gpointer line = (gpointer)line_of(profile, bucket);
        gsize before = GPOINTER_TO_SIZE(g_hash_table_lookup(piles, line));
        if (line)
            g_hash_table_insert(
                piles, line,
                GSIZE_TO_POINTER(before + estimate_round(bucket->counts.leaked_bytes)));
    }
    const struct cause *cause =
        cause_new(.name = "compiled code, which is never freed",
                  .reason =
                      "this line had Julia compile code, and that stays until the process ends",
                  .remedy = "if it keeps growing, compile once: pass values as arguments, in place "
                            "of a new `eval` or a new type for each");
    for (guint i = 0; i < count; i++) {
        struct bucket *bucket = &g_array_index(profile->buckets, struct bucket, i);
        if (GPOINTER_TO_SIZE(g_hash_table_lookup(piles, line_of(profile, bucket))) < LEAST_PILE)
            continue;
        bucket->cause = cause;
        bucket->is_explained = true;
        if (!unfolds)
            continue;
        struct bucket live = take_live(bucket);
        g_array_append_val(profile->buckets, live);
    }
}
