#include "analyses/readings.h"

struct process_reading {
    const char *trace;
    uint64_t start_unix_ns;
    GArray *cells; /* of struct amounts */
};

struct bucket_id bucket_id_of(const struct bucket *bucket) {
    return (struct bucket_id){bucket->process->trace, bucket->process->start_unix_ns, bucket->cell};
}

bool bucket_has_id(const struct bucket *bucket, struct bucket_id id) {
    return bucket->cell == id.cell && bucket->process->trace == id.trace &&
           bucket->process->start_unix_ns == id.start_unix_ns;
}

static GArray *cells_of(const struct reading *reading, const struct process *process) {
    for (guint i = reading->processes->len; i-- > 0;) {
        struct process_reading *each =
            &g_array_index(reading->processes, struct process_reading, i);
        if (each->trace == process->trace && each->start_unix_ns == process->start_unix_ns)
            return each->cells;
    }
    return NULL;
}

static void process_reading_deinit(gpointer each) {
    g_array_unref(((struct process_reading *)each)->cells);
}

struct reading *reading_new(const struct profile *profile, double seconds) {
    struct reading *reading = g_new(struct reading, 1);
    *reading = (struct reading){seconds, g_array_new(false, false, sizeof(struct process_reading))};
    g_array_set_clear_func(reading->processes, process_reading_deinit);
    for (guint i = 0; profile && i < profile->buckets->len; i++) {
        const struct bucket *bucket = &g_array_index(profile->buckets, struct bucket, i);
        GArray *cells = cells_of(reading, bucket->process);
        if (!cells) {
            cells = g_array_new(false, true, sizeof(struct amounts));
            struct process_reading added = {bucket->process->trace, bucket->process->start_unix_ns,
                                            cells};
            g_array_append_val(reading->processes, added);
        }
        if (cells->len <= bucket->cell)
            g_array_set_size(cells, bucket->cell + 1);
        const struct counts *counts = &bucket->counts;
        g_array_index(cells, struct amounts, bucket->cell) =
            (struct amounts){counts->allocations, counts->bytes, counts->leaked_bytes};
    }
    return reading;
}

void reading_free(struct reading *reading) {
    g_array_unref(reading->processes);
    g_free(reading);
}

struct amounts reading_get(const struct reading *reading, const struct bucket *bucket) {
    const GArray *cells = reading ? cells_of(reading, bucket->process) : NULL;
    return cells && bucket->cell < cells->len ? g_array_index(cells, struct amounts, bucket->cell)
                                              : (struct amounts){0};
}
