#include "live/tail.h"

#include <sys/stat.h>

#include "profile/gaps.h"
#include "trace/family.h"

/* How far the horizon stays behind the clock, so that a busy program's events are safe by then. */
#define LAG_SECONDS (2e-3 * FOLLOWER_MARGIN_MS)

struct member_trace {
    char *path;
    struct follower *follower;
    double start;              /* when its process began */
    uint64_t safe;             /* the stamp that follower_read gave */
    double last;               /* the latest moment that its trace tells of */
    struct memory_usage asked; /* what the kernel last said */
    GHashTable *number;        /* by struct cell_key: 1 + the number that profiles give the cell */
};

static void member_free(gpointer pointer) {
    struct member_trace *member = pointer;
    follower_free(member->follower);
    g_hash_table_unref(member->number);
    g_free(member->path);
    g_free(member);
}

static bool add_trace(struct tail *tail, const char *path, GError **error) {
    g_autofree char *full = g_canonicalize_filename(path, NULL);
    for (guint i = 0; i < tail->members->len; i++)
        if (strcmp(((struct member_trace *)tail->members->pdata[i])->path, full) == 0)
            return true;
    struct follower *follower = follower_open(path, tail->query, error);
    if (!follower)
        return false;
    uint64_t start = follower_status(follower).trace->header.start_unix_ns;
    if (!tail->members->len)
        tail->start_unix_ns = start;
    struct member_trace member = {
        g_steal_pointer(&full), follower, (double)(int64_t)(start - tail->start_unix_ns) * 1e-9,
        .number = g_hash_table_new_full(cell_key_hash, cell_keys_equal, g_free, NULL)};
    g_ptr_array_add(tail->members, g_memdup2(&member, sizeof member));
    return true;
}

static void find_traces(struct tail *tail) {
    for (char **path = tail->paths; *path; path++) {
        struct trace_header header;
        g_autoptr(GPtrArray) found =
            g_file_test(*path, G_FILE_TEST_IS_DIR) ? family_in_folder(*path)
            : tail->query->filter.children && trace_peek_header(*path, &header)
                ? family_descendants(*path, &header)
                : NULL;
        for (guint i = 0; found && i < found->len; i++) {
            g_autoptr(GError) error = NULL;
            if (add_trace(tail, found->pdata[i], &error))
                g_hash_table_remove(tail->refusals, found->pdata[i]);
            else
                g_hash_table_insert(tail->refusals, g_strdup(found->pdata[i]),
                                    g_strdup(error->message));
        }
    }
}

bool tail_init(struct tail *tail, char *const *paths, const struct query *query, GError **error) {
    *tail = (struct tail){
        g_strdupv((char **)paths), query, g_ptr_array_new_with_free_func(member_free),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free), frame_names_new(query)};
    for (char *const *path = paths; *path; path++)
        if (!g_file_test(*path, G_FILE_TEST_IS_DIR) && !add_trace(tail, *path, error))
            return false;
    tail_read(tail);
    if (tail->members->len)
        return true;
    g_autoptr(GList) causes = g_hash_table_get_values(tail->refusals);
    return causes ? FAIL(error, "%s", (char *)causes->data)
                  : FAIL(error, "%s holds no trace. Name a trace, or its folder.", paths[0]);
}

void tail_deinit(struct tail *tail) {
    g_strfreev(tail->paths);
    g_ptr_array_unref(tail->members);
    g_hash_table_unref(tail->refusals);
    frame_names_free(tail->names);
}

static double seconds_at(const struct member_trace *member, uint64_t stamp) {
    return member->start + catalog_seconds_at(follower_status(member->follower).catalog, stamp);
}

/* `record` notes how a program was killed only a moment after its death. */
static void await_ending(struct trace *trace) {
    enum { MOST_NAPS = 30, NAP_US = 10000 };
    struct trace_header now;
    for (int naps = 0; trace->header.ending == TRACE_RUNNING && naps < MOST_NAPS; naps++) {
        g_usleep(NAP_US);
        if (trace_read_header(trace->fd, trace->path, &now, NULL)) {
            trace->header.ending = now.ending;
            trace->header.status = now.status;
        }
    }
}

