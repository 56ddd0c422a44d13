/* The arrays that arithmetic makes in Julia: broadcasts, operators on whole arrays, matrix
 * products, and the copies that guard a broadcast against overlap. */
#include "base/intern.h"
#include "causes/julia/site.h"

#define ARITHMETIC "+ - * /"

static bool is_broadcast(const struct syntax *node) {
    return node && node->is_dotted && !syntax_is_assignment(node);
}

static bool is_grouping(const struct syntax *node) {
    return syntax_is(node, SYNTAX_PARENS, NULL) && syntax_count(node) == 1 && !node->has_commas;
}

/* A formula is a tree of arithmetic operators and broadcasts. Its leaves are its operands. */
static bool is_in_formula(const struct syntax *node) {
    return is_broadcast(node) || syntax_is(node, SYNTAX_OPERATOR, ARITHMETIC);
}

/* True for a whole formula that may compute an array. Arithmetic in an index or a range does not.
 */
static bool is_formula(const struct syntax *node) {
    const struct syntax *user = syntax_user(node);
    if (!is_in_formula(node) || is_in_formula(user))
        return false;
    if (node->is_dotted)
        return true;
    return !syntax_is(user, SYNTAX_INDEX, NULL) && !syntax_is(user, SYNTAX_OPERATOR, ":") &&
           !(syntax_count(node) == 1 && node->first->kind == SYNTAX_NUMBER);
}

/* Counts the arrays that the formula may make: one for each operator that does not fuse. */
static size_t count_results(const struct syntax *node) {
    if (!is_in_formula(node) && !is_grouping(node))
        return 0;
    size_t count = is_in_formula(node) &&
                   !(is_broadcast(node) && is_broadcast(syntax_user(node))) &&
                   !(syntax_count(node) == 1 && node->first->kind == SYNTAX_NUMBER);
    for (const struct syntax *child = node->first; child; child = child->next)
        count += count_results(child);
    return count;
}

/* True if the formula has a broadcast, for a NULL `sign`; or else that operator without a dot,
 * where it could take an array. An array and a number cannot be added without a dot. */
static bool formula_has(const struct syntax *node, const char *sign) {
    if (!is_in_formula(node) && !is_grouping(node))
        return false;
    bool takes_number = false;
    for (const struct syntax *child = node->first; child; child = child->next) {
        if (formula_has(child, sign))
            return true;
        takes_number |= child->kind == SYNTAX_NUMBER;
    }
    return sign ? syntax_is(node, SYNTAX_OPERATOR, sign) && !node->is_dotted &&
                      !(takes_number && words_have("+ -", sign))
                : is_broadcast(node);
}

/* Returns the line's one formula that passes formula_has. Sets `*count` to the number of them. */
static const struct syntax *find_formula(const struct syntax *line, const char *sign,
                                         size_t *count) {
    const struct syntax *found = NULL;
    *count = 0;
    SYNTAX_EACH(node, line) {
        /* A dotted assignment needs no array for its own broadcast. */
        const struct syntax *user = node->parent;
        bool is_in_place = !sign && syntax_is_assignment(user) && user->is_dotted &&
                           is_broadcast(node) && count_results(node) == 1;
        if (is_formula(node) && formula_has(node, sign) && !is_in_place) {
            found = node;
            ++*count;
        }
    }
    return found && *count == 1 && !found->is_open ? found : NULL;
}

/* ---- Fusing a formula ---- */

struct fusion {
    bool *assumes; /* set if a product was taken to be elementwise with no proof */
};

/* True if the operand is written as matrices usually are, with a capital or a transpose. */
static bool looks_like_matrix(const struct syntax *node) {
    return syntax_is(node, SYNTAX_OPERATOR, "'") ||
           (syntax_is_place(node) && g_ascii_isupper(*node->name)) ||
           (syntax_is(node, SYNTAX_OPERATOR, "* /") &&
            (looks_like_matrix(node->first) || looks_like_matrix(node->first->next)));
}

