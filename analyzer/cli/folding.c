#include "cli/folding.h"

#include "base/numbers.h"
#include "replay/checkpoint.h"
#include "trace/aging.h"
#include "views/terminal.h"

#define SHARED(place) __atomic_load_n(&(place), __ATOMIC_SEQ_CST)
#define SHARE(place, value) __atomic_store_n(&(place), value, __ATOMIC_SEQ_CST)

/* How the slabs are shared out. */
struct budget {
    uint64_t log_end;
    uint64_t half_bytes; /* half of the room; the members below count slabs */
    uint64_t used, log;
    uint64_t room;     /* the most that the log may have */
    uint64_t reserve;  /* for the next base, which is written before the present one is freed */
    bool is_stretched; /* the size leaves the log too little, and so may be exceeded */
};

static struct budget make_budget(const struct rewriter *rewriter) {
    enum { LEAST_ROOM = 3 };
    const struct trace_keep *keep = rewriter->keep;
    struct trace_fold fold = rewriter_fold(rewriter);
    uint64_t capacity = slab_capacity(keep), wanted = slabs_wanted(keep);
    uint64_t base = (fold.base_size + capacity - 1) / capacity;
    struct budget budget = {.used = slabs_used(keep), .reserve = base + base / 4 + wanted / 8 + 1};
    budget.log_end = SHARED(rewriter->header->end);
    budget.log = (budget.log_end + capacity - 1) / capacity - fold.log_start / capacity;
    /* Slabs beyond the map are not counted as used. */
    budget.used = MAX(budget.used, budget.log + base);
    uint64_t fixed = budget.used - budget.log + budget.reserve;
    uint64_t least = MAX(LEAST_ROOM, wanted / 16);
    budget.is_stretched = fixed + least > wanted;
    /* Once the size is lost, the log grows with the base, so that folds stay worth their cost. */
    budget.room = budget.is_stretched ? MAX(least, fixed > wanted ? base : 0) : wanted - fixed;
    budget.half_bytes = budget.room * capacity / 2;
    return budget;
}

static void note_excess(struct folding *folding, uint64_t slabs) {
    struct trace_keep *keep = folding->rewriter->keep;
    SHARE(keep->needed_size, MAX(keep->needed_size, slab_offset(keep, slabs + slabs / 4)));
    if (!folding->has_complained)
        terminal_complain(
            "%s outgrows --keep %s, since what cannot be folded away does not fit: live blocks, "
            "stacks, code, threads' buffers or a snapshot. Recording goes on, and loses nothing.",
            folding->rewriter->path, format_bytes(keep->size).text);
    folding->has_complained = true;
}

/* The start of the log that a fold is to replace. */
struct cut {
    uint64_t goal;   /* the offset that it is to reach */
    uint64_t young;  /* a snapshot stays until this many bytes have been logged after it */
    uint64_t latest; /* no event in it may be later than this stamp */
    uint64_t end;    /* the offset after it */
    uint64_t stamp;  /* of its latest event */
    GArray *catalog; /* of struct segment: those of the present base, and then its own */
};

/* Returns the offset after the last chunk of the snapshot that `first` begins. */
static uint64_t snapshot_end(const struct slabs *slabs, const struct segment *first, uint64_t at) {
    uint64_t end = at;
    for (struct segment each; at < slabs->log_end && rewriter_read_head(slabs, &at, &each);)
        end = each.chunk.stream == first->chunk.stream ? at : end;
    return end;
}

/* Takes chunks up to the goal, or fewer if they have many events. A snapshot goes as a whole.
 * Returns false at damage. */
static bool choose_cut(struct cut *cut, const struct slabs *slabs) {
    enum { LEAST_WORK = 16 << 20, WORK_PER_BYTE_OF_BASE = 8 };
    uint64_t work = 0, most_work = LEAST_WORK, capacity = slab_capacity(&slabs->keep);
    struct segment segment;
    g_array_set_size(cut->catalog, 0);
    for (uint64_t at = BASE_START; at < BASE_START + slabs->fold.base_size;) {
        if (!rewriter_read_head(slabs, &at, &segment))
            return false;
        most_work += (uint64_t)WORK_PER_BYTE_OF_BASE * segment.chunk.size;
        if (segment.chunk.kind == CHUNK_CATALOG)
            g_array_append_val(cut->catalog, segment);
    }
    uint64_t least = (slabs->fold.log_start / capacity + 1) * capacity, snapshot = 0;
    for (uint64_t at = cut->end = slabs->fold.log_start;
         at < slabs->log_end && (at < MAX(least, snapshot) || (at < cut->goal && work < most_work));
         cut->end = at) {
        if (!rewriter_read_head(slabs, &at, &segment))
            return false;
        if (segment.chunk.kind == CHUNK_CATALOG) {
            g_array_append_val(cut->catalog, segment);
        } else if (segment.chunk.kind == CHUNK_EVENTS) {
            if (segment.chunk.last_stamp > cut->latest)
                break;
            cut->stamp = MAX(cut->stamp, segment.chunk.last_stamp);
            work += segment.chunk.size;
        } else if (segment.chunk.sequence == 0) {
            snapshot = snapshot_end(slabs, &segment, at);
            if (slabs->log_end - snapshot < cut->young)
                break;
        }
    }
    return true;
}

