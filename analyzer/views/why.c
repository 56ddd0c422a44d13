/* The view of `why`: for each leading line, what is allocated, the cause and the remedy. */
#include "analyses/reasons.h"
#include "base/numbers.h"
#include "profile/explain.h"
#include "views/advice.h"
#include "views/row.h"
#include "views/summary.h"
#include "views/text.h"
#include "views/views.h"

enum { USUAL_ROWS = 6, MOST_TYPES = 3, LABEL_WIDTH = 8, LONGEST_LINE = 200 };

struct type_share {
    struct counts counts;
    const char *type; /* NULL for blocks with no type */
};

/* Returns the row's struct type_share, greatest first. */
static GArray *types_of(const struct row *row) {
    GArray *shares = g_array_new(false, true, sizeof(struct type_share));
    for (const struct member *member = row->members; member; member = member->next) {
        guint index = 0;
        while (index < shares->len &&
               g_array_index(shares, struct type_share, index).type != member->bucket->type)
            index++;
        if (index == shares->len)
            g_array_append_vals(shares, &(struct type_share){.type = member->bucket->type}, 1);
        counts_add(&g_array_index(shares, struct type_share, index).counts,
                   &member->bucket->counts);
    }
    sort_by_counts(shares, offsetof(struct type_share, counts), row->metric);
    return shares;
}

/* ---- Text ---- */

/* Returns the length of the text's first word. Code in backticks is part of one word, so that it is
 * never wrapped and can be copied. */
static size_t word_length(const char *text) {
    size_t length = 0;
    for (bool in_code = false; text[length] && (in_code || text[length] != ' '); length++)
        in_code ^= text[length] == '`';
    return length;
}

static void print_field(const char *label, enum style style, const char *text) {
    size_t room = terminal_is_output() ? terminal_width() : SIZE_MAX, column = LABEL_WIDTH;
    print(DIM, "  %-*s", LABEL_WIDTH - 2, label);
    for (const char *at = text; *at; at += *at == ' ') {
        g_autofree char *word = g_strndup(at, word_length(at));
        if (column > LABEL_WIDTH && column + 1 + text_width(word) > room) {
            newline();
            print(PLAIN, "%*s", LABEL_WIDTH, "");
            column = LABEL_WIDTH;
        }
        print(style, "%s%s", column > LABEL_WIDTH ? " " : "", word);
        column += (column > LABEL_WIDTH) + text_width(word);
        at += strlen(word);
    }
    newline();
}

static char *describe_blocks(const struct profile *profile, const struct row *row) {
    g_autoptr(GArray) shares = types_of(row);
    GString *text = g_string_new("");
    for (guint i = 0; i < MIN(shares->len, MOST_TYPES); i++) {
        const struct type_share *share = &g_array_index(shares, struct type_share, i);
        g_autofree char *name =
            share->type
                ? text_type(share->type)
                : g_strdup_printf("block%s of %s%s", plural_amount(share->counts.allocations),
                                  format_size(share->counts.bytes / share->counts.allocations).text,
                                  share->counts.allocations > 1 ? " on average" : "");
        g_string_append(text, i ? ", " : "");
        if (shares->len > 1)
            g_string_append_printf(text, "%s ", format_amount(share->counts.allocations).text);
        g_string_append(text, name);
    }
    g_string_append(text, shares->len > MOST_TYPES ? " and others" : "");
    uint32_t path = row->leader->path;
    g_autofree char *way = text_way_down(profile, path_charged(profile->paths, path), path);
    if (*way)
        g_string_append_printf(text, ", by %s", way);
    return g_string_free(text, false);
}

static void print_heading(const struct profile *profile, unsigned keys, const struct row *row) {
    g_autofree char *where = row_where(profile, keys & ~(unsigned)BY_CAUSE, row);
    print(BOLD, "%s allocation%s", format_amount(row->counts.allocations).text,
          plural_amount(row->counts.allocations));
    print(PLAIN, ", %s", format_size(row->counts.bytes).text);
    if (row->metric != METRIC_ALLOCATIONS && row->metric != METRIC_BYTES)
        print(PLAIN, ", %s %s",
              metric_format(row->metric)(counts_get(&row->counts, row->metric)).text,
              metrics[row->metric].name);
    print(PLACE, "   %s", where);
    newline();
}

