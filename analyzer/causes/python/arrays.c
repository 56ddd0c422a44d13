#include "causes/python/arrays.h"

#include "base/intern.h"
#include "base/numbers.h"
#include "base/patterns.h"
#include "causes/code.h"
#include "causes/reuse.h"

#define MAKERS "zeros|ones|empty|full|*_like|arange|array|linspace|eye"

/* Returns how many more brackets the line opens than it closes. */
static int opened_by(const char *line) {
    int depth = 0;
    for (const char *at = line; at && *at; at = *at == '"' || *at == '\'' ? code_skip(at) : at + 1)
        depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
    return depth;
}

/* Joins the lines of the statement that the frame's line is a part of. */
static const char *whole_statement(const struct evidence *evidence, const struct frame *frame) {
    enum { MOST_LINES = 12 };
    uint32_t first = frame->line;
    int depth = 0;
    for (uint32_t above = 1; above < MIN(frame->line, MOST_LINES); above++) {
        depth += opened_by(code_line_at(evidence, frame, frame->line - above));
        if (depth > 0) {
            first = frame->line - above;
            depth = 0;
        }
    }
    g_autoptr(GString) text = g_string_new("");
    depth = 0;
    for (uint32_t line = first; line <= frame->line || depth > 0; line++) {
        const char *part = code_line_at(evidence, frame, line);
        if (!part || line > first + MOST_LINES)
            return code_line(evidence, frame);
        part += strspn(part, " \t");
        bool is_tight = !text->len || strchr("([", text->str[text->len - 1]) || strchr(")]", *part);
        g_string_append_printf(text, "%s%s", is_tight ? "" : " ", part);
        depth += opened_by(part);
    }
    return intern(text->str);
}

void array_site_init(struct array_site *site, const struct evidence *evidence,
                     const struct frame *frame, bool is_compiled) {
    site->evidence = evidence;
    site->frame = frame;
    site->is_compiled = is_compiled;
    site->is_likely = false;
    /* Numba's causes are told by what the line contains, so its other lines would mislead. */
    statement_read(&site->statement,
                   is_compiled ? code_line(evidence, frame) : whole_statement(evidence, frame));
}

const char *array_edit(const struct array_site *site, const char *old, const char *new,
                       const char *condition) {
    const char *line = code_line(site->evidence, site->frame);
    const char *edit = line && strstr(line, old)
                           ? cause_edit(old, new, site->frame->file, site->frame->line)
                           : intern_printf("write `%s`", new);
    return condition ? intern_printf("%s, if %s", edit, condition) : edit;
}

static const char *text_of(const struct term *term) { return term ? term->text : NULL; }

static bool was_assigned_condition(const struct array_site *site, const char *name) {
    struct match found;
    uint32_t line = code_match(name, "^[A-Za-z_]\\w*$").whole
                        ? code_above(site->evidence, site->frame,
                                     intern_printf("^\\s*%s\\s*=(?!=).*", name), &found)
                        : 0;
    if (!line)
        return false;
    struct statement earlier;
    statement_read(&earlier, found.whole);
    return earlier.count && term_is_condition(earlier.terms);
}

bool array_is_masked(const struct array_site *site, const struct term *subscript) {
    const struct statement *statement = &site->statement;
    for (const struct term *term = subscript + 1; term < statement->terms + statement->count;
         term++)
        if (term->outer == subscript && term != subscript->left &&
            (term_is_condition(term) || was_assigned_condition(site, term->text)))
            return true;
    return false;
}

/* A reduction takes the mask as `where=`. That is the same only if the mask has the array's shape,
 * which is certain when it compares the array itself. */
static const char *where_edit(const struct array_site *site, const struct term *subscript) {
    const struct term *call = subscript ? subscript->outer : NULL;
    if (site->is_compiled || !call || call->kind != TERM_CALL || !subscript->left ||
        !patterns_match("sum|prod|mean|any|all", call->name) || term_operand(call) != subscript ||
        (*call->inside && call->inside != subscript->text) || !subscript->right ||
        subscript->right->text != subscript->inside ||
        text_of(subscript->right->left) != subscript->left->text)
        return NULL;
    return array_edit(
        site, call->text,
        intern_printf("np.%s(%s, where=%s)", call->name, subscript->left->text, subscript->inside),
        NULL);
}

const struct cause *array_mask_cause(const struct array_site *site, const struct term *subscript) {
    const char *remedy = where_edit(site, subscript);
    if (!remedy)
        remedy = site->is_compiled
                     ? "loop over the elements and test each with `if`, which needs no array"
                     : "select once and keep the result, or pass the mask as `where=` to the "
                       "function that uses it";
    return cause_new("a selection by a mask", subscript ? text_of(subscript->left) : NULL,
                     intern_printf("%s copies the elements that the mask selects%s",
                                   code_or(text_of(subscript), "indexing"),
                                   site->is_compiled ? ", and a mask is an array too" : ""),
                     remedy, site->is_likely);
}