/* Returns true if events before the horizon have been seen that are not yet safe to play. */
static bool read_members(struct tail *tail, double horizon) {
    bool must_wait = false;
    tail->is_written = false;
    tail->is_paused = true;
    double last = 0;
    for (guint i = 0; i < tail->members->len; i++) {
        struct member_trace *member = tail->members->pdata[i];
        bool was_running = member->safe && member->safe != UINT64_MAX;
        member->safe = follower_read(member->follower);
        struct follower_status status = follower_status(member->follower);
        if (was_running && member->safe == UINT64_MAX && !status.trace->header.parent_pid)
            await_ending(status.trace);
        const GArray *memory = status.catalog->memory;
        uint64_t measured = CATALOG_GET(memory, struct memory_usage, memory->len - 1).stamp;
        member->last = seconds_at(member, MAX(status.latest_stamp, measured));
        last = MAX(last, member->last);
        if (member->safe == UINT64_MAX)
            continue;
        tail->is_written = true;
        tail->is_paused &= status.trace->header.paused != 0;
        must_wait |=
            member->safe < status.latest_stamp && seconds_at(member, member->safe) < horizon;
    }
    tail->horizon = MAX(tail->seconds, tail->is_written ? horizon : last);
    return must_wait;
}

void tail_read(struct tail *tail) {
    find_traces(tail);
    double now = (double)(int64_t)((uint64_t)g_get_real_time() * 1000 - tail->start_unix_ns) * 1e-9;
    if (read_members(tail, now - LAG_SECONDS)) {
        g_usleep((FOLLOWER_MARGIN_MS + 1) * 1000UL);
        read_members(tail, now - LAG_SECONDS);
    }
    if (tail->is_written)
        return;
    /* The last process may have started another just before it ended. */
    guint known = tail->members->len;
    find_traces(tail);
    if (tail->members->len > known)
        read_members(tail, now - LAG_SECONDS);
}

void tail_read_present(struct tail *tail) {
    g_usleep((gulong)(LAG_SECONDS * G_USEC_PER_SEC));
    tail_read(tail);
}

bool tail_play(struct tail *tail, double seconds, GError **error) {
    bool takes_all = !tail->is_written && seconds >= tail->horizon;
    double reached = seconds = MIN(seconds, tail->horizon);
    for (guint i = 0; i < tail->members->len; i++) {
        struct member_trace *member = tail->members->pdata[i];
        if (!takes_all && seconds < member->start)
            continue;
        const struct catalog *catalog = follower_status(member->follower).catalog;
        uint64_t until =
            takes_all ? UINT64_MAX : catalog_stamp_at(catalog, seconds - member->start);
        if (!follower_play(member->follower, MIN(until, member->safe), error))
            return false;
        uint64_t played = follower_status(member->follower).stamp;
        if (played > until)
            reached = MAX(reached, seconds_at(member, played));
    }
    tail->seconds = MAX(tail->seconds, reached);
    tail->has_ended = takes_all;
    return true;
}

/* The last measurement of memory that is not after the stamp; all zeros if there is none. */
static struct memory_usage usage_at(const GArray *memory, uint64_t stamp) {
    guint low = 0, high = memory->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(memory, struct memory_usage, middle).stamp <= stamp)
            low = middle + 1;
        else
            high = middle;
    }
    return CATALOG_GET(memory, struct memory_usage, low - 1);
}

/* The tracer measures memory only while events come, so the present is asked of the kernel. Returns
 * 0 unless the header's pid means the same process here. */
static uint64_t anonymous_now(const struct trace_header *header) {
    struct stat namespace;
    if (strncmp(header->host, g_get_host_name(), sizeof header->host) != 0 ||
        stat("/proc/self/ns/pid", &namespace) != 0 ||
        namespace.st_ino != header->birth.pid_namespace)
        return 0;
    g_autofree char *path = g_strdup_printf("/proc/%u/status", header->pid), *text = NULL;
    const char *line =
        g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, "\nRssAnon:") : NULL;
    return line ? g_ascii_strtoull(strchr(line, ':') + 1, NULL, 10) << 10 : 0;
}

/* What a process left unfreed is gone with it. But once all have ended, those that lasted until
 * about then keep theirs, as the run's final state: a wrapper ends a moment after its program. */
static bool is_gone(const struct tail *tail, const struct member_trace *member) {
    const double final_seconds = 1;
    return member->safe == UINT64_MAX &&
           tail->seconds > member->last + (tail->has_ended ? final_seconds : 0);
}

