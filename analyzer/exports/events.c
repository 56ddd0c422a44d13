/* Exports each process's events and stacks as gzipped tables. Processes are written in parallel,
 * and no table is ever held in memory whole. */
#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <zlib.h>

#include "exports/exports.h"
#include "profile/rerun.h"
#include "views/text.h"

/* The progress of all tasks together. */
struct progress {
    GMutex lock;
    double sum; /* of each task's fraction */
    guint tasks;
};

struct table {
    struct task *task;
    gzFile file;
    GString *lines;
    char *path, *draft, *origin; /* `origin` holds the cells that begin each line */
    GHashTable *cells;           /* each interned text's form as a cell */
};

struct task {
    const struct profile *profile;
    const struct query *query;
    const struct process *process;
    const char *folder;
    struct progress *progress;
    double fraction;
    GError *error;
};

static void advance(struct task *task, double fraction) {
    struct progress *progress = task->progress;
    g_mutex_lock(&progress->lock);
    progress->sum += fraction - task->fraction;
    task->fraction = fraction;
    terminal_progress("writing", CLAMP(progress->sum / progress->tasks, 0, 1));
    g_mutex_unlock(&progress->lock);
}

static void table_init(struct table *table, struct task *task, const char *name,
                       const char *columns) {
    const struct process *process = task->process;
    g_autofree char *host =
        g_strcanon(g_strdup(process->host), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-", '_');
    GString *origin = g_string_new("");
    csv_add_text(origin, process->host);
    if (process->rank)
        g_string_append_printf(origin, "%u", process->rank - 1);
    g_string_append_printf(origin, ",%u,", process->pid);
    *table = (struct table){.task = task,
                            .lines = g_string_new("host,rank,pid,"),
                            .path = g_strdup_printf("%s/%s-%s-%u-%" G_GINT64_MODIFIER "x.csv.gz",
                                                    task->folder, name, host, process->pid,
                                                    process->start_unix_ns >> 10 & 0xffffff),
                            .origin = g_string_free(origin, false),
                            .cells = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    g_string_append_printf(table->lines, "%s\n", columns);
    table->draft = g_strconcat(table->path, ".XXXXXX", NULL);
    int fd = g_mkstemp_full(table->draft, O_WRONLY | O_CLOEXEC, 0666);
    table->file = fd < 0 ? NULL : gzdopen(fd, "wb1");
}

static void end_line(struct table *table) {
    enum { BATCH = 64 << 10 };
    table->lines->str[table->lines->len - 1] = '\n';
    if (table->lines->len < BATCH)
        return;
    gzwrite(table->file, table->lines->str, (unsigned)table->lines->len);
    g_string_truncate(table->lines, 0);
}

static void table_deinit(struct table *table, GError **error) {
    bool written = gzwrite(table->file, table->lines->str, (unsigned)table->lines->len) ==
                   (int)table->lines->len;
    written &= gzclose(table->file) == Z_OK;
    if (!*error && (!written || g_rename(table->draft, table->path) != 0))
        g_set_error(error, ALLOCTRACE_ERROR, 0, "cannot write %s: %s. Name another folder with -o.",
                    table->path, g_strerror(errno));
    if (*error)
        g_unlink(table->draft);
    g_string_free(table->lines, true);
    g_hash_table_unref(table->cells);
    g_free(table->path);
    g_free(table->draft);
    g_free(table->origin);
}

static void add_text(struct table *table, const char *text) {
    char *cell = g_hash_table_lookup(table->cells, text);
    if (!cell) {
        GString *made = g_string_new("");
        csv_add_text(made, text);
        g_hash_table_insert(table->cells, (gpointer)text, cell = g_string_free(made, false));
    }
    g_string_append(table->lines, cell);
}

/* Appends number / 10^decimals, with that many digits after the point. */
static void add_number(struct table *table, uint64_t number, int decimals) {
    char digits[24], *first = digits + sizeof digits;
    *--first = ',';
    for (int place = 0; number || place <= decimals; place++, number /= 10) {
        if (place == decimals && place)
            *--first = '.';
        *--first = (char)('0' + number % 10);
    }
    g_string_append_len(table->lines, first, digits + sizeof digits - first);
}

static void add_event(void *context, const struct sighting *sighting) {
    struct table *table = context;
    const struct occurrence *what = &sighting->what;
    const struct bucket *bucket = sighting->bucket;
    if (!bucket || what->is_dropped)
        return;
    g_string_append(table->lines, table->origin);
    add_number(table, (uint64_t)(sighting->seconds * 1e6), 6);
    add_number(table, sighting->tid, 0);
    add_text(table, what->is_free ? "free" : what->event->cpu_sample ? "sample" : "allocation");
    add_number(table, what->address, 0);
    add_number(table, what->bytes, 0);
    add_number(table, estimate_round(what->weight * 1e3), 3);
    add_number(table, what->event->cpu_sample ? what->event->cpu_sample - 1 : 0, 0);
    add_number(table, bucket->path, 0);
    add_text(table, bucket->heap);
    add_text(table, bucket->type);
    add_text(table, sighting->region);
    add_text(table, phase_name(bucket->phase));
    end_line(table);
    double duration = table->task->process->seconds;
    if (table->lines->len == 0 && duration > 0)
        advance(table->task, MIN(sighting->seconds / duration, 1));
}

static void add_stack(struct table *table, const GArray *paths, uint32_t path) {
    uint64_t depth = 0;
    for (uint32_t at = path; at; at = path_at(paths, at)->parent) {
        const struct frame *frame = path_at(paths, at)->frame;
        g_autofree char *address = frame->function ? NULL : text_function(frame);
        g_string_append(table->lines, table->origin);
        add_number(table, path, 0);
        add_number(table, depth++, 0);
        add_number(table, at == path_charged(paths, path), 0);
        address ? csv_add_text(table->lines, address) : add_text(table, frame->function);
        add_text(table, frame->file);
        frame->line ? add_number(table, frame->line, 0) : add_text(table, NULL);
        add_number(table, frame->inlined, 0);
        add_text(table, frame->module);
        end_line(table);
    }
}

static void export_process(gpointer pointer, gpointer unused) {
    struct task *task = pointer;
    const struct profile *profile = task->profile;
    struct table table;
    table_init(&table, task, "stacks", "stack,depth,charged,function,file,line,inlined,module");
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < profile->buckets->len; i++) {
        const struct bucket *bucket = &g_array_index(profile->buckets, struct bucket, i);
        if (bucket->process == task->process &&
            g_hash_table_add(seen, GUINT_TO_POINTER(bucket->path)))
            add_stack(&table, profile->paths, bucket->path);
    }
    table_deinit(&table, &task->error);
    if (task->error)
        return;
    table_init(&table, task, "events",
               "seconds,thread,kind,address,bytes,weight,cpu_ns,stack,heap,type,region,phase");
    rerun(profile, task->query, task->process, add_event, &table, &task->error);
    table_deinit(&table, &task->error);
    advance(task, 1);
}

bool export_events(const struct profile *profile, const struct query *query, const char *folder,
                   GError **error) {
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct process *process = profile->processes->pdata[i];
        if (process->folded_seconds)
            return FAIL(error,
                        "--keep has folded away the events of the first %.3f s of %s. Add --from "
                        "%.3f to export the rest.",
                        process->folded_seconds, process->trace, process->folded_seconds);
    }
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return FAIL(error, "cannot make the folder %s: %s. Name another with -o.", folder,
                    g_strerror(errno));
    g_autofree struct task *tasks = g_new(struct task, profile->processes->len);
    struct progress progress = {.tasks = profile->processes->len};
    GThreadPool *pool =
        g_thread_pool_new(export_process, NULL, (gint)g_get_num_processors(), true, NULL);
    for (guint i = 0; i < profile->processes->len; i++) {
        tasks[i] = (struct task){profile, query, profile->processes->pdata[i], folder, &progress};
        g_thread_pool_push(pool, &tasks[i], NULL);
    }
    g_thread_pool_free(pool, false, true);
    terminal_progress(NULL, 1);
    bool written = true;
    for (guint i = 0; i < profile->processes->len; i++) {
        if (tasks[i].error)
            g_propagate_error(written ? error : NULL, tasks[i].error);
        written &= !tasks[i].error;
    }
    return written;
}
