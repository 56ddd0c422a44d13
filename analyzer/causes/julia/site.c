#include "causes/julia/site.h"

#include "base/intern.h"
#include "base/patterns.h"
#include "runtimes/telling.h"

enum { LONGEST_LOOP = 200 }; /* in lines */

bool site_is(const struct julia_site *site, const char *operations) {
    return words_have(operations, site->operation);
}

bool site_passes(const struct julia_site *site, const char *functions) {
    for (size_t i = 0; i < site->count; i++)
        if (words_have(functions, site->frames[i]->name))
            return true;
    return false;
}

bool site_makes_array(const struct julia_site *site) {
    const char *type = site->evidence->type;
    return !type || patterns_match(
                        "Vector{*|Matrix{*|Array{*|Memory{*|BitVector|BitMatrix|BitArray{*", type);
}

bool site_makes_own_array(const struct julia_site *site, const char *helpers) {
    for (size_t i = 1; i < site->count; i++) {
        const struct frame *frame = site->frames[i];
        if (frame->name != site->operation && !words_have(helpers, frame->name) &&
            !frame_only_gets_storage(frame) &&
            !patterns_match("BitArray|macro expansion|_array_for*|*_grow*|resize!|sizehint!",
                            frame->name))
            return false;
    }
    return site_makes_array(site);
}

/* ---- The line ---- */

/* Looks for a node that passes `fits`, or for a call of one of `names`. */
static const struct syntax *find(const struct syntax *line, syntax_test *fits, const char *names) {
    const struct syntax *found = NULL;
    SYNTAX_EACH(node, line) {
        if (fits ? !fits(node) : !syntax_is(node, SYNTAX_CALL, names) || node->is_dotted)
            continue;
        /* The head of a short definition is not a call. */
        if (!fits && syntax_is_assignment(node->parent) && node->parent->first == node)
            continue;
        if (node->is_open || (found && syntax_text(found) != syntax_text(node)))
            return NULL;
        found = found ? found : node;
    }
    return found;
}

const struct syntax *site_find(const struct julia_site *site, syntax_test *fits) {
    return find(site->line, fits, NULL);
}

const struct syntax *site_find_call(const struct julia_site *site, const char *names) {
    return names ? find(site->line, NULL, names) : NULL;
}

const char *quote_or(const struct syntax *node, const char *otherwise) {
    return node ? intern_printf("`%s`", syntax_text(node)) : otherwise;
}

const struct syntax *assignment_of(const struct syntax *value) {
    const struct syntax *assignment = value ? value->parent : NULL;
    if (!assignment || !syntax_is_assignment(assignment) || assignment->first == value ||
        syntax_is(assignment->first, SYNTAX_CALL, NULL))
        return NULL;
    const struct syntax *outer = assignment->parent;
    while (syntax_is(outer, SYNTAX_MACRO, "inbounds views fastmath"))
        outer = outer->parent;
    return outer->kind == SYNTAX_LINE && !outer->has_commas ? assignment : NULL;
}

const char *subject_of(const struct syntax *value) {
    const struct syntax *assignment = assignment_of(value);
    bool is_named = syntax_is(assignment, SYNTAX_OPERATOR, "=") && !assignment->is_dotted &&
                    syntax_is_place(assignment->first);
    return syntax_text(is_named ? assignment->first : value);
}

const struct syntax *reduction_of(const struct syntax *node) {
    const struct syntax *call = node ? node->parent : NULL;
    return syntax_is(call, SYNTAX_CALL, "sum prod maximum minimum extrema any all count") &&
                   !call->is_dotted && !call->is_open && syntax_count(call) == 2 &&
                   call->first != node
               ? call
               : NULL;
}

bool is_only_iterated(const struct syntax *node) {
    const struct syntax *user = node ? node->parent : NULL;
    if (!user || user->first == node || user->is_dotted)
        return false;
    return reduction_of(node) || syntax_is(user, SYNTAX_OPERATOR, "in ∈ ∉") ||
           (syntax_is(user, SYNTAX_OPERATOR, "=") &&
            syntax_is(user->parent, SYNTAX_KEYWORD, "for"));
}

const char *site_edit_at(const struct julia_site *site, uint32_t number, const struct syntax *node,
                         const char *replacement) {
    const char *line =
        evidence_line_at(site->evidence, site->frame->file, site->frame->version, number);
    if (!node || !replacement || !line)
        return NULL;
    /* The edit takes in more of the line until its old text stands there only once. */
    const struct syntax *whole = node;
    while (whole->parent && strstr(line, syntax_text(whole)) != g_strrstr(line, syntax_text(whole)))
        whole = whole->parent;
    const char *new = intern_printf("%.*s%s%.*s", (int)(node->start - whole->start), whole->start,
                                    replacement, (int)(whole->end - node->end), node->end);
    if (strchr(syntax_text(whole), '`') || strchr(new, '`'))
        return NULL;
    return cause_edit(syntax_text(whole), new, site->frame->file, number);
}

