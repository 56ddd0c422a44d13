#include "causes/julia/activations.h"

#include "base/patterns.h"

struct activation activation_before(const struct evidence *evidence, size_t end) {
    while (end && evidence->stack[end - 1]->traits & (FRAME_RUNTIME | FRAME_SYSTEM))
        end--;
    if (!end)
        return (struct activation){0};
    size_t index = end - 1;
    while (index && evidence->stack[index]->inlined)
        index--;
    return (struct activation){index, evidence->stack[end - 1],
                               typed_function_of(evidence->typed_code, evidence->stack[index])};
}

GPtrArray *activation_statements(const struct evidence *evidence, struct activation activation) {
    if (!activation.function)
        return g_ptr_array_new();
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct frame));
    for (size_t i = activation.index;
         i == activation.index || evidence->stack[i - 1] != activation.innermost; i++)
        g_array_append_vals(frames, evidence->stack[i], 1);
    return typed_statements_at(activation.function, (const void *)frames->data, frames->len);
}

bool julia_file_is_builtin(const char *file) {
    return !file || (file[0] != '/' && g_str_has_suffix(file, ".jl")) ||
           patterns_match("*/share/julia/*|*/stdlib/v1.*|*/AllocTrace/src/*", file);
}

const struct typed_place *statement_own_place(const struct typed_statement *statement) {
    for (size_t i = statement->place_count; i-- > 0;)
        if (!julia_file_is_builtin(statement->places[i].file) && statement->places[i].line)
            return &statement->places[i];
    return NULL;
}

bool statement_is(const struct typed_statement *statement, const char *builtins) {
    return statement && statement->kind == TYPED_BUILTIN &&
           patterns_match(builtins, statement->callee);
}

bool statement_assigns_global(const struct typed_statement *statement) {
    return statement->kind == TYPED_OTHER && g_strcmp0(statement->callee, "=") == 0 &&
           statement->operand_count == 2 && statement->operands->kind == OPERAND_GLOBAL;
}
