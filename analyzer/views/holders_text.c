/* Describes a row's holders in words. */
#include "views/holders.h"

#include "base/files.h"
#include "base/numbers.h"
#include "views/text.h"

/* A longer chain loses its middle. */
enum { INNER_LINKS = 4, OUTER_LINKS = 4 };

const char holders_caution[] =
    "The scan is conservative: any word with the value of an address counts as a pointer, so a "
    "stale word or a number can pose as a holder.";

static void line_deinit(gpointer pointer) {
    struct holder_line *line = pointer;
    g_free(line->place);
    g_free(line->text);
}

/* Takes the texts over. */
static void add_line(GArray *lines, const char *label, char *place, char *text, bool is_root) {
    g_array_append_vals(lines, &(struct holder_line){label, place, text, is_root}, 1);
}

static void append_place(GString *text, const struct root *root) {
    if (root->file && root->line)
        g_string_append_printf(text, " at %s:%u", file_name_of(root->file), root->line);
    else if (root->file)
        g_string_append_printf(text, " in %s", file_name_of(root->file));
    else if (root->module && !g_str_has_prefix(root->name, file_name_of(root->module)))
        g_string_append_printf(text, " in %s", file_name_of(root->module));
}

static GString *describe_root(const struct root *root) {
    static const char *const words[SORT_COUNT] = {
        [SORT_GLOBAL] = "a global",
        [SORT_THREAD_LOCAL] = "a thread-local",
        [SORT_VARIABLE] = "a variable of the module",
        [SORT_LOCAL] = "a local variable of",
        [SORT_FRAME] = "a frame",
        [SORT_REGISTER] = "a register, in a frame",
        [SORT_MEMORY] = "memory whose layout is unknown",
        [SORT_LOADER] = "the dynamic loader owns it",
        [SORT_HIDDEN] = "nothing points to it, but the program freed it later",
        [SORT_GARBAGE] = "nothing refers to it, so the next collection can free it",
        [SORT_LOST] = "lost: no root leads to it, so it can never be freed",
    };
    GString *text = g_string_new(words[root->sort]);
    if (root->local)
        g_string_printf(text, "its variable %s, in a frame", root->local);
    if (root->sort == SORT_VARIABLE || root->sort == SORT_LOCAL)
        g_string_append_printf(text, " %s", root->module);
    if (root->sort != SORT_VARIABLE && (root->sort != SORT_LOCAL || root->file))
        append_place(text, root);
    if (root->thread.tid)
        g_string_append_printf(text, ", of thread %u", root->thread.tid);
    if (root->thread.name && *root->thread.name)
        g_string_append_printf(text, " (%s)", root->thread.name);
    if (root->sort == SORT_GLOBAL && !root->variable)
        g_string_append(text, " with no symbol");
    if (root->rank == RANK_RUNTIME && root->sort != SORT_MEMORY)
        g_string_append(text, ", which is the runtime's own");
    return text;
}

static void add_root(GArray *lines, const char *label, const struct profile *profile,
                     const struct holder *holder, bool is_interior) {
    const struct root *root = holders_describe(profile, holder->within, holder->root);
    GString *text = describe_root(root);
    if (is_interior)
        g_string_append(text, ", by a pointer into the middle");
    if (root->rank != RANK_NONE)
        g_string_append_printf(text, "; retains %s", format_bytes(root->retained_bytes).text);
    if (root->rank != RANK_NONE && root->held_bytes > root->retained_bytes + root->held_bytes / 10)
        g_string_append_printf(text, ", and shares %s",
                               format_bytes(root->held_bytes - root->retained_bytes).text);
    if (profile->processes->len > 1)
        g_string_append_printf(text, "; process %u", holder->within->process->pid);
    add_line(lines, label, g_strdup(root->name), g_string_free(text, false), true);
}

static void add_link(GArray *lines, const char *label, const struct profile *profile,
                     const struct process_holders *holders, const struct link *link,
                     bool is_interior) {
    struct origin origin = g_array_index(holders->origins, struct origin, link->origin);
    uint32_t charged = path_charged(profile->paths, origin.path);
    const struct frame *frame = path_at(profile->paths, charged)->frame;
    g_autofree char *type = origin.type ? text_type(origin.type) : NULL;
    g_autofree char *call = text_telling_call(profile, charged, origin.path);
    GString *text = g_string_new(format_count(link->blocks).text);
    if (type)
        g_string_append_printf(text, " %s", type);
    else
        g_string_append_printf(text, " block%s%s%s", plural(link->blocks), *call ? " by " : "",
                               call);
    if (link->repeats && link->blocks > 2) /* two are often an array and its buffer */
        g_string_append(text, ", which hold one another");
    if (is_interior)
        g_string_append(text, ", by a pointer into the middle");
    add_line(lines, label, frame ? text_frame(frame) : g_strdup("[unknown stack]"),
             g_string_free(text, false), false);
}

