/* The tables and locks of preload/base, each compared with a plain array. */
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/lock.h"
#include "base/spans.h"
#include "base/table.h"
#include "faults.h"

#include <cmocka.h>

enum { KEYS = 20 * 1000, THREADS = 3 };

static void test_table_holds_what_was_put_last(void **state) {
    static uint64_t model[KEYS];
    struct table table = {.hash_of = table_hash_of_key};
    assert_true(table_reset(&table));
    for (uint64_t turn = 1; turn < (uint64_t)5 * KEYS; turn++) {
        uint64_t key = 1 + hash_word(turn) % (KEYS - 1);
        model[key] = turn % 3 ? turn : 0;
        assert_true(table_put(&table, key, model[key]));
    }
    table_remove_range(&table, UINT64_MAX, 100, 50);
    for (uint64_t key = 150; key < 200; key++)
        table_remove(&table, key);
    for (uint64_t key = 0; key < KEYS; key++)
        assert_int_equal(table_get(&table, key), key >= 100 && key < 200 ? 0 : model[key]);
}

static void test_table_that_cannot_grow_keeps_its_entries(void **state) {
    struct table table = {.hash_of = table_hash_of_key};
    faults_inject(SYS_mmap, 2, ENOMEM);
    assert_true(table_reset(&table));
    uint64_t refused = 1;
    while (table_put(&table, refused, refused + 7))
        refused++;
    table_clear(&table);
    assert_int_equal(faults_count(), 2);
    faults_clear();
    assert_int_equal(table_get(&table, refused), 0);
    assert_true(table_put(&table, refused, refused + 7));
    for (uint64_t key = 1; key <= refused; key++)
        assert_int_equal(table_get(&table, key), key + 7);
}

static struct table shared_table = {.hash_of = table_hash_of_key};
static struct lock shared_lock;
static uint64_t insertions, wrong_values;

/* Looks each key up without the lock, and inserts it if it is still missing under the lock. */
static void *find_or_insert(void *unused) {
    for (uint64_t key = 1; key <= KEYS; key++) {
        uint64_t value = table_get(&shared_table, key);
        if (value && value != 3 * key)
            ADD(wrong_values, 1);
        if (value)
            continue;
        lock_acquire(&shared_lock);
        if (!table_get(&shared_table, key))
            insertions += table_put(&shared_table, key, 3 * key);
        lock_release(&shared_lock);
    }
    return NULL;
}

static void test_table_is_read_while_it_grows(void **state) {
    assert_true(table_reset(&shared_table));
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, find_or_insert, NULL), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(insertions, KEYS);
    assert_int_equal(wrong_values, 0);
}

static void test_lock_refuses_its_own_holder(void **state) {
    struct lock lock = {0};
    assert_true(lock_try_acquire(&lock));
    assert_false(lock_try_acquire(&lock));
    lock_release(&lock);
    assert_true(lock_try_acquire(&lock));
}

static void test_spans_replace_those_they_overlap(void **state) {
    enum { ADDRESSES = 4000, LONGEST = 9 };
    static struct span model[ADDRESSES + LONGEST];
    struct spans spans = {0};
    for (uintptr_t turn = 1; turn < ADDRESSES; turn++) {
        uintptr_t start = hash_word(turn) % ADDRESSES;
        struct span span = {start, start + 1 + turn % LONGEST, turn % 5 ? (void *)turn : NULL};
        spans_replace(&spans, span);
        for (uintptr_t at = span.start; at < span.end; at++) {
            struct span old = model[at];
            memset(model + old.start, 0, (old.end - old.start) * sizeof *model);
        }
        for (uintptr_t at = span.start; span.value && at < span.end; at++)
            model[at] = span;
    }
    for (uintptr_t at = 0; at < COUNT_OF(model); at++) {
        const struct span *found = spans_find(&spans, at);
        assert_ptr_equal(found ? found->value : NULL, model[at].value);
    }
}

static void test_spans_that_cannot_grow_keep_their_entries(void **state) {
    struct spans spans = {0};
    faults_inject(SYS_mmap, 1, ENOMEM);
    uintptr_t next = 1;
    for (; !faults_count(); next++)
        spans_replace(&spans, (struct span){next, next + 1, (void *)next});
    faults_clear();
    assert_null(spans_find(&spans, next - 1));
    for (uintptr_t at = 1; at < next - 1; at++)
        assert_ptr_equal(spans_find(&spans, at)->value, at);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_table_holds_what_was_put_last),
        cmocka_unit_test(test_table_that_cannot_grow_keeps_its_entries),
        cmocka_unit_test(test_table_is_read_while_it_grows),
        cmocka_unit_test(test_lock_refuses_its_own_holder),
        cmocka_unit_test(test_spans_replace_those_they_overlap),
        cmocka_unit_test(test_spans_that_cannot_grow_keep_their_entries),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
