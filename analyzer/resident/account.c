#include "resident/account.h"

#include "base/numbers.h"
#include "profile/gaps.h"
#include "resident/fit.h"
#include "resident/kinds.h"
#include "resident/readings.h"
#include "resident/survey.h"

enum { ALL_PARTS = (1 << MEMORY_PARTS) - 1 };

static void account_deinit(gpointer pointer) {
    struct account *account = pointer;
    g_free(account->by_cell);
    g_ptr_array_unref(account->notes);
}

void accounts_init(struct accounts *accounts) {
    *accounts = (struct accounts){.processes = g_array_new(false, false, sizeof(struct account))};
    g_array_set_clear_func(accounts->processes, account_deinit);
}

void accounts_deinit(struct accounts *accounts) { g_array_unref(accounts->processes); }

/* ---- What a trace cannot tell ---- */

/* Returns why some of the process's blocks are not in its trace, or NULL. */
static const char *why_blocks_are_missing(const struct inspection *inspection) {
    const struct trace *trace = inspection->trace;
    const GArray *heaps = inspection->catalog->heaps;
    if (trace->header.sample_bytes)
        return "only a sample of them was recorded";
    if (trace->header.modes & MODE_WAS_PAUSED)
        return "tracing was paused";
    if (trace->header.modes & MODE_LATE)
        return "alloctrace attached to it as it ran";
    if (trace->header.modes & (MODE_BLIND | MODE_CPU_ONLY))
        return "malloc was not traced";
    if (trace->header.stop_errno || trace->damaged_parts || trace->missing_bytes)
        return "the trace is partial";
    for (guint i = 0; i < heaps->len; i++) {
        struct heap heap = g_array_index(heaps, struct heap, i);
        if (heap.name && !(heap.flags & (HEAP_FREES_KNOWN | HEAP_ON_REQUEST)))
            return "a garbage collector frees them unseen";
    }
    return NULL;
}

/* True if the process may still have blocks that its parent allocated. */
static bool may_inherit(const struct inspection *inspection, uint64_t stamp) {
    return inspection->trace->header.parent_pid && !image_at(inspection->catalog, stamp);
}

static void forget_part(struct account *account, enum memory_part part) {
    account->parts[MEMORY_REMAINDER] += account->parts[part];
    account->parts[part] = 0;
    account->known_parts &= ~(1U << part);
}

static double estimate_live(const struct inspection *inspection) {
    double bytes = 0;
    for (uint32_t i = 0; i < inspection->census->count; i++) {
        const struct live_block *block = &inspection->census->blocks[i];
        if (g_array_index(inspection->result->cells, struct cell, block->cell).key.heap !=
            HEAP_MMAP)
            bytes += (double)block->size * block->weight;
    }
    return bytes;
}

/* What lies between the known blocks may be other blocks, so none of it is known to be free. */
static void admit_missing_blocks(struct account *account, const struct inspection *inspection,
                                 const char *reason) {
    forget_part(account, MEMORY_FREE);
    if (!account->is_measured)
        forget_part(account, MEMORY_JULIA);
    memset(account->free, 0, sizeof account->free);
    for (guint i = 0; i < inspection->result->cells->len; i++)
        account->by_cell[i].pinned = 0;
    ACCOUNT_NOTE(
        account,
        "Free memory cannot be told from blocks that the trace lacks, since %s. Both are in the "
        "remainder, and what pins free memory is not known.",
        reason);
    if (!inspection->trace->header.sample_bytes)
        return;
    forget_part(account, MEMORY_LIVE);
    forget_part(account, MEMORY_ROUNDING);
    ACCOUNT_NOTE(account, "By the sample, %s had about %s in live blocks.",
                 process_title(account->process), format_size(estimate_live(inspection)).text);
}

/* ---- With a snapshot ---- */

static void measure(struct account *account, const struct snapshot *snapshot) {
    uint64_t swapped = 0;
    for (enum memory_part part = 0; part < MEMORY_PARTS; part++)
        account->bytes += account->parts[part];
    for (guint i = 0; i < snapshot->mappings->len; i++)
        swapped += g_array_index(snapshot->mappings, struct snapshot_mapping, i).swapped_bytes;
    if (swapped)
        ACCOUNT_NOTE(account,
                     "%s had %s in swap, which is not resident. Blocks there count as untouched.",
                     process_title(account->process), format_bytes(swapped).text);
}

/* A snapshot is used however long before the moment that was asked for it was taken. */
static void compare_with_reading(struct account *account, const struct inspection *inspection,
                                 const struct memory_usage *reading) {
    if (!reading || inspection->snapshot->at_exit || reading->stamp <= inspection->snapshot->stamp)
        return;
    uint64_t later = reading_bytes(reading);
    if (MAX(later, account->bytes) - MIN(later, account->bytes) >
        MAX(NOTABLE_AMOUNT, account->bytes / 10))
        ACCOUNT_NOTE(
            account, "These figures are from the snapshot at %s. At %s, %s had %s resident.",
            format_time(account->seconds * 1e9).text,
            format_time(catalog_seconds_at(inspection->catalog, reading->stamp) * 1e9).text,
            process_title(account->process), format_bytes(later).text);
}

/* ---- Without one ---- */

static void note_estimate(struct account *account, const struct inspection *inspection,
                          bool has_snapshots) {
    ACCOUNT_NOTE(
        account,
        "%s, so the parts are estimates from the blocks' addresses and the kernel's totals. "
        "Stacks, mappings and untouched blocks are not known.%s",
        inspection->snapshot ? "The snapshot could not tell which pages were resident"
        : has_snapshots      ? "There is no snapshot before that moment"
                             : "There is no snapshot",
        inspection->snapshot ? ""
        : inspection->query->filter.has_to
            ? " To measure them, record with --snapshot, and run alloctrace snapshot TRACE at the "
              "moment."
            : " To measure them, record with --snapshot.");
}

