#include "loading/head_start.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/resources.h"
#include "loading/cache.h"
#include "replay/follower.h"
#include "symbols/prepared.h"
#include "trace/family.h"

enum {
    NAP_US = 30 * 1000,
    MOST_FOLLOWERS = 16,
    NICENESS = 5, /* a program that wants all cores comes first */
};

struct followed {
    struct trace_header header;
    struct follower *follower; /* NULL if it could not be opened, or has been finished */
    uint32_t next_site;
    bool is_done; /* the program has ended, or there is nothing to gain from following it */
};

struct head_start {
    char *pattern;
    uint64_t run, most_bytes;
    const struct query *query;
    struct prepared *prepared; /* NULL if no site is looked up */
    struct followed all[MOST_FOLLOWERS];
    unsigned count;
    GThread *thread;
    GMutex lock;
    GCond stopped;
    gint is_stopped;
};

/* How much this process may hold while the program runs. */
static uint64_t spare_bytes(void) {
    enum { MOST = 1 << 30, SHARE = 16 };
    uint64_t share = resources_memory_bytes() / SHARE;
    return MIN(MOST, share);
}

static bool may_go_on(struct head_start *head_start) {
    return !g_atomic_int_get(&head_start->is_stopped) &&
           resources_resident_bytes() < head_start->most_bytes;
}

static struct followed *find(struct head_start *head_start, const struct trace_header *header) {
    for (unsigned i = 0; i < head_start->count; i++) {
        const struct trace_header *known = &head_start->all[i].header;
        if (known->pid == header->pid && known->start_unix_ns == header->start_unix_ns &&
            known->run == header->run && family_shares_pids(known, header))
            return &head_start->all[i];
    }
    return NULL;
}

/* A process that has ended by the time that it is seen is mostly too short to be worth a follower.
 * A trace with a spool is left alone, since opening it during an exec would collect the spool. */
static void find_traces(struct head_start *head_start) {
    g_autoptr(GPtrArray) paths = family_by_pattern(head_start->pattern, head_start->run);
    for (guint i = 0; i < paths->len && head_start->count < MOST_FOLLOWERS; i++) {
        struct trace_header header;
        if (trace_peek_header(paths->pdata[i], &header) && header.ending == TRACE_RUNNING &&
            !header.spool[0] && header.version != TRACE_VERSION_KEPT && !find(head_start, &header))
            head_start->all[head_start->count++] =
                (struct followed){header, follower_open_ahead(paths->pdata[i], head_start->query)};
    }
}

/* Works in short steps, so that the end of the program never has to wait long for this thread. */
static void follow(struct head_start *head_start, struct followed *followed) {
    enum { SITES_PER_CHECK = 64 };
    if (!followed->follower || followed->is_done)
        return;
    uint64_t safe = follower_read(followed->follower);
    const struct catalog *catalog = follower_status(followed->follower).catalog;
    for (; head_start->prepared && followed->next_site < catalog->sites->len;
         followed->next_site++) {
        if (g_atomic_int_get(&head_start->is_stopped) ||
            (followed->next_site % SITES_PER_CHECK == 0 && !may_go_on(head_start)))
            return;
        prepared_add(head_start->prepared, catalog, followed->next_site);
    }
    while (may_go_on(head_start) && follower_step_ahead(followed->follower, safe))
        continue;
    followed->is_done = safe == UINT64_MAX ||
                        (!head_start->prepared && follower_status(followed->follower).has_given_up);
}

static bool nap(struct head_start *head_start) {
    g_mutex_lock(&head_start->lock);
    if (!g_atomic_int_get(&head_start->is_stopped))
        g_cond_wait_until(&head_start->stopped, &head_start->lock, g_get_monotonic_time() + NAP_US);
    g_mutex_unlock(&head_start->lock);
    return may_go_on(head_start);
}

static gpointer work(gpointer argument) {
    enum { SEARCH_SHARE = 50 }; /* looking for traces takes at most one part in this many */
    struct head_start *head_start = argument;
    id_t thread = (id_t)syscall(SYS_gettid);
    setpriority(PRIO_PROCESS, thread, getpriority(PRIO_PROCESS, thread) + NICENESS);
    for (int64_t next_search = 0; nap(head_start);) {
        int64_t now = g_get_monotonic_time();
        if (now >= next_search && head_start->count < MOST_FOLLOWERS) {
            find_traces(head_start);
            next_search = now + (g_get_monotonic_time() - now) * SEARCH_SHARE;
        }
        for (unsigned i = 0; i < head_start->count && may_go_on(head_start); i++)
            follow(head_start, &head_start->all[i]);
    }
    return NULL;
}