static const char *add_dots(const struct syntax *node, const void *context) {
    const struct fusion *fusion = context;
    if (is_grouping(node) || is_broadcast(node))
        return NULL;
    if (!is_in_formula(node))
        return syntax_text(node);
    const struct syntax *left = node->first, *right = left->next;
    if (!right)
        return left->kind == SYNTAX_NUMBER
                   ? syntax_text(node)
                   : intern_printf(".%s%s", node->name, syntax_rewrite(left, add_dots, fusion));
    bool is_elementwise = words_have("+ -", node->name) || right->kind == SYNTAX_NUMBER ||
                          (left->kind == SYNTAX_NUMBER && words_have("*", node->name));
    if (!is_elementwise && looks_like_matrix(node))
        return syntax_text(node);
    *fusion->assumes |= !is_elementwise;
    /* `2x` binds more tightly than `2 .* x`. */
    bool needs_parens =
        node->is_juxtaposed && syntax_is(node->parent, SYNTAX_OPERATOR, "/ \\ ^ % ÷");
    return intern_printf("%s%s .%s %s%s", needs_parens ? "(" : "",
                         syntax_rewrite(left, add_dots, fusion), node->name,
                         syntax_rewrite(right, add_dots, fusion), needs_parens ? ")" : "");
}

/* ---- Reducing a formula with no array ---- */

static const char *as_lazy(const struct syntax *node) {
    if (is_grouping(node))
        return as_lazy(node->first);
    if (!is_broadcast(node))
        return syntax_text(node);
    bool is_call = node->kind == SYNTAX_CALL;
    const char *text =
        intern_printf("Broadcast.broadcasted(%s", is_call ? syntax_text(node->first) : node->name);
    for (const struct syntax *operand = syntax_child(node, is_call); operand;
         operand = operand->next)
        text = intern_printf("%s, %s", text, as_lazy(operand));
    return intern_printf("%s)", text);
}

struct operands {
    const struct syntax *array; /* the first operand that is no literal */
    bool has_several, is_irregular;
};

static void find_operands(const struct syntax *node, struct operands *operands) {
    if (is_broadcast(node) || is_grouping(node)) {
        /* Keywords, `.&&` and chains of comparisons are not calls of one function. */
        operands->is_irregular |= node->has_semicolons ||
                                  syntax_is(node, SYNTAX_OPERATOR, "&& ||") ||
                                  (syntax_is(node, SYNTAX_OPERATOR, "< <= > >= == ≤ ≥") &&
                                   syntax_is(node->first, SYNTAX_OPERATOR, "< <= > >= == ≤ ≥"));
        for (const struct syntax *child = syntax_child(node, node->kind == SYNTAX_CALL); child;
             child = child->next)
            find_operands(child, operands);
    } else if (node->kind != SYNTAX_NUMBER) {
        operands->is_irregular |= syntax_is_assignment(node);
        operands->has_several |=
            operands->array &&
            (!syntax_is_place(node) || syntax_text(node) != syntax_text(operands->array));
        operands->array = operands->array ? operands->array : node;
    }
}

/* Writes a formula with one array for one element of it, `e`. */
static const char *for_element(const struct syntax *node, const void *context) {
    if (is_grouping(node))
        return NULL;
    if (!is_broadcast(node))
        return node->kind == SYNTAX_NUMBER ? syntax_text(node) : "e";
    const struct syntax *first = node->first, *second = first->next;
    if (node->kind == SYNTAX_OPERATOR)
        return second
                   ? intern_printf("%s %s %s", syntax_rewrite(first, for_element, context),
                                   node->name, syntax_rewrite(second, for_element, context))
                   : intern_printf("%s%s", node->name, syntax_rewrite(first, for_element, context));
    const char *text = intern_printf("%s(", syntax_text(first));
    for (const struct syntax *argument = second; argument; argument = argument->next)
        text = intern_printf("%s%s%s", text, syntax_rewrite(argument, for_element, context),
                             argument->next ? ", " : "");
    return intern_printf("%s)", text);
}

const char *julia_element_function(const struct syntax *formula, const char **array) {
    struct operands operands = {0};
    if (is_broadcast(formula))
        find_operands(formula, &operands);
    if (!operands.array || operands.has_several || operands.is_irregular)
        return NULL;
    *array = syntax_text(operands.array);
    return intern_printf("e -> %s", syntax_rewrite(formula, for_element, NULL));
}