static void print_row(const struct profile *profile, unsigned keys, const struct row *row) {
    print_heading(profile, keys, row);
    const char *line =
        keys & (BY_LINE | BY_STACK) ? profile_line_text(profile, row_frame(profile, row)) : NULL;
    if (line) {
        g_autofree char *code = text_abbreviate(
            line + strspn(line, " \t"),
            terminal_is_output() ? MAX(terminal_width(), 40) - LABEL_WIDTH : LONGEST_LINE);
        print(DIM, "  %-*s", LABEL_WIDTH - 2, "line");
        print(PLAIN, "%s", code);
        newline();
    }
    g_autofree char *what = describe_blocks(profile, row);
    print_field("what", PLAIN, what);
    const struct cause *cause = reasons_cause(profile, row);
    if (cause) {
        g_autofree char *why = g_strconcat(cause->is_likely ? "likely " : "", cause->name,
                                           cause->reason ? ": " : "", cause->reason, NULL);
        print_field("why", PLAIN, why);
    } else {
        print_field("why", DIM, "not known");
    }
    if (cause && cause->remedy)
        print_field("fix", BOLD, cause->remedy);
    newline();
}

static void print_ending(const struct profile *profile, size_t rows_left) {
    double explained, likely, all = profile->totals.allocations;
    reasons_count(profile, &explained, &likely);
    print(DIM, "%s of the allocations have a cause", format_share(explained, all).text);
    if (likely)
        print(DIM, " (%s a likely one)", format_share(likely, all).text);
    print(DIM, ".");
    if (rows_left)
        print(DIM, " --limit 0 shows %s more row%s.", format_count(rows_left).text,
              plural(rows_left));
    newline();
}

/* ---- JSON ---- */

static void put_row(struct json *json, const struct profile *profile, unsigned keys,
                    const struct row *row) {
    const struct cause *cause = reasons_cause(profile, row);
    g_autoptr(GArray) shares = types_of(row);
    struct row typed = *row;
    typed.type = g_array_index(shares, struct type_share, 0).type;
    json_object(json, NULL);
    json_counts(json, &row->counts);
    json_row_keys(json, profile, &typed, keys);
    json_text(json, "subject", cause ? cause->subject : NULL);
    json_text(json, "reason", cause ? cause->reason : NULL);
    json_text(json, "remedy", cause ? cause->remedy : NULL);
    json_text(json, "text",
              keys & (BY_LINE | BY_STACK) ? profile_line_text(profile, row_frame(profile, row))
                                          : NULL);
    json_array(json, "types");
    for (guint i = 0; i < shares->len; i++) {
        json_object(json, NULL);
        json_text(json, "type", g_array_index(shares, struct type_share, i).type);
        json_counts(json, &g_array_index(shares, struct type_share, i).counts);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

void view_why(const struct profile *profile, const struct query *query) {
    g_autoptr(GArray) rows = reasons_rows(profile, query);
    size_t shown = query_rows_shown(query, rows->len, USUAL_ROWS);
    unsigned keys = reasons_keys(query);
    if (query->show.json) {
        struct json *json = json_begin(profile);
        double explained, likely;
        reasons_count(profile, &explained, &likely);
        json_amount(json, "explained_allocations", true, explained);
        json_amount(json, "likely_allocations", true, likely);
        json_array(json, "rows");
        for (size_t i = 0; i < shown; i++)
            put_row(json, profile, keys, &g_array_index(rows, struct row, i));
        json_end_array(json);
        json_end(json);
        return;
    }
    (query->show.is_inline ? summary_print_inline : summary_print)(profile);
    for (size_t i = 0; i < shown; i++)
        print_row(profile, keys, &g_array_index(rows, struct row, i));
    if (rows->len) {
        print_ending(profile, rows->len - shown);
        return;
    }
    print(PLAIN, "%s",
          profile->totals.allocations ? advice_for_empty_metric(profile, query)
                                      : "No allocations to explain.");
    newline();
}
