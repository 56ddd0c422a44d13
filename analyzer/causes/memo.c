#include "causes/memo.h"

#include "base/containers.h"
#include "causes/evidence.h"

DEFINE_KEY_FUNCTIONS(question)

GHashTable *memo_new(void) {
    return g_hash_table_new_full(hash_question, equal_question, g_free, NULL);
}

const void *memo_ask(const struct evidence *evidence, answer_function *answer,
                     struct question question) {
    gpointer known;
    question.asker = (uintptr_t)answer;
    if (evidence->memo && g_hash_table_lookup_extended(evidence->memo, &question, NULL, &known))
        return known;
    const void *found = answer(evidence, &question);
    if (evidence->memo)
        g_hash_table_insert(evidence->memo, g_memdup2(&question, sizeof question), (gpointer)found);
    return found;
}