/* Returns the arguments with which a reduction makes no array of the dotted formula. */
static const char *reduced_lazily(const struct syntax *formula) {
    const char *array, *function = julia_element_function(formula, &array);
    if (function)
        return intern_printf("%s, %s", function, array);
    struct operands operands = {0};
    find_operands(formula, &operands);
    return operands.is_irregular ? NULL
                                 : intern_printf("Broadcast.instantiate(%s)", as_lazy(formula));
}

/* ---- The causes ---- */

/* Returns the edit that writes the formula's result into the array that it is assigned to. */
static const char *edit_in_place(const struct julia_site *site, const struct syntax *formula,
                                 const char *dotted) {
    const struct syntax *assignment = assignment_of(formula);
    if (!assignment || !words_have("= += -=", assignment->name))
        return NULL;
    const struct syntax *target = assignment->first;
    const char *name = syntax_text(target);
    bool is_plain = words_have("=", assignment->name);
    const char *edit =
        site_edit(site, assignment, intern_printf("%s .%s %s", name, assignment->name, dotted));
    if (assignment->is_dotted)
        return dotted == syntax_text(formula) ? NULL : edit;
    if (is_plain && julia_is_slice(target))
        return edit;
    if (!syntax_is_place(target) || (is_plain && !syntax_mentions(formula, name)))
        return NULL;
    return edit_if(edit, intern_printf("the result has the size and type of `%s`, and nothing else "
                                       "needs its old values",
                                       name));
}

static const char *formula_edit(const struct julia_site *site, const struct syntax *formula) {
    bool assumes = false;
    const char *dotted = syntax_rewrite(formula, add_dots, &(struct fusion){&assumes});
    const struct syntax *fused = syntax_parse(dotted)->first;
    if (!is_broadcast(fused))
        return NULL;
    const char *edit = edit_in_place(site, formula, dotted);
    if (!edit && count_results(fused) < count_results(formula))
        edit = site_edit(site, formula, dotted);
    const struct syntax *reduction = reduction_of(formula);
    const char *lazy = reduction ? reduced_lazily(fused) : NULL;
    if (!edit && lazy)
        edit = site_edit(site, reduction,
                         intern_printf("%s(%s)", syntax_text(reduction->first), lazy));
    return edit && assumes ? intern_printf("unless it multiplies or divides by a matrix, %s", edit)
                           : edit;
}

static const struct cause *formula_cause(const struct julia_site *site, bool is_dotted) {
    size_t count;
    const struct syntax *formula =
        find_formula(site->line, is_dotted ? NULL : site->operation, &count);
    const struct syntax *statement = site->line->first;
    /* In `total += x`, the operator is part of the assignment. */
    bool is_update = !is_dotted && syntax_is(statement, SYNTAX_OPERATOR, "+= -= *= /=") &&
                     !statement->is_dotted && !statement->is_open &&
                     *statement->name == *site->operation;
    if (is_update && !count) {
        const struct syntax *value = statement->first->next;
        const char *name = syntax_text(statement->first);
        /* With a dot, `*=` and `/=` would mean something else for two matrices, but the stack shows
         * that this one scales an array. */
        const char *edit = site_edit(
            site, statement, intern_printf("%s .%s %s", name, statement->name, syntax_text(value)));
        if (edit)
            return cause_new(
                "a temporary of array arithmetic", name,
                intern_printf("`%s` makes a new array, and does not change the old one",
                              statement->name),
                edit_if(edit, "the result has the same type, and nothing else needs "
                              "the old values"));
    }
    const char *edit = formula ? formula_edit(site, formula) : NULL;
    const char *remedy = edit ? edit
                              : "put a dot on each elementwise operator, and write the result with "
                                "`.=` into an array that is made once";
    if (!is_dotted || (formula && count_results(formula) > 1))
        return cause_new(
            "a temporary of array arithmetic", subject_of(formula),
            "an operator without a dot makes a whole array, and so does each broadcast "
            "that it takes as an operand",
            remedy);
    const struct syntax *reduction = reduction_of(formula);
    return cause_new(
        "a broadcast's result", subject_of(formula),
        reduction ? intern_printf("%s makes an array that `%s` only reduces",
                                  quote_or(formula, NULL), reduction->name)
                  : intern_printf("%s makes a new array", quote_or(formula, "a dotted expression")),
        edit ? edit : "write the result with `.=` into an array that is made once");
}