static void add_chain(GArray *lines, const struct profile *profile, const struct holder *holder) {
    const struct process_holders *holders = holder->within;
    size_t length = 0, position = 0;
    for (uint32_t at = holder->link; at != holder->root; at = holders_link(holders, at)->outer)
        length++;
    size_t skipped =
        length > INNER_LINKS + OUTER_LINKS + 1 ? length - INNER_LINKS - OUTER_LINKS : 0;
    bool is_interior = holder->doubts & DOUBT_INTERIOR;
    const char *label = "held by";
    for (uint32_t at = holder->link; at != holder->root; position++, label = "in") {
        const struct link *link = holders_link(holders, at);
        if (position < INNER_LINKS || position >= INNER_LINKS + skipped)
            add_link(lines, label, profile, holders, link, is_interior);
        else if (position == INNER_LINKS)
            add_line(lines, "", g_strdup(""),
                     g_strdup_printf("… %zu more links, which --json lists", skipped), false);
        is_interior = link->is_interior;
        at = link->outer;
    }
    add_root(lines, label, profile, holder, is_interior);
}

static void add_holder(GArray *lines, const struct profile *profile, const struct held_row *row,
                       const struct holder *holder) {
    if (row->holders->len > 1)
        add_line(lines, "part", g_strdup(""),
                 g_strdup_printf("%s in %s block%s", format_bytes(holder->bytes).text,
                                 format_count(holder->blocks).text, plural(holder->blocks)),
                 false);
    add_chain(lines, profile, holder);
    if (holder->doubts & DOUBT_WEAK)
        add_line(lines, "doubt", g_strdup(""),
                 g_strdup("a pointer in this chain is weak or the runtime's own, so the root may "
                          "not be what keeps them"),
                 false);
    if (holder->chain_bytes < holder->bytes - holder->bytes / 20)
        add_line(lines, "also", g_strdup(""),
                 g_strdup_printf("%s of it is held by other chains to that root",
                                 format_bytes(holder->bytes - holder->chain_bytes).text),
                 false);
    if (holder->shared_bytes <= holder->bytes / 100 ||
        holders_root(holder->within, holder->root)->rank == RANK_NONE)
        return;
    const struct root *other = holders_describe(profile, holder->within, holder->other_root);
    g_autoptr(GString) words = describe_root(other);
    add_line(lines, "also", g_strdup(""),
             g_strdup_printf("%s of it has other roots too, such as %s, %s",
                             format_bytes(holder->shared_bytes).text, other->name, words->str),
             false);
}

GArray *holders_lines(const struct profile *profile, const struct held_row *row,
                      size_t most_holders) {
    GArray *lines = g_array_new(false, false, sizeof(struct holder_line));
    g_array_set_clear_func(lines, line_deinit);
    const struct holder *holders = (const void *)row->holders->data;
    uint64_t left = row->bytes;
    guint shown = 0;
    /* A holder with less than a hundredth of the row is only counted. */
    for (; shown < MIN(row->holders->len, most_holders) &&
           (!shown || holders[shown].bytes >= row->bytes / 100);
         shown++) {
        add_holder(lines, profile, row, &holders[shown]);
        left -= holders[shown].bytes;
    }
    guint rest = row->holders->len - shown;
    if (rest)
        add_line(lines, "part", g_strdup(""),
                 g_strdup_printf(
                     "%s is held by %s more root%s, such as %s", format_bytes(left).text,
                     format_count(rest).text, plural(rest),
                     holders_describe(profile, holders[shown].within, holders[shown].root)->name),
                 false);
    return lines;
}

char *holders_heading(const struct held_row *row) {
    GString *text = g_string_new("");
    g_string_printf(text, "%s live in %s block%s", format_bytes(row->bytes).text,
                    format_count(row->blocks).text, plural(row->blocks));
    if (row->retained_bytes > row->bytes + row->bytes / 20)
        g_string_append_printf(text, ", retaining %s", format_bytes(row->retained_bytes).text);
    return g_string_free(text, false);
}
