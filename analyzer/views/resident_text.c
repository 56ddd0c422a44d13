/* The text of `resident`: the answer, the parts, the sites behind them, and what is uncertain. */
#include "base/numbers.h"
#include "profile/gaps.h"
#include "views/resident.h"
#include "views/row.h"
#include "views/summary.h"
#include "views/text.h"

enum { USUAL_ROWS = 5, MOST_PROCESSES = 8, FIGURES_WIDTH = 36 };

/* One list of sites, ordered by one of their figures. */
struct listing {
    const char *heading, *column;
    size_t member; /* an offset in struct block_figures */
};

static const struct listing pinning = {"Free memory that live blocks pin", "pinned",
                                       offsetof(struct block_figures, pinned)},
                            untouched = {"Live blocks whose pages were never touched", "untouched",
                                         offsetof(struct block_figures, untouched)},
                            touched = {"Live blocks", "resident",
                                       offsetof(struct block_figures, resident)};

static uint64_t figure_of(const struct listing *listing, const struct resident_row *row) {
    return G_STRUCT_MEMBER(uint64_t, &row->figures, listing->member);
}

static int compare_by_figure(gconstpointer a, gconstpointer b, gpointer listing) {
    uint64_t first = figure_of(listing, a), second = figure_of(listing, b);
    return (first < second) - (first > second);
}

static void order_rows(GArray *rows, const struct listing *listing) {
    g_array_sort_with_data(rows, compare_by_figure, (gpointer)listing);
}

static void print_answer(const struct profile *profile, unsigned keys, const struct account *sum,
                         GArray *rows) {
    enum memory_part part = account_greatest_part(sum);
    print(BOLD, "%s%s of %s resident is %s.", sum->is_measured ? "" : "About ",
          format_bytes(sum->parts[part]).text, format_bytes(sum->bytes).text,
          memory_part_words[part].summary);
    newline();
    order_rows(rows, &pinning);
    const struct resident_row *first = rows->len ? (const void *)rows->data : NULL;
    if (first && first->figures.pinned > sum->bytes / 10) {
        g_autofree char *where = row_where(profile, keys, &first->row);
        print(BOLD, "%s is pinned by %s of live blocks from ",
              format_bytes(first->figures.pinned).text,
              format_bytes(first->figures.resident + first->figures.untouched).text);
        print(PLACE, "%s", where);
        newline();
    }
    g_autofree char *remedy = resident_remedy(sum);
    if (remedy) {
        print(PLAIN, "%s", remedy);
        newline();
    }
}

static void print_moment(const struct account *account) {
    print(PLAIN, "%s at %s, %s", process_title(account->process),
          format_time(account->seconds * 1e9).text,
          account->is_measured ? "from a snapshot" : "estimated");
    newline();
}

static void print_processes(const struct accounts *accounts) {
    const GArray *all = accounts->processes;
    for (guint i = 0; i < MIN(all->len, MOST_PROCESSES); i++) {
        const struct account *account = &g_array_index(all, struct account, i);
        print(BOLD, "%10s  ", account->is_known ? format_bytes(account->bytes).text : "not known");
        print_moment(account);
    }
    if (all->len > MOST_PROCESSES) {
        print(DIM, "%10s  and %u smaller ones, which --json lists", "", all->len - MOST_PROCESSES);
        newline();
    }
}

static const char *remark_on(const struct account *sum, enum memory_part part) {
    if (part == MEMORY_FILES && !(sum->known_parts & 1U << MEMORY_CODE))
        return ", code included";
    return part == MEMORY_DATA && sum->parts[MEMORY_JULIA] ? ", Julia's system image included" : "";
}

static void print_parts(const struct account *sum) {
    for (enum memory_part part = 0; part < MEMORY_PARTS; part++) {
        if (!sum->parts[part] && !(part == MEMORY_LIVE && sum->known_parts & 1U << part))
            continue;
        print(part == account_greatest_part(sum) ? BOLD : PLAIN, "%10s  %6s  %s%s",
              format_bytes(sum->parts[part]).text,
              format_share((double)sum->parts[part], (double)sum->bytes).text,
              memory_part_words[part].title, remark_on(sum, part));
        newline();
    }
}

/* Prints the rows that matter beside the resident memory; with --limit, any that are not 0. */
static void print_listing(const struct profile *profile, const struct query *query, unsigned keys,
                          GArray *rows, const struct listing *listing, uint64_t resident) {
    uint64_t least = query->show.limit == LIMIT_UNSET ? MAX(resident / 100, 64 << 10) : 1;
    order_rows(rows, listing);
    size_t count = 0;
    while (count < rows->len &&
           figure_of(listing, &g_array_index(rows, struct resident_row, count)) >= least)
        count++;
    if (!count)
        return;
    newline();
    print(BOLD, "%s", listing->heading);
    newline();
    print(DIM, "%10s  %10s  %10s  where", listing->column, "live", "blocks");
    newline();
    size_t shown = query_rows_shown(query, count, USUAL_ROWS);
    uint64_t rest = 0;
    for (size_t i = 0; i < rows->len; i++) {
        const struct resident_row *row = &g_array_index(rows, struct resident_row, i);
        if (i >= shown) {
            rest += figure_of(listing, row);
            continue;
        }
        g_autofree char *where = row_where(profile, keys, &row->row);
        print(PLAIN, "%10s  %10s  %10s  ", format_bytes(figure_of(listing, row)).text,
              format_bytes(row->figures.resident + row->figures.untouched).text,
              format_count(row->figures.blocks).text);
        print(PLACE, "%s", where);
        newline();
        if (keys & BY_STACK)
            text_print_stack(profile, row->row.leader->path, FIGURES_WIDTH);
    }
    if (rest) {
        print(DIM, "%10s  %24sin other rows (--limit 0 shows all)", format_bytes(rest).text, "");
        newline();
    }
}

/* Many programs free all just before they end, so the end may say little. The hint names a moment
 * just before the reading, since the event that caused that may have been a free. */
static void print_hint(const struct account *account) {
    enum { NOTABLE = 16 << 20 };
    if (account->peak_bytes < 2 * account->bytes || account->peak_bytes < account->bytes + NOTABLE)
        return;
    g_autofree char *trace = text_for_shell(account->process->trace);
    newline();
    print(PLAIN, "At %s it had %s resident: alloctrace resident %s --to %.3f",
          format_time(account->peak_seconds * 1e9).text, format_bytes(account->peak_bytes).text,
          trace, MAX(account->peak_seconds - 0.001, 0));
    newline();
}

void view_resident_text(const struct profile *profile, const struct query *query,
                        const struct accounts *accounts) {
    const struct account *sum = &accounts->sum;
    unsigned keys = query->show.keys ? query->show.keys : BY_LINE;
    g_autoptr(GArray) rows = resident_rows(profile, keys, accounts);
    if (!sum->is_known) {
        print(BOLD, "Resident memory is not known.");
        newline();
        return summary_print_caveats(profile);
    }
    print_answer(profile, keys, sum, rows);
    newline();
    print_processes(accounts);
    print_parts(sum);
    print_listing(profile, query, keys, rows, &pinning, sum->bytes);
    print_listing(profile, query, keys, rows, &untouched, sum->bytes);
    if (sum->is_measured)
        print_listing(profile, query, keys, rows, &touched, sum->bytes);
    if (profile->notes->len)
        newline();
    summary_print_caveats(profile);
    print_hint(&g_array_index(accounts->processes, struct account, 0));
}
