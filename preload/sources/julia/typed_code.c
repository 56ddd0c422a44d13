#include "sources/julia/typed_code.h"

#include "sources/julia/typed_values.h"

/* These bound the stack that the walks need. Deeper parts are left out. */
enum { DEEPEST_EXPRESSION = 8, DEEPEST_LINE_TABLE = 16, MOST_PLACES = 256 };

/* ---- Statements ---- */

static term_id code_term(uintptr_t code, int depth);

static term_id term_with_items(enum term_kind kind, const char *text, uintptr_t vector, int depth) {
    struct items items = items_of(vector, JL_VECTOR_OF_ANY);
    size_t mark = terms_mark();
    for (size_t i = 0; i < items.count; i++)
        terms_push(code_term(item_at(items, i), depth));
    return terms_close(mark, kind, 0, text);
}

static term_id phi_term(uintptr_t phi, int depth) {
    struct items edges = items_of(FIELD(phi, PHI, edges), JL_VECTOR_OF_INT32),
                 values = items_of(FIELD(phi, PHI, values), JL_VECTOR_OF_ANY);
    size_t mark = terms_mark();
    for (size_t i = 0; i < edges.count; i++)
        terms_push(TERM(TERM_EDGE, (uint32_t)int32_at(edges, i), NULL,
                        code_term(item_at(values, i), depth)));
    return terms_close(mark, TERM_PHI, 0, NULL);
}

static term_id code_term(uintptr_t code, int depth) {
    if (!code || depth++ > DEEPEST_EXPRESSION)
        return 0;
    if (is_a(code, JL_RESULT))
        return LEAF_TERM(TERM_RESULT, FIELD(code, RESULT, id), NULL);
    if (is_a(code, JL_GLOBAL))
        return term_of_global(code);
    if (is_a(code, JL_EXPR))
        return term_with_items(TERM_EXPRESSION, text_of_symbol(word_of(code, EXPR_HEAD)),
                               word_of(code, EXPR_ARGUMENTS), depth);
    if (is_a(code, JL_ARGUMENT))
        return LEAF_TERM(TERM_SLOT, FIELD(code, ARGUMENT, n), NULL);
    if (is_a(code, JL_SLOT))
        return LEAF_TERM(TERM_SLOT, FIELD(code, SLOT, id), NULL);
    if (is_a(code, JL_QUOTE))
        return TERM(TERM_QUOTE, 0, NULL, term_of_value(FIELD(code, QUOTE, value)));
    if (is_a(code, JL_GOTO))
        return LEAF_TERM(TERM_GOTO, FIELD(code, GOTO, label), NULL);
    if (is_a(code, JL_GOTO_IF_NOT))
        return TERM(TERM_GOTO, FIELD(code, GOTO_IF_NOT, dest), NULL,
                    code_term(FIELD(code, GOTO_IF_NOT, cond), depth));
    if (is_a(code, JL_RETURN))
        return TERM(TERM_RETURN, 0, NULL, code_term(FIELD(code, RETURN, val), depth));
    if (is_a(code, JL_PHI))
        return phi_term(code, depth);
    if (is_a(code, JL_PI))
        return TERM(TERM_PI, 0, NULL, code_term(FIELD(code, PI, val), depth),
                    term_of_value(FIELD(code, PI, typ)));
    if (is_a(code, JL_CATCH_PHI))
        return term_with_items(TERM_CATCH_PHI, NULL, FIELD(code, CATCH_PHI, values), depth);
    if (is_a(code, JL_UPSILON))
        return TERM(TERM_UPSILON, 0, NULL, code_term(FIELD(code, UPSILON, val), depth));
    if (is_a(code, JL_ENTER))
        return TERM(TERM_ENTER, FIELD(code, ENTER, catch_dest), NULL,
                    code_term(FIELD(code, ENTER, scope), depth));
    return term_of_value(code);
}

/* ---- Places ---- */