static bool is_product(const struct syntax *node) {
    return syntax_is(node, SYNTAX_OPERATOR, "*") && !node->is_dotted && syntax_count(node) == 2 &&
           node->first->kind != SYNTAX_NUMBER && node->first->next->kind != SYNTAX_NUMBER;
}

static const struct cause *product_cause(const struct julia_site *site) {
    const struct syntax *product = site_find(site, is_product),
                        *assignment = assignment_of(product);
    const char *left = product ? syntax_text(product->first) : "A";
    const char *right = product ? syntax_text(product->first->next) : "B", *edit = NULL;
    if (assignment && assignment->is_dotted && syntax_is_place(assignment->first) &&
        words_have("= +=", assignment->name) &&
        !syntax_mentions(product, syntax_text(assignment->first)))
        edit = site_edit(site, assignment,
                         intern_printf("mul!(%s, %s, %s%s)", syntax_text(assignment->first), left,
                                       right, *assignment->name == '+' ? ", true, true" : ""));
    return cause_new(
        "a matrix product's result", subject_of(product),
        intern_printf("%s makes a new array", quote_or(product, "`*`")),
        intern_printf(
            "with `using LinearAlgebra`, %s",
            edit ? edit
                 : intern_printf("make `out` once and call `mul!(out, %s, %s)`", left, right)));
}

static bool is_dotted_assignment(const struct syntax *node) {
    return syntax_is_assignment(node) && node->is_dotted;
}

struct renaming {
    const char *old, *new;
    const struct syntax *target; /* keeps the old name */
};

static const char *rename_place(const struct syntax *node, const void *context) {
    const struct renaming *renaming = context;
    if (node == renaming->target)
        return syntax_text(node);
    return syntax_is_place(node) && syntax_text(node) == renaming->old ? renaming->new : NULL;
}

static const struct cause *overlap_cause(const struct julia_site *site) {
    const struct syntax *assignment = site_find(site, is_dotted_assignment);
    const struct syntax *value = syntax_child(assignment, 1), *array = syntax_child(assignment, 0);
    while (syntax_is(array, SYNTAX_INDEX, NULL) || syntax_is(array, SYNTAX_MACRO, "view") ||
           syntax_is(array, SYNTAX_CALL, "view"))
        array = syntax_child(array, array->kind == SYNTAX_CALL);
    const char *name = syntax_is_place(array) ? syntax_text(array) : NULL, *edit = NULL;
    if (name && assignment_of(value) && syntax_mentions(value, name)) {
        struct julia_loop loop = site_loop(site, site->frame->line);
        struct renaming renaming = {name, intern_printf("%s_old", array->name), assignment->first};
        const char *rewritten = syntax_rewrite(site->line, rename_place, &renaming);
        if (loop.first && syntax_count(site->line) == 1 && !loop_changes(site, loop, array))
            edit = edit_and(
                loop_edit_before(site, loop, intern_printf("%s = similar(%s)", renaming.new, name)),
                site_edit(site, site->line,
                          intern_printf("copyto!(%s, %s); %s", renaming.new, name, rewritten)));
    }
    return cause_new(
        "a copy in case arrays overlap (unaliascopy)", name,
        intern_printf("an operand may share memory with %s, so Julia copies it before writing",
                      name ? quote_or(array, NULL) : "the destination"),
        edit ? edit
             : "write into a second array that is made once, or use a loop that reads each element "
               "before it is overwritten");
}

const struct cause *julia_arithmetic_cause(const struct julia_site *site) {
    if (!site_makes_array(site))
        return NULL;
    if (site_is(site, "materialize! copyto! setindex! unaliascopy") &&
        site_passes(site, "unaliascopy"))
        return overlap_cause(site);
    if (site_is(site, "materialize broadcast") && site_makes_own_array(site, "materialize copy"))
        return formula_cause(site, true);
    if (site_is(site, ARITHMETIC) && site_passes(site, "materialize") &&
        site_makes_own_array(site, "broadcast_preserving_zero_d broadcast materialize copy"))
        return formula_cause(site, false);
    if (site_is(site, "*") && site_passes(site, "similar") &&
        site_makes_own_array(site, "mul matprod_dest _tri_matmul _quad_matmul"))
        return product_cause(site);
    return NULL;
}