/* Returns the checkpoint for the cut, or NULL after an error. The replay may have to stop early,
 * and the cut then shrinks. */
static GBytes *play_cut(struct trace *trace, struct cut *cut, GError **error) {
    struct catalog catalog;
    catalog_init(&catalog, trace);
    cut->latest = cut->stamp;
    g_autoptr(GBytes) checkpoint = replay_fold(trace, &catalog, &cut->latest, error);
    catalog_deinit(&catalog);
    if (!checkpoint)
        return NULL;
    if (!trace->damaged_parts && (cut->latest >= cut->stamp || choose_cut(cut, trace->slabs)))
        return g_steal_pointer(&checkpoint);
    g_set_error(error, ALLOCTRACE_ERROR, 0, "it is damaged.");
    return NULL;
}

static void add_checkpoint(GByteArray *base, GBytes *checkpoint) {
    enum { PIECE = 4 << 20 };
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(checkpoint, &size);
    for (size_t done = 0; done < size; done += PIECE)
        base_add(base, (struct trace_chunk){.kind = CHUNK_CHECKPOINT, .sequence = done / PIECE},
                 bytes + done, MIN(PIECE, size - done));
}

static bool replace_cut(struct folding *folding, struct trace *trace, struct cut *cut,
                        GError **error) {
    struct trace_keep *keep = folding->rewriter->keep;
    g_autoptr(GBytes) checkpoint = play_cut(trace, cut, error);
    if (!checkpoint || cut->end == trace->slabs->fold.log_start)
        return checkpoint != NULL;
    if (g_bytes_get_size(checkpoint) > G_MAXINT)
        return FAIL(error, "it has too many live blocks, which --sample-bytes would thin out.");
    g_autoptr(GByteArray) base = g_byte_array_new();
    if (!aging_add_catalog(base, trace, cut->catalog))
        return FAIL(error, "its catalog is damaged.");
    add_checkpoint(base, checkpoint);
    bool was_within = slabs_used(keep) <= slabs_wanted(keep);
    uint64_t extent;
    if (!rewriter_replace(folding->rewriter, base, cut->end, &extent, error))
        return false;
    if (was_within && extent > slabs_wanted(keep))
        note_excess(folding, extent);
    return true;
}

/* Folds until half of the log's room is free, or less if that would take long. Nothing is carried
 * over from one fold to the next, so the steward's memory does not grow with time. */
static enum folding_outcome fold(struct folding *folding, const struct budget *budget,
                                 GError **error) {
    const struct rewriter *rewriter = folding->rewriter;
    struct trace *trace = trace_open_as_steward(rewriter->fd, rewriter->path, error);
    if (!trace)
        return FOLDING_FAILED;
    uint64_t half = budget->half_bytes;
    uint64_t start = trace->slabs->fold.log_start;
    g_autoptr(GArray) catalog = g_array_new(false, false, sizeof(struct segment));
    struct cut cut = {budget->log_end - MIN(half, budget->log_end), half / 2, UINT64_MAX,
                      .catalog = catalog};
    bool is_fine = (choose_cut(&cut, trace->slabs) || FAIL(error, "it is damaged.")) &&
                   (cut.end == start || replace_cut(folding, trace, &cut, error));
    trace_close(trace);
    return !is_fine ? FOLDING_FAILED : cut.end == start ? FOLDING_IDLE : FOLDING_BUSY;
}

/* A thread may be preempted between taking an event's stamp and writing the event. So where there
 * are several, events are folded only after a while, even if the program must wait for that. */
static bool is_ripe(struct folding *folding, const struct budget *budget) {
    enum { RIPE_US = 150 * 1000 };
    int64_t now = g_get_monotonic_time();
    if (now - folding->seen_us >= RIPE_US) {
        folding->ripe_end = folding->seen_end;
        folding->seen_end = budget->log_end;
        folding->seen_us = now;
    }
    return SHARED(folding->rewriter->header->last_id[ID_THREAD]) <= 1 ||
           folding->ripe_end + budget->half_bytes >= budget->log_end;
}

enum folding_outcome folding_step(struct folding *folding, GError **error) {
    struct trace_keep *keep = folding->rewriter->keep;
    struct budget budget = make_budget(folding->rewriter);
    uint64_t allowance = MAX(budget.used - budget.log + budget.room, folding->least_allowance);
    SHARE(keep->allowance, allowance);
    if ((budget.is_stretched || folding->least_allowance) &&
        slabs_extent(keep) > slabs_wanted(keep))
        note_excess(folding, allowance + budget.reserve);
    if (!is_ripe(folding, &budget))
        return FOLDING_IDLE;
    bool is_full = budget.used >= allowance;
    if (!is_full && (budget.log * 4 < budget.room * 3 || budget.log_end == folding->barren_end))
        return FOLDING_IDLE;
    enum folding_outcome outcome = fold(folding, &budget, error);
    if (outcome == FOLDING_BUSY)
        folding->least_allowance = 0;
    else if (is_full)
        folding->least_allowance = budget.used + 1 + budget.room / 8;
    folding->barren_end = outcome == FOLDING_IDLE ? budget.log_end : 0;
    return outcome;
}