static term_id place_term(const char *function, uintptr_t file, int32_t line, term_id caller) {
    return TERM(TERM_PLACE, line < 0 ? 0 : (uint32_t)line, NULL,
                function ? LEAF_TERM(TERM_SYMBOL, 0, function) : 0,
                is_a(file, JL_SYMBOL) ? term_of_value(file) : 0, caller);
}

/* Julia 1.10 has a table of LineInfoNodes, each with the index of its caller's. Indices start at 1.
 */
static term_id place_in_line_table(struct items table, int32_t index) {
    uintptr_t chain[MOST_PLACES];
    size_t count = 0;
    term_id place = 0;
    while (count < MOST_PLACES && !place) {
        uintptr_t entry = item_at(table, (size_t)index - 1);
        if (!is_a(entry, JL_LINE_INFO) || !HAS_FIELD(LINE_INFO, inlined_at))
            break;
        place = terms_recall(entry);
        chain[count] = entry;
        count += !place;
        index = NARROW_FIELD(int32_t, entry, LINE_INFO, inlined_at);
    }
    while (count--) {
        uintptr_t entry = chain[count];
        place =
            terms_remember(entry, place_term(name_of_definition(FIELD(entry, LINE_INFO, method)),
                                             FIELD(entry, LINE_INFO, file),
                                             NARROW_FIELD(int32_t, entry, LINE_INFO, line), place));
    }
    return place;
}

/* The table is a Vector{Any} or a Vector{LineInfoNode}, and holds pointers either way. */
static struct items line_table_of(uintptr_t code) {
    uintptr_t table = FIELD(code, CODE_INFO, linetable);
    if (!table || word_of(type_of(table), TYPE_NAME) !=
                      word_of(code_objects.types[JL_VECTOR_OF_ANY], TYPE_NAME))
        return (struct items){0};
    uintptr_t element = item_at(items_of(word_of(type_of(table), TYPE_PARAMETERS), JL_SVEC), 0);
    return element == code_objects.types[JL_LINE_INFO] ? items_of_vector(table)
                                                       : items_of(table, JL_VECTOR_OF_ANY);
}

static uintptr_t file_of_definition(uintptr_t definition) {
    if (is_a(definition, JL_INSTANCE))
        definition = word_of(definition, INSTANCE_DEFINITION);
    return is_a(definition, JL_METHOD) ? word_of(definition, METHOD_FILE) : definition;
}

/* Julia 1.12 has a tree of DebugInfos. An entry's "line" is a statement of the DebugInfo that the
 * code was optimized from, if there is one, and its edge leads into an inlined function. Appends
 * the statement's places to `*place`. Returns false if the statement has no place of its own. */
static bool add_debug_places(term_id *place, uintptr_t info, int32_t statement,
                             const char *function, int depth) {
    for (int i = 0; i < MOST_PLACES && is_a(info, JL_DEBUG_INFO); i++) {
        uintptr_t definition = FIELD(info, DEBUG_INFO, def),
                  earlier = FIELD(info, DEBUG_INFO, linetable),
                  table = FIELD(info, DEBUG_INFO, codelocs);
        if (!is_a(table, JL_STRING) || statement < 0 || depth > DEEPEST_LINE_TABLE)
            return false;
        struct code_location at = code_objects.location(table, (size_t)statement);
        if (at.line < 0 || (at.line == 0 && at.edge == 0))
            return false;
        function = is_a(definition, JL_SYMBOL) ? function : name_of_definition(definition);
        if (!is_a(earlier, JL_DEBUG_INFO) || statement == 0)
            *place = place_term(function, file_of_definition(definition), at.line, *place);
        else if (!add_debug_places(place, earlier, at.line, function, depth + 1))
            return false;
        info = item_at(items_of(FIELD(info, DEBUG_INFO, edges), JL_SVEC), (size_t)at.edge - 1);
        statement = at.statement;
        function = "macro expansion";
    }
    return true;
}