void tail_measure(struct tail *tail, double *live, double *resident) {
    *live = *resident = 0;
    for (guint i = 0; i < tail->members->len; i++) {
        struct member_trace *member = tail->members->pdata[i];
        struct follower_status status = follower_status(member->follower);
        if (tail->seconds < member->start || is_gone(tail, member))
            continue;
        uint64_t stamp = catalog_stamp_at(status.catalog, tail->seconds - member->start);
        bool is_present = member->safe != UINT64_MAX && tail->seconds >= tail->horizon;
        uint64_t now = is_present ? anonymous_now(&status.trace->header) : 0;
        if (now)
            member->asked = (struct memory_usage){.stamp = stamp, .anonymous = now};
        struct memory_usage recorded = usage_at(status.catalog->memory, stamp);
        *live += (double)status.live_bytes;
        *resident +=
            (double)(recorded.stamp > member->asked.stamp ? recorded : member->asked).anonymous;
    }
}

void tail_mark(struct tail *tail, bool is_on) {
    for (guint i = 0; i < tail->members->len; i++)
        follower_mark(((struct member_trace *)tail->members->pdata[i])->follower, is_on);
}

uint64_t tail_restarts(const struct tail *tail) {
    uint64_t sum = 0;
    for (guint i = 0; i < tail->members->len; i++)
        sum += follower_status(((struct member_trace *)tail->members->pdata[i])->follower).restarts;
    return sum;
}

pid_t tail_running_pid(const struct tail *tail) {
    for (guint i = 0; i < tail->members->len; i++) {
        const struct member_trace *member = tail->members->pdata[i];
        if (member->safe != UINT64_MAX)
            return (pid_t)follower_status(member->follower).trace->header.pid;
    }
    return 0;
}

static const struct member_trace *member_of(const struct tail *tail,
                                            const struct process *process) {
    for (guint i = 0;; i++) {
        const struct member_trace *member = tail->members->pdata[i];
        if (strcmp(follower_status(member->follower).trace->path, process->trace) == 0)
            return member;
    }
}

/* A follower that starts again may order its cells differently, and a mark gives it second cells
 * with the same keys. So buckets are numbered by their keys, and those with one key are joined.
 * Processes that are gone lose their live blocks here too. */
static void renumber_cells(const struct tail *tail, struct profile *profile) {
    const struct process *process = NULL;
    GHashTable *numbers = NULL;
    bool has_gone = false;
    g_autoptr(GArray) places = g_array_new(false, true, sizeof(guint)); /* 1 + a bucket's index */
    struct bucket *all = (struct bucket *)profile->buckets->data;
    guint remaining = 0;
    for (guint i = 0; i < profile->buckets->len; i++) {
        if (!process || all[i].process != process) {
            process = all[i].process;
            numbers = member_of(tail, process)->number;
            has_gone = is_gone(tail, member_of(tail, process));
            g_array_set_size(g_array_set_size(places, 0),
                             g_hash_table_size(numbers) + process->cells->len);
        }
        const struct cell_key *key = &g_array_index(process->cells, struct cell, all[i].cell).key;
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key));
        if (!number) {
            number = g_hash_table_size(numbers) + 1;
            g_hash_table_insert(numbers, g_memdup2(key, sizeof *key), GUINT_TO_POINTER(number));
        }
        all[i].cell = number - 1;
        if (has_gone)
            counts_excuse_leaks(&all[i].counts);
        guint *place = &g_array_index(places, guint, all[i].cell);
        if (*place) {
            counts_add(&all[*place - 1].counts, &all[i].counts);
        } else {
            all[remaining++] = all[i];
            *place = remaining;
        }
    }
    g_array_set_size(profile->buckets, remaining);
}

struct profile *tail_profile(struct tail *tail, GError **error) {
    g_autoptr(GPtrArray) followers = g_ptr_array_new();
    for (guint i = 0; i < tail->members->len; i++)
        g_ptr_array_add(followers, ((struct member_trace *)tail->members->pdata[i])->follower);
    struct profile *profile =
        profile_of_followers((struct follower **)followers->pdata, followers->len, tail->names,
                             tail->query, (struct load_options){0}, error);
    if (!profile)
        return NULL;
    renumber_cells(tail, profile);
    g_autoptr(GList) causes = g_hash_table_get_values(tail->refusals);
    for (GList *cause = causes; cause; cause = cause->next)
        profile_gap(profile, NULL, GAP_PROCESS, "Not followed: %s", (char *)cause->data);
    return profile;
}

bool tail_parse_interval(const char *text, double *seconds, GError **error) {
    char *end;
    *seconds = g_ascii_strtod(text, &end);
    return (end > text && !*end && *seconds >= 0.1 && *seconds <= 1e6) ||
           FAIL(error, "--interval: '%s' is not a number of seconds from 0.1 to 1000000.", text);
}