struct head_start *head_start_new(const char *pattern, uint64_t run, const struct query *query,
                                  bool reports) {
    if (g_strcmp0(g_getenv("ALLOCTRACE_FOLLOW"), "0") == 0 || !resources_have_spare_core() ||
        !(reports || cache_is_on()))
        return NULL;
    struct head_start *head_start = g_new(struct head_start, 1);
    *head_start = (struct head_start){g_strdup(pattern), run, spare_bytes(), query,
                                      reports ? prepared_new(query->places.debug_dirs) : NULL};
    g_mutex_init(&head_start->lock);
    g_cond_init(&head_start->stopped);
    /* The thread leaves all signals to the caller, but for the demangler's time limit. */
    sigset_t all, mask;
    sigfillset(&all);
    sigdelset(&all, SIGVTALRM);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    head_start->thread = g_thread_try_new("following", work, head_start, NULL);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return head_start;
}

void head_start_stop(struct head_start *head_start) {
    g_mutex_lock(&head_start->lock);
    g_atomic_int_set(&head_start->is_stopped, true);
    g_cond_signal(&head_start->stopped);
    g_mutex_unlock(&head_start->lock);
    if (head_start->thread)
        g_thread_join(head_start->thread);
}

void head_start_free(struct head_start *head_start) {
    for (unsigned i = 0; i < head_start->count; i++)
        g_clear_pointer(&head_start->all[i].follower, follower_free);
    g_clear_pointer(&head_start->prepared, prepared_free);
    g_mutex_clear(&head_start->lock);
    g_cond_clear(&head_start->stopped);
    g_free(head_start->pattern);
    g_free(head_start);
}

struct prepared *head_start_prepared(struct head_start *head_start) {
    return head_start->prepared;
}

bool head_start_finish(struct head_start *head_start, struct replayed_trace *replayed,
                       progress_function *progress) {
    struct followed *followed = find(head_start, &replayed->trace->header);
    if (!followed || !followed->follower)
        return false;
    uint64_t events = follower_status(followed->follower).events;
    bool is_exact = follower_finish(g_steal_pointer(&followed->follower), replayed->trace,
                                    &replayed->catalog, progress, &replayed->result);
    if (g_strcmp0(g_getenv("ALLOCTRACE_FOLLOW"), "verbose") == 0)
        g_printerr("alloctrace: %s: %" G_GUINT64_FORMAT " events were played ahead, and %s.\n",
                   replayed->trace->path, events, is_exact ? "kept" : "dropped");
    return is_exact;
}

static bool is_near_end(const struct followed *followed, const struct trace *trace) {
    static const double most_seconds = 0.3;
    if (!followed || !followed->follower)
        return false;
    struct follower_status status = follower_status(followed->follower);
    uint64_t last = status.latest_stamp;
    for (guint i = 0; i < trace->event_segments->len; i++)
        last = MAX(last, g_array_index(trace->event_segments, struct segment, i).chunk.last_stamp);
    double behind =
        catalog_seconds_at(status.catalog, last) - catalog_seconds_at(status.catalog, status.stamp);
    return status.events && behind < most_seconds;
}

static void store(struct head_start *head_start, struct trace *trace) {
    struct replayed_trace replayed = {trace};
    g_autofree char *entry = is_near_end(find(head_start, &trace->header), trace)
                                 ? cache_entry_for(&replayed, head_start->query)
                                 : NULL;
    if (!entry)
        return;
    catalog_init(&replayed.catalog, trace);
    if (head_start_finish(head_start, &replayed, NULL)) {
        cache_write(entry, &replayed);
        replay_result_deinit(&replayed.result);
    }
    catalog_deinit(&replayed.catalog);
}

void head_start_store(struct head_start *head_start, const GPtrArray *paths) {
    for (guint i = 0; i < paths->len; i++) {
        struct trace_header header;
        struct trace *trace =
            trace_peek_header(paths->pdata[i], &header) && find(head_start, &header)
                ? trace_open(paths->pdata[i], NULL)
                : NULL;
        if (trace) {
            store(head_start, trace);
            trace_close(trace);
        }
    }
}