/* A statement with no place of its own has that of the one before it, as in the machine code. */
static term_id place_of(uintptr_t code, size_t index, const char *function, term_id previous) {
    term_id place = 0;
    if (code_objects.location)
        return add_debug_places(&place, FIELD(code, CODE_INFO, debuginfo), (int32_t)index + 1,
                                function, 0)
                   ? place
                   : previous;
    place = place_in_line_table(
        line_table_of(code),
        int32_at(items_of(FIELD(code, CODE_INFO, codelocs), JL_VECTOR_OF_INT32), index));
    return place ? place : previous;
}

/* ---- Functions ---- */

static term_id statements_term(uintptr_t code, const char *function, term_id place) {
    struct items statements = items_of(FIELD(code, CODE_INFO, code), JL_VECTOR_OF_ANY),
                 types = items_of(FIELD(code, CODE_INFO, ssavaluetypes), JL_VECTOR_OF_ANY);
    size_t mark = terms_mark();
    for (size_t i = 0; i < statements.count; i++) {
        place = place_of(code, i, function, place);
        terms_push(TERM(TERM_STATEMENT, 0, NULL, code_term(item_at(statements, i), 0),
                        term_of_value(item_at(types, i)), place));
    }
    return terms_close(mark, TERM_LIST, 0, NULL);
}

static term_id slot_names_term(uintptr_t code) {
    struct items names = items_of(FIELD(code, CODE_INFO, slotnames), JL_VECTOR_OF_SYMBOL);
    size_t mark = terms_mark();
    for (size_t i = 0; i < names.count; i++)
        terms_push(term_of_value(item_at(names, i)));
    return terms_close(mark, TERM_LIST, 0, NULL);
}

static void add_function(uintptr_t instance, uintptr_t code, uintptr_t return_type) {
    const char *name = name_of_definition(instance);
    uintptr_t definition = word_of(instance, INSTANCE_DEFINITION), module = definition;
    uint32_t argument_count = 0;
    term_id place = 0, rest = 0;
    if (is_a(definition, JL_METHOD)) {
        module = FIELD(definition, METHOD, module);
        argument_count = NARROW_FIELD(uint32_t, definition, METHOD, nargs);
        place = place_term(name, word_of(definition, METHOD_FILE),
                           (int32_t)word_of(definition, METHOD_LINE), 0);
        if (NARROW_FIELD(uint8_t, definition, METHOD, isva))
            rest = LEAF_TERM(TERM_SLOT, argument_count, NULL);
    }
    TERM(TERM_FUNCTION, argument_count, NULL, term_of_value(instance), term_of_value(module), place,
         rest, term_of_value(return_type), slot_names_term(code),
         statements_term(code, name, place));
}

bool typed_code_is_wanted(void) {
    return tracer_start() && code_objects_are_known() && !code_objects.is_precompiling();
}

static struct field optional_text(const char *text) { return TEXT(text ? text : ""); }

void typed_code_record(uintptr_t instance, uintptr_t code, uintptr_t return_type,
                       struct machine_function machine) {
    /* Julia turns a stack overflow into an exception. Let that happen here, with no lock held. */
    enum { STACK_MARGIN = 24 << 10 };
    (void)*((volatile const char *)__builtin_frame_address(0) - STACK_MARGIN);
    if (!is_a(instance, JL_INSTANCE) || !is_a(code, JL_CODE_INFO) || !catalog_lock())
        return;
    if (terms_begin())
        add_function(instance, code, return_type);
    if (terms_field().bytes)
        CATALOG_WRITE(RECORD_TYPED, NUMBER(instance), optional_text(name_of_definition(instance)),
                      optional_text(machine.symbol), optional_text(machine.wrapper_symbol),
                      optional_text(machine.image), NUMBER(machine.offset), NUMBER(machine.size),
                      terms_field());
    catalog_unlock();
}
