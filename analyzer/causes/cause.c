#include "causes/cause.h"

#include "base/containers.h"
#include "base/intern.h"

static guint hash_cause(gconstpointer cause) {
    return trace_checksum(cause, offsetof(struct cause, is_likely));
}

static gboolean equal_causes(gconstpointer left, gconstpointer right) {
    const struct cause *a = left, *b = right;
    return a->name == b->name && a->subject == b->subject && a->reason == b->reason &&
           a->remedy == b->remedy && a->variant == b->variant && a->is_likely == b->is_likely;
}

const struct cause *cause_intern(struct cause cause) {
    static GHashTable *all;
    if (!all)
        all = g_hash_table_new(hash_cause, equal_causes);
    struct cause key = {intern(cause.name),   intern(cause.subject), intern(cause.reason),
                        intern(cause.remedy), cause.is_likely,       intern(cause.variant)};
    struct cause *known = g_hash_table_lookup(all, &key);
    if (!known) {
        known = g_memdup2(&key, sizeof key);
        g_hash_table_add(all, known);
    }
    return known;
}

const char *cause_edit(const char *old, const char *new, const char *file, uint32_t line) {
    g_autofree char *name = g_path_get_basename(file);
    return intern_printf("replace `%s` with `%s` (%s:%u)", old, new, name, line);
}
