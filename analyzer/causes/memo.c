#include "causes/memo.h"

#include "base/containers.h"
#include "causes/evidence.h"

enum { RECENT_BITS = 10 };

struct answered {
    struct question question;
    const void *answer;
};

struct memo {
    GHashTable *all;                          /* answers by question */
    struct answered recent[1 << RECENT_BITS]; /* much quicker to look in */
};

DEFINE_KEY_FUNCTIONS(question)

struct memo *memo_new(void) {
    struct memo *memo = g_new0(struct memo, 1);
    memo->all = g_hash_table_new_full(hash_question, equal_question, g_free, NULL);
    return memo;
}

void memo_free(struct memo *memo) {
    g_hash_table_unref(memo->all);
    g_free(memo);
}

static struct answered *recent_place(struct memo *memo, const struct question *question) {
    uint64_t sum = question->asker + question->numbers[0];
    for (size_t i = 0; i < G_N_ELEMENTS(question->about); i++)
        sum += (uintptr_t)question->about[i];
    return &memo->recent[sum * 0x9e3779b97f4a7c15U >> (64 - RECENT_BITS)];
}

const void *memo_ask(const struct evidence *evidence, answer_function *answer,
                     struct question question) {
    struct memo *memo = evidence->memo;
    question.asker = (uintptr_t)answer;
    if (!memo)
        return answer(evidence, &question);
    struct answered *recent = recent_place(memo, &question);
    if (equal_question(&recent->question, &question))
        return recent->answer;
    gpointer found;
    if (!g_hash_table_lookup_extended(memo->all, &question, NULL, &found)) {
        found = (gpointer)answer(evidence, &question);
        g_hash_table_insert(memo->all, g_memdup2(&question, sizeof question), found);
    }
    *recent = (struct answered){question, found};
    return found;
}
