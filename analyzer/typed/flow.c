#include "typed/flow.h"

/* Statements are visited from the last. A jump backward is taken to reach a return, so a loop is
 * never on the way to a throw. */
void flow_find_throws(struct typed_statement *statements, size_t count) {
    for (size_t i = count; i-- > 0;) {
        struct typed_statement *statement = &statements[i];
        bool next_throws = i + 1 < count && statements[i + 1].leads_to_throw;
        bool jump_throws = statement->jump > i + 1 && statement->jump <= count &&
                           statements[statement->jump - 1].leads_to_throw;
        if (statement->kind == TYPED_RETURN)
            statement->leads_to_throw = statement->operand_count == 0;
        else if (statement->jump)
            statement->leads_to_throw = jump_throws && (next_throws || statement->always_jumps);
        else
            statement->leads_to_throw = next_throws;
    }
}