const struct cause *array_gather_cause(const struct array_site *site,
                                       const struct term *subscript) {
    return cause_new("fancy indexing", subscript ? text_of(subscript->left) : NULL,
                     intern_printf("%s has an array or a list as an index, so it copies the "
                                   "elements, where a slice would give a view",
                                   code_or(text_of(subscript), "a subscript")),
                     site->is_compiled
                         ? "loop over the indices and read one element at a time"
                         : "use a slice if the indices are evenly spaced; otherwise index once, or "
                           "fill one array with `np.take(..., out=, mode=\"clip\")`",
                     site->is_likely);
}

static const struct cause *conversion_cause(const struct array_site *site,
                                            const struct term *call) {
    const char *array = text_of(term_operand(call));
    const char *remedy = intern_printf("make %s with the dtype that is needed, or convert it once",
                                       code_or(array, "the array"));
    bool says_copy = call && strstr(call->inside, "copy");
    if (call && !site->is_compiled && !says_copy && *call->inside)
        remedy =
            intern_printf("%s; otherwise %s",
                          array_edit(site, intern_printf("astype(%s)", call->inside),
                                     intern_printf("astype(%s, copy=False)", call->inside),
                                     "it may have that dtype already and the result is only read"),
                          remedy);
    return cause_new("a conversion by astype", array,
                     intern_printf("`astype` copies %s%s", code_or(array, "the array"),
                                   says_copy ? "" : ", even if it has that dtype already"),
                     remedy, site->is_likely);
}

const struct cause *array_copy_cause(const struct array_site *site, const char *method) {
    const struct term *call = statement_only(&site->statement, TERM_CALL, method);
    if (strcmp(method, "astype") == 0)
        return conversion_cause(site, call);
    const char *array = text_of(term_operand(call)), *name = code_or(array, "the array");
    const char *reason = intern_printf("`%s` copies %s", method, name), *remedy;
    const char *only_read = "neither it nor the original is changed afterwards";
    if (strcmp(method, "copy") == 0) {
        remedy = intern_printf("drop the copy if %s; otherwise copy into one array that is kept, "
                               "with `kept[...] = %s`",
                               only_read, array ? array : "array");
    } else if (strcmp(method, "flatten") == 0) {
        remedy = call ? array_edit(site, ".flatten(", ".ravel(", only_read)
                      : "use `ravel`, which gives a view of a contiguous array";
    } else if (strcmp(method, "array") == 0) {
        remedy = call && term_is_numpy_call(call) && !strstr(call->inside, "copy")
                     ? array_edit(site, ".array(", ".asarray(", only_read)
                     : "use `np.asarray`, which does not copy an array";
    } else if (strcmp(method, "sort") == 0) {
        remedy = intern_printf("sort in place with `%s.sort()`, if the old order is not needed",
                               array ? array : "array");
    } else {
        reason = intern_printf("`%s` has to copy %s, whose layout or dtype is not the one it needs",
                               method, name);
        remedy = "make the array in that layout and dtype to begin with, or convert it once";
    }
    return cause_new("an array's copy", array, reason, remedy, site->is_likely);
}

const struct cause *array_join_cause(const struct array_site *site) {
    const struct statement *statement = &site->statement;
    const struct sizes *sizes = site->evidence->sizes;
    const struct term *call = statement->count ? statement->terms : NULL;
    if (!call || call->kind != TERM_CALL || !statement->target || statement->is_update ||
        !patterns_match("append|insert|concat*|*stack", call->name) ||
        !code_match(call->inside,
                    intern_printf("%s(?![\\[.])", code_pattern_for(statement->target)))
             .whole ||
        site->evidence->counts->allocations < 3 || sizes->least == sizes->greatest)
        return NULL;
    return cause_new(
        "concatenation in a loop", statement->target,
        intern_printf("each `%s` copies all of `%s` so far, which reaches %s", call->name,
                      statement->target, format_bytes(sizes->greatest).text),
        site->is_compiled
            ? intern_printf(
                  "make `%s` once with `np.empty`, at its final size, and fill it by index",
                  statement->target)
            : "gather the parts in a list, and join them once after the loop",
        site->is_likely);
}

const struct cause *array_update_cause(const struct array_site *site) {
    const struct statement *statement = &site->statement;
    const struct term *value = statement->terms;
    if (!statement->is_whole || !statement->target || statement->is_update || !statement->count ||
        value->kind != TERM_OPERATOR || !value->left || !value->right ||
        value->left->text != statement->target || !strchr("+-*/%&|^", *value->name))
        return NULL;
    return cause_new(
        "an update that makes a new array", statement->target,
        intern_printf("`%s` makes a new array, which then replaces `%s`", value->text,
                      statement->target),
        array_edit(site, statement->text,
                   intern_printf("%s %s= %s", statement->target, value->name, value->right->text),
                   "its shape and dtype stay, and nothing else needs the old values"),
        site->is_likely);
}

const struct cause *array_scratch_cause(const struct array_site *site) {
    const struct statement *statement = &site->statement;
    bool is_named = statement->count && statement->terms->kind == TERM_CALL &&
                    patterns_match(MAKERS, statement->terms->name);
    /* An array that is returned is the caller's to keep or drop. */
    if (is_named && !statement->target)
        return NULL;
    return reuse_cause(site->evidence, site->frame, is_named ? statement->target : NULL,
                       "overwrite it each time, as with `[:] = 0`");
}
