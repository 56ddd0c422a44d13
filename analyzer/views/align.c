#include "mapping/alignment.h"
#include "views/json.h"
#include "views/row.h"
#include "views/summary.h"
#include "views/text.h"
#include "views/views.h"

enum { USUAL_ROWS = 16, NUMBER_WIDTH = 7, COST_WIDTH = 9, WIDEST_WHERE = 48 };

/* From this many bits on, an alignment in bytes would not fit its column. */
enum { FEWEST_BITS_WITH_UNIT = 24 };

static void put_row(struct json *json, const struct profile *profile, unsigned keys,
                    const struct aligned_row *row, uint64_t required) {
    static const char *const fulfilments[] = {"guaranteed", "luck", "missed"};
    json_object(json, NULL);
    json_amount(json, "allocations", true, row->row.counts.allocations);
    json_amount(json, "bytes", true, row->row.counts.bytes);
    json_number_if(json, "requested", row->requested, row->requested);
    json_number_if(json, "assumed", row->assumed, row->assumed);
    json_number(json, "received", row->least);
    json_number(json, "usual", row->usual);
    json_amount(json, "padding_bytes", true, row->row.counts.padding_bytes);
    json_amount(json, "large_below_32", true, row->large_below_32);
    json_amount(json, "large_below_64", true, row->large_below_64);
    json_bool(json, "below_assumed", row->below_assumed);
    if (required) {
        json_text(json, "required", fulfilments[row->fulfilment]);
        json_amount(json, "below_required", true, row->below_required);
    }
    json_text(json, "region", row->row.leader->region);
    json_text(json, "heap", row->row.heap);
    json_text(json, "type", row->row.type);
    json_place(json, profile, row->row.leader, keys);
    json_end_object(json);
}

static struct formatted format_alignment(uint64_t alignment) {
    struct formatted formatted = {"-"};
    static const char *const units[] = {"MiB", "GiB", "TiB"};
    int bits = alignment ? __builtin_ctzll(alignment) : 0, unit = MIN(bits / 10, 4);
    if (bits >= FEWEST_BITS_WITH_UNIT)
        g_snprintf(formatted.text, sizeof formatted.text, "%" G_GUINT64_FORMAT " %s",
                   alignment >> 10 * unit, units[unit - 2]);
    else if (alignment)
        g_snprintf(formatted.text, sizeof formatted.text, "%" G_GUINT64_FORMAT, alignment);
    return formatted;
}

static void print_shortfall(const struct aligned_row *row, uint64_t required) {
    double large = row->large_below_32 ? row->large_below_32 : row->large_below_64;
    if (row->fulfilment == MISSED)
        print(WARNING, "  %s missed %s", format_amount(row->below_required).text,
              format_alignment(required).text);
    else if (row->fulfilment == BY_LUCK)
        print(WARNING, "  met %s by luck", format_alignment(required).text);
    else if (large)
        print(WARNING, "  %s large missed %d", format_amount(large).text,
              row->large_below_32 ? 32 : 64);
    if (row->below_assumed)
        print(WARNING, "  less than a kernel assumes");
}

static void print_cells(enum style style, const char *requested, const char *assumed,
                        const char *least, const char *usual, const char *cost) {
    print(style, "%*s  %*s  %*s  %*s  %*s  ", NUMBER_WIDTH, requested, NUMBER_WIDTH, assumed,
          NUMBER_WIDTH, least, NUMBER_WIDTH, usual, COST_WIDTH, cost);
}

static void print_table(const struct profile *profile, unsigned keys,
                        const struct aligned_row *rows, size_t count, uint64_t required) {
    struct columns columns = columns_for(profile, METRIC_BYTES);
    g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
    size_t width = 0;
    for (size_t i = 0; i < count; i++) {
        g_autofree char *where = row_where(profile, keys, &rows[i].row);
        g_ptr_array_add(places,
                        text_abbreviate(where, terminal_is_output() ? WIDEST_WHERE : G_MAXINT));
        width = MAX(width, text_width(places->pdata[i]));
    }
    columns_print_titles(&columns);
    print_cells(DIM, "asked", "assumed", "least", "usual", "cost");
    print(DIM, "where");
    newline();
    for (const struct aligned_row *row = rows; row < rows + count; row++) {
        const char *place = places->pdata[row - rows];
        g_autofree char *type = row->row.type ? text_type(row->row.type) : NULL;
        columns_print(&columns, &row->row.counts);
        print_cells(PLAIN, format_alignment(row->requested).text,
                    format_alignment(row->assumed).text, format_alignment(row->least).text,
                    format_alignment(row->usual).text,
                    row->requested ? format_size(row->row.counts.padding_bytes).text : "-");
        print(PLACE, "%s", place);
        if (type || row->fulfilment || row->large_below_64 || row->below_assumed)
            print(DIM, "%*s%s%s", (int)(width - text_width(place)), "", type ? "  " : "",
                  type ? type : "");
        print_shortfall(row, required);
        newline();
    }
}

void view_align(const struct profile *profile, const struct query *query, const GArray *rows,
                uint64_t required) {
    const struct aligned_row *all = (const void *)rows->data;
    size_t shown = query_rows_shown(query, rows->len, USUAL_ROWS);
    if (query->show.json) {
        struct json *json = json_begin(profile);
        json_array(json, "rows");
        for (size_t i = 0; i < shown; i++)
            put_row(json, profile, query->show.keys, &all[i], required);
        json_end_array(json);
        json_end(json);
        return;
    }
    summary_print_caveats(profile);
    if (shown)
        print_table(profile, query->show.keys, all, shown, required);
    if (shown < rows->len)
        print(DIM, "  and %s more row%s (--limit 0 shows all)",
              format_count(rows->len - shown).text, plural(rows->len - shown));
    else if (!profile->totals.allocations)
        print(PLAIN, "No allocations to show.");
    else if (!shown)
        print(PLAIN, "Every site is sure to get an alignment of %s.",
              format_alignment(required).text);
    else
        return;
    newline();
}
