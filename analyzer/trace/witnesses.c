#include "trace/witnesses.h"

#include "trace/family.h"

struct witnesses {
    GHashTable *families; /* by run and place: a GArray of struct family_member */
    GHashTable *records;  /* by member: a GArray of struct process_record */
};

struct witnesses *witnesses_new(void) {
    struct witnesses *witnesses = g_new(struct witnesses, 1);
    *witnesses = (struct witnesses){
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref),
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    return witnesses;
}

void witnesses_free(struct witnesses *witnesses) {
    g_hash_table_unref(witnesses->families);
    g_hash_table_unref(witnesses->records);
    g_free(witnesses);
}

static const GArray *family_of(struct witnesses *witnesses, const struct trace *trace,
                               const struct bundle *bundle) {
    g_autofree char *place = bundle ? g_strdup(trace->path) : g_path_get_dirname(trace->path);
    g_autofree char *key = g_strdup_printf("%" G_GUINT64_FORMAT " %s", trace->header.run, place);
    GArray *family = g_hash_table_lookup(witnesses->families, key);
    if (!family) {
        family = family_members(trace, bundle);
        g_hash_table_insert(witnesses->families, g_steal_pointer(&key), family);
    }
    return family;
}

static const GArray *records_of(struct witnesses *witnesses, const struct family_member *member) {
    GArray *records = g_hash_table_lookup(witnesses->records, member);
    if (records)
        return records;
    records = g_array_new(false, false, sizeof(struct process_record));
    struct trace *trace = member->size
                              ? trace_open_part(member->path, member->base, member->size, NULL)
                              : trace_open(member->path, NULL);
    if (trace) {
        struct catalog catalog;
        catalog_init(&catalog, trace);
        g_array_append_vals(records, catalog.processes->data, catalog.processes->len);
        catalog_deinit(&catalog);
        trace_close(trace);
    }
    g_hash_table_insert(witnesses->records, (gpointer)member, records);
    return records;
}

static bool is_reaping(const struct process_record *record) {
    return record->event == PROCESS_EXITED || record->event == PROCESS_KILLED;
}

/* What the ancestors recorded about the process's pid. Only those that run the same executable
 * count as senders of signals: a pool ends its own workers, whereas `timeout` cuts a program short.
 */
static GArray *testimony_about(struct witnesses *witnesses, const GArray *family,
                               const struct trace_header *header) {
    GArray *testimony = g_array_new(false, false, sizeof(struct process_record));
    const struct family_member *ancestor = family_parent(family, header);
    for (guint depth = 0; ancestor && depth < family->len; depth++) {
        const GArray *records =
            family_shares_pids(&ancestor->header, header) ? records_of(witnesses, ancestor) : NULL;
        for (guint i = 0; records && i < records->len; i++) {
            const struct process_record *record = &g_array_index(records, struct process_record, i);
            if (record->pid == header->pid &&
                (is_reaping(record) || ancestor->header.executable == header->executable))
                g_array_append_vals(testimony, record, 1);
        }
        ancestor = family_parent(family, &ancestor->header);
    }
    return testimony;
}

void witnesses_supply_ending(struct witnesses *witnesses, struct trace *trace,
                             const struct bundle *bundle) {
    struct trace_header *header = &trace->header;
    if (header->ending != TRACE_RUNNING || !header->parent_pid)
        return;
    g_autoptr(GArray) testimony =
        testimony_about(witnesses, family_of(witnesses, trace, bundle), header);
    /* The pid was this process's from the last reaping before its start to the first one after. */
    const struct process_record *end = NULL;
    uint64_t since = 0;
    for (guint i = 0; i < testimony->len; i++) {
        const struct process_record *record = &g_array_index(testimony, struct process_record, i);
        if (is_reaping(record) && record->unix_ns < header->start_unix_ns)
            since = MAX(since, record->unix_ns);
        else if (is_reaping(record) && (!end || record->unix_ns < end->unix_ns))
            end = record;
    }
    if (!end)
        return;
    header->ending = end->event == PROCESS_EXITED ? TRACE_EXITED : TRACE_KILLED;
    header->status = end->value;
    for (guint i = 0; end->event == PROCESS_KILLED && i < testimony->len; i++) {
        const struct process_record *record = &g_array_index(testimony, struct process_record, i);
        if (record->event == PROCESS_SIGNALLED && record->value == end->value &&
            record->unix_ns > since && record->unix_ns <= end->unix_ns)
            header->ending = TRACE_DISMISSED;
    }
}

bool witnesses_found_child(struct witnesses *witnesses, const struct trace *trace,
                           const struct bundle *bundle, const struct catalog *catalog,
                           const struct process_record *start) {
    const struct process_record *records = (const void *)catalog->processes->data;
    uint64_t until = UINT64_MAX;
    for (guint i = (guint)(start - records); i < catalog->processes->len && until == UINT64_MAX;
         i++)
        if (records[i].pid == start->pid && is_reaping(&records[i]))
            until = records[i].unix_ns;
    const GArray *family = family_of(witnesses, trace, bundle);
    for (guint i = 0; i < family->len; i++) {
        const struct trace_header *child = &g_array_index(family, struct family_member, i).header;
        if (child->pid == start->pid && family_shares_pids(child, &trace->header) &&
            child->start_unix_ns >= start->unix_ns && child->start_unix_ns <= until)
            return true;
    }
    return false;
}
