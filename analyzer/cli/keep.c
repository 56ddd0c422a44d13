#include "cli/keep.h"

#include <signal.h>

#include "cli/folding.h"
#include "cli/preload.h"
#include "trace/family.h"
#include "views/terminal.h"

enum { PULSE_US = 20 * 1000, SHORTEST_NAP_US = 1000 };

struct steward {
    char *pattern; /* or NULL, and then the next two are set */
    char *path;
    struct trace_header header;
    uint64_t run;
    GMutex lock;         /* for the next two; only the folding thread removes a folding */
    GPtrArray *foldings; /* of the traces that are being written */
    GHashTable *failed;  /* the paths of those that cannot be folded */
    gint is_over;
    GThread *watching, *folding;
};

static uint64_t size_of_setting(enum setting_id id) {
    return preload_get(id) ? trace_parse_size(preload_get(id)) : 0;
}

bool keep_is_wanted(void) { return size_of_setting(SETTING_KEEP) != 0; }

bool keep_check(GError **error) {
    return !keep_is_wanted() || !size_of_setting(SETTING_MAX_SIZE) ||
           FAIL(error, "--keep and --max-size exclude each other: at the size, --keep folds old "
                       "events and goes on, and --max-size stops. Give only one.");
}

static void folding_free(gpointer folding) {
    rewriter_free(((struct folding *)folding)->rewriter);
    g_free(folding);
}

/* A trace that this steward has already is refused by its own lock. */
static void find_traces(struct steward *steward) {
    g_autoptr(GPtrArray) paths = steward->pattern
                                     ? family_by_pattern(steward->pattern, steward->run)
                                     : family_descendants(steward->path, &steward->header);
    if (steward->path)
        g_ptr_array_add(paths, g_strdup(steward->path));
    for (guint i = 0; i < paths->len; i++) {
        G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&steward->lock);
        struct folding folding = {g_hash_table_contains(steward->failed, paths->pdata[i])
                                      ? NULL
                                      : rewriter_open(paths->pdata[i])};
        if (folding.rewriter)
            g_ptr_array_add(steward->foldings, g_memdup2(&folding, sizeof folding));
    }
}

/* Shows the programs that the steward is alive, also during a long fold, and looks for new traces.
 * Looking takes no more than a small share of the time, however many files there are. */
static gpointer watch(gpointer argument) {
    enum { SHARE = 10, LONGEST_WAIT_US = 200 * 1000 };
    struct steward *steward = argument;
    int64_t start = g_get_monotonic_time(), next_search = start;
    for (; !g_atomic_int_get(&steward->is_over); g_usleep(PULSE_US)) {
        int64_t now = g_get_monotonic_time();
        if (now >= next_search) {
            find_traces(steward);
            next_search = now + MAX(MIN(now - start, LONGEST_WAIT_US),
                                    (g_get_monotonic_time() - now) * SHARE);
        }
        G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&steward->lock);
        for (guint i = 0; i < steward->foldings->len; i++) {
            const struct folding *folding = steward->foldings->pdata[i];
            __atomic_add_fetch(&folding->rewriter->keep->pulse, 1, __ATOMIC_SEQ_CST);
        }
    }
    return NULL;
}

static struct folding *folding_at(struct steward *steward, guint index) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&steward->lock);
    return index < steward->foldings->len ? steward->foldings->pdata[index] : NULL;
}

/* Gives each trace a turn. Returns whether any was folded. A trace has no writer for a moment
 * during an exec. It is then let go, and found again. */
static bool fold_each(struct steward *steward) {
    bool is_busy = false;
    struct folding *folding;
    for (guint i = 0; (folding = folding_at(steward, i)); i++) {
        g_autoptr(GError) error = NULL;
        if (trace_is_being_written(folding->rewriter->fd)) {
            is_busy |= folding_step(folding, &error) == FOLDING_BUSY;
            if (!error)
                continue;
            terminal_complain("cannot fold %s: %s Recording goes on, and the trace grows.",
                              folding->rewriter->path, error->message);
        }
        G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&steward->lock);
        if (error)
            g_hash_table_add(steward->failed, g_strdup(folding->rewriter->path));
        g_ptr_array_remove_index(steward->foldings, i--);
    }
    return is_busy;
}

static gpointer fold_until_over(gpointer argument) {
    struct steward *steward = argument;
    for (gulong nap = 0; !g_atomic_int_get(&steward->is_over); g_usleep(nap))
        nap = fold_each(steward) ? 0 : MIN(nap + SHORTEST_NAP_US, PULSE_US);
    return NULL;
}

static struct steward *start(struct steward *steward) {
    g_mutex_init(&steward->lock);
    steward->foldings = g_ptr_array_new_with_free_func(folding_free);
    steward->failed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    /* The threads start with all signals blocked, and so leave them to the caller. */
    sigset_t all, mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    steward->watching = g_thread_new("watching", watch, steward);
    steward->folding = g_thread_new("folding", fold_until_over, steward);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return steward;
}

struct steward *steward_start(const char *pattern, uint64_t run) {
    struct steward steward = {g_strdup(pattern), .run = run};
    return start(g_memdup2(&steward, sizeof steward));
}

struct steward *steward_start_beside(const char *path, GError **error) {
    struct steward steward = {0};
    if (!trace_peek_header(path, &steward.header) || steward.header.version != TRACE_VERSION_KEPT) {
        g_set_error(error, ALLOCTRACE_ERROR, 0,
                    "%s was begun without --keep, and cannot be folded. Leave --keep out, or "
                    "restart the program and give it from the start.",
                    path);
        return NULL;
    }
    steward.path = g_strdup(path);
    return start(g_memdup2(&steward, sizeof steward));
}

bool steward_has_work(struct steward *steward) {
    find_traces(steward);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&steward->lock);
    for (guint i = 0; i < steward->foldings->len; i++)
        if (trace_is_being_written(((struct folding *)steward->foldings->pdata[i])->rewriter->fd))
            return true;
    return false;
}

/* It goes on a little after the last trace was seen, since that may be in an exec. */
void steward_wait(struct steward *steward) {
    enum { GRACE_NAPS = 25 };
    for (int naps = 0; naps < GRACE_NAPS || steward_has_work(steward); g_usleep(PULSE_US))
        naps = folding_at(steward, 0) ? 0 : naps + 1;
}

void steward_stop(struct steward *steward) {
    g_atomic_int_set(&steward->is_over, true);
    g_thread_join(steward->watching);
    g_thread_join(steward->folding);
    g_ptr_array_unref(steward->foldings);
    g_hash_table_unref(steward->failed);
    g_mutex_clear(&steward->lock);
    g_free(steward->pattern);
    g_free(steward->path);
    g_free(steward);
}