/* ---- One process ---- */

static void find_peak(struct account *account, const struct catalog *catalog,
                      const GPtrArray *snapshots) {
    const struct memory_usage *peak = reading_of_peak(catalog);
    const struct snapshot *first = snapshots->len ? snapshots->pdata[0] : NULL;
    if (!peak || (first && first->stamp <= peak->stamp))
        return;
    account->peak_bytes = reading_bytes(peak);
    account->peak_seconds = catalog_seconds_at(catalog, peak->stamp);
}

void accounts_inspect(void *accounts, const struct inspection *inspection) {
    const struct catalog *catalog = inspection->catalog;
    const struct filters *filter = &inspection->query->filter;
    const struct snapshot *snapshot = inspection->snapshot;
    guint cells = inspection->result->cells->len;
    uint64_t asked = filter->has_to ? catalog_stamp_at(catalog, filter->to) : UINT64_MAX;
    uint64_t stamp = MIN(inspection->census->stamp, asked);
    const char *missing = why_blocks_are_missing(inspection);
    struct account account = {.is_measured = snapshot && snapshot->knows_pages,
                              .knows_pins = !missing,
                              .known_parts = ALL_PARTS,
                              .process = inspection->process,
                              .by_cell = g_new0(struct block_figures, cells + 1),
                              .notes = g_ptr_array_new()};
    const struct memory_usage *reading =
        reading_at(inspection->trace, catalog, account.is_measured ? asked : stamp);
    account.is_known = account.is_measured || reading;
    account.seconds = catalog_seconds_at(catalog, stamp);
    /* A snapshot's time is rounded up, so that --to with it includes the snapshot. */
    account.seconds = snapshot ? (floor(account.seconds * 1000) + 1) / 1000
                               : MIN(account.seconds, inspection->process->seconds);
    g_autoptr(GPtrArray) snapshots = snapshots_read(inspection->trace, NULL);
    find_peak(&account, catalog, snapshots);

    g_autoptr(GArray) pages =
        account.is_measured
            ? kinds_of_pages(snapshot, catalog, !missing && !may_inherit(inspection, stamp))
            : NULL;
    struct sweep sweep;
    survey_run(&sweep, account.by_cell, inspection, pages, stamp);
    memcpy(account.parts, sweep.parts, sizeof account.parts);
    memcpy(account.free, sweep.free, sizeof account.free);
    if (account.is_measured) {
        measure(&account, snapshot);
        compare_with_reading(&account, inspection, reading);
    } else if (reading) {
        note_estimate(&account, inspection, snapshots->len);
        account_fit(&account, &sweep, reading, cells);
    } else {
        memset(account.parts, 0, sizeof account.parts);
        account.known_parts = 0;
        ACCOUNT_NOTE(&account,
                     "The trace of %s has no reading of resident memory, which takes /proc.",
                     process_title(account.process));
    }
    if (missing)
        admit_missing_blocks(&account, inspection, missing);
    struct memory_usage first = CATALOG_GET(catalog->memory, struct memory_usage, 0);
    if (may_inherit(inspection, stamp) && first.anonymous > first.tracer + NOTABLE_AMOUNT)
        ACCOUNT_NOTE(&account,
                     "A forked process has its parent's blocks too, which its own trace lacks. "
                     "They are in the remainder, or in free memory where they lie among its own.");
    g_array_append_val(((struct accounts *)accounts)->processes, account);
}

/* ---- All processes ---- */

static int compare_accounts(gconstpointer left, gconstpointer right) {
    const struct account *a = left, *b = right;
    return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

static void add_to_sum(struct account *sum, const struct account *account) {
    sum->is_known |= account->is_known;
    sum->is_measured &= account->is_measured;
    sum->knows_pins &= account->knows_pins;
    sum->known_parts |= account->known_parts;
    sum->bytes += account->bytes;
    for (enum memory_part part = 0; part < MEMORY_PARTS; part++)
        sum->parts[part] += account->parts[part];
    for (enum keeper keeper = 0; keeper < KEEPER_COUNT; keeper++) {
        sum->free[keeper].pinned += account->free[keeper].pinned;
        sum->free[keeper].whole_pages += account->free[keeper].whole_pages;
        sum->free[keeper].loose_in_brk += account->free[keeper].loose_in_brk;
        sum->free[keeper].loose += account->free[keeper].loose;
    }
}

void accounts_finish(struct accounts *accounts, struct profile *profile) {
    GArray *all = accounts->processes;
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < profile->processes->len; i++)
        g_hash_table_add(kept, profile->processes->pdata[i]);
    for (guint i = all->len; i-- > 0;)
        if (!g_hash_table_contains(kept, g_array_index(all, struct account, i).process))
            g_array_remove_index_fast(all, i);
    g_array_sort(all, compare_accounts);
    accounts->sum = (struct account){.is_measured = true, .knows_pins = true};
    for (guint i = 0; i < all->len; i++) {
        const struct account *account = &g_array_index(all, struct account, i);
        add_to_sum(&accounts->sum, account);
        for (guint note = 0; note < account->notes->len; note++)
            profile_note(profile, "%s", (const char *)account->notes->pdata[note]);
    }
    if (all->len > 1)
        profile_note(profile, "This is a sum over processes, each at its own moment. A page that "
                              "several of them share counts once for each.");
}