const char *site_edit(const struct julia_site *site, const struct syntax *node,
                      const char *replacement) {
    return site_edit_at(site, site->frame->line, node, replacement);
}

const char *edit_if(const char *edit, const char *condition) {
    return edit ? intern_printf("%s, if %s", edit, condition) : NULL;
}

const char *edit_and(const char *first, const char *second) {
    return first && second ? intern_printf("%s, and %s", first, second) : NULL;
}

/* ---- The lines around it ---- */

static const char *line_text(const struct julia_site *site, uint32_t number) {
    return evidence_line_at(site->evidence, site->frame->file, site->frame->version, number);
}

const struct syntax *site_line(const struct julia_site *site, uint32_t number) {
    return syntax_parse(line_text(site, number));
}

/* A line with no code counts as indented further than any other. */
static size_t indentation(const struct julia_site *site, uint32_t number) {
    const char *text = line_text(site, number);
    size_t width = text ? strspn(text, " \t") : 0;
    return text && (!text[width] || text[width] == '#') ? SIZE_MAX : width;
}

uint32_t site_line_above(const struct julia_site *site, uint32_t number) {
    while (number > 1 && indentation(site, number - 1) == SIZE_MAX)
        number--;
    return number ? number - 1 : 0;
}

/* Returns the keyword that the line consists of, beyond macros that leave a loop serial. */
static const struct syntax *block_head(const struct syntax *line) {
    const struct syntax *head = line->first;
    while (syntax_is(head, SYNTAX_MACRO, "inbounds views fastmath simd"))
        head = head->first;
    return syntax_is(head, SYNTAX_KEYWORD, NULL) && !line->is_open ? head : NULL;
}

struct julia_loop site_loop(const struct julia_site *site, uint32_t number) {
    size_t width = indentation(site, number);
    for (uint32_t first = number; width && first-- > 1 && number - first < LONGEST_LOOP;) {
        if (indentation(site, first) >= width)
            continue;
        width = indentation(site, first);
        const struct syntax *head = block_head(site_line(site, first));
        if (syntax_is(head, SYNTAX_KEYWORD, "if elseif else try catch"))
            continue;
        if (!syntax_is(head, SYNTAX_KEYWORD, "for while"))
            break;
        uint32_t last = number + 1;
        while (indentation(site, last) > width)
            last++;
        if (last - first < LONGEST_LOOP && syntax_text(site_line(site, last)) == intern("end"))
            return (struct julia_loop){first, last, head};
        break;
    }
    return (struct julia_loop){0};
}

const struct syntax *site_iterable(const struct julia_site *site) {
    const struct syntax *head = block_head(site->line);
    uint32_t number = site->frame->line;
    if (syntax_text(site->line) == intern("end")) {
        size_t width = indentation(site, number);
        while (--number && indentation(site, number) > width)
            continue;
        head = block_head(site_line(site, number));
    }
    return syntax_is(head, SYNTAX_KEYWORD, "for") && !head->next ? syntax_child(head->first, 1)
                                                                 : NULL;
}

/* True if the name stands where its line may assign to it or change its contents. */
static bool may_be_changed(const struct syntax *name) {
    const struct syntax *node = name, *user = name->parent;
    while (user->kind == SYNTAX_PARENS ||
           (user->first == node &&
            (user->kind == SYNTAX_FIELD || syntax_is(user, SYNTAX_OPERATOR, "::")))) {
        node = user;
        user = user->parent;
    }
    if (user->kind == SYNTAX_CALL)
        return patterns_match("*!", user->name) && syntax_child(user, 1) == node;
    if (user->kind == SYNTAX_LINE || syntax_is(user, SYNTAX_KEYWORD, "for local"))
        return true;
    return user->first == node && ((syntax_is_assignment(user) && !user->is_dotted) ||
                                   syntax_is(user, SYNTAX_OPERATOR, "in ∈"));
}

bool loop_changes(const struct julia_site *site, struct julia_loop loop,
                  const struct syntax *node) {
    for (uint32_t number = loop.first; number < loop.last; number++) {
        const struct syntax *line = site_line(site, number);
        SYNTAX_EACH(name, line)
        if (name->kind == SYNTAX_NAME && !words_have("end", name->name) && may_be_changed(name) &&
            syntax_mentions(node, name->name))
            return true;
    }
    return false;
}

const char *loop_edit_before(const struct julia_site *site, struct julia_loop loop,
                             const char *statement) {
    const struct syntax *line = site_line(site, loop.first);
    return site_edit_at(site, loop.first, line,
                        intern_printf("%s; %s", statement, syntax_text(line)));
}
