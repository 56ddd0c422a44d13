#include "resident/fit.h"

#include "base/numbers.h"
#include "profile/gaps.h"
#include "resident/readings.h"

static uint64_t pinned_in(const struct account *account) {
    uint64_t bytes = 0;
    for (enum keeper keeper = 0; keeper < KEEPER_COUNT; keeper++)
        bytes += account->free[keeper].pinned;
    return bytes;
}

/* Takes `excess` bytes off the pinned ones. The addresses do not show whose pages were given back,
 * so all sites lose the same share. */
static void lower_pins(struct account *account, guint cells, uint64_t excess) {
    uint64_t before = pinned_in(account);
    if (!before || !excess)
        return;
    double factor = (double)(before - MIN(excess, before)) / (double)before;
    for (enum keeper keeper = 0; keeper < KEEPER_COUNT; keeper++) {
        struct free_figures *figures = &account->free[keeper];
        uint64_t left = estimate_round((double)figures->pinned * factor);
        figures->whole_pages -= MIN(figures->whole_pages, figures->pinned - left);
        figures->pinned = left;
    }
    for (guint i = 0; i < cells; i++)
        account->by_cell[i].pinned = (uint64_t)((double)account->by_cell[i].pinned * factor);
}

static void add_notes(struct account *account, const struct sweep *sweep) {
    uint64_t live = sweep->parts[MEMORY_LIVE], untouched = live - account->parts[MEMORY_LIVE];
    if (untouched > MAX(NOTABLE_AMOUNT, account->parts[MEMORY_TRACER]))
        ACCOUNT_NOTE(
            account,
            "%s had %s in live blocks, which is more than can have been resident. About %s "
            "or more of that was never touched.",
            process_title(account->process), format_bytes(live).text, format_bytes(untouched).text);
    uint64_t vacated = MIN(sweep->vacated, account->parts[MEMORY_REMAINDER]);
    if (account->knows_pins && vacated > MAX(NOTABLE_AMOUNT, account->bytes / 10))
        ACCOUNT_NOTE(account,
                     "Up to %s of the remainder may be free memory too. Blocks once filled those "
                     "pages, and only a snapshot shows whether the allocator gave them back.",
                     format_bytes(vacated).text);
}

void account_fit(struct account *account, const struct sweep *sweep,
                 const struct memory_usage *reading, guint cells) {
    const uint64_t *found = sweep->parts;
    uint64_t trimmable = MIN(sweep->free[KEEPER_GLIBC].whole_pages, found[MEMORY_FREE]);
    /* Those that are surest to be resident take their shares first. */
    const struct {
        enum memory_part part;
        uint64_t bytes;
    } claims[] = {{MEMORY_TRACER, reading->tracer},
                  {MEMORY_LIVE, found[MEMORY_LIVE] - sweep->large},
                  {MEMORY_ROUNDING, found[MEMORY_ROUNDING]},
                  {MEMORY_PYTHON, found[MEMORY_PYTHON]},
                  {MEMORY_JULIA, found[MEMORY_JULIA]},
                  {MEMORY_FREE, account->knows_pins ? found[MEMORY_FREE] - trimmable : 0},
                  {MEMORY_LIVE, sweep->large},
                  {MEMORY_FREE, account->knows_pins ? trimmable : 0},
                  {MEMORY_REMAINDER, UINT64_MAX}};
    memset(account->parts, 0, sizeof account->parts);
    account->bytes = reading_bytes(reading);
    account->parts[MEMORY_FILES] = MIN(reading->file, account->bytes);
    account->known_parts = 1 << MEMORY_FILES;
    uint64_t left = account->bytes - account->parts[MEMORY_FILES];
    for (size_t i = 0; i < G_N_ELEMENTS(claims); i++) {
        uint64_t share = MIN(claims[i].bytes, left);
        account->parts[claims[i].part] += share;
        account->known_parts |= 1U << claims[i].part;
        left -= share;
    }
    lower_pins(account, cells, found[MEMORY_FREE] - account->parts[MEMORY_FREE]);
    add_notes(account, sweep);
}
