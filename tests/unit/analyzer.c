/* The analyzer's own data structures and parsers, apart from any trace. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/numbers.h"
#include "frames/names.h"
#include "replay/ranges.h"
#include "trace/cursor.h"

static void blocks_agree_with_a_hash_table(void **state) {
    struct blocks blocks = {0};
    g_autoptr(GHashTable) model = g_hash_table_new(NULL, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (uint64_t size = 1; size < 300000; size++) {
        uint64_t address = 8 * (uint64_t)g_rand_int_range(random, 1, 40000);
        gpointer key = GSIZE_TO_POINTER(address);
        uint64_t expected = GPOINTER_TO_SIZE(g_hash_table_lookup(model, key));
        if (g_rand_boolean(random)) {
            assert_int_equal(blocks_put(&blocks, (struct block){address, size}).address,
                             expected ? address : 0);
            g_hash_table_insert(model, key, GSIZE_TO_POINTER(size));
        } else {
            assert_int_equal(blocks_take(&blocks, address).size, expected);
            g_hash_table_remove(model, key);
        }
    }
    assert_int_equal(blocks.count, g_hash_table_size(model));
    blocks_deinit(&blocks);
}

static void check_all_blocks(const struct blocks *blocks, GHashTable *model) {
    struct block each;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (uint64_t place = 0; blocks_next(blocks, &place, &each);) {
        const struct block *expected = g_hash_table_lookup(model, GSIZE_TO_POINTER(each.address));
        assert_non_null(expected);
        assert_memory_equal(&each, expected, sizeof each);
        assert_true(g_hash_table_add(seen, GSIZE_TO_POINTER(each.address)));
    }
    assert_int_equal(g_hash_table_size(seen), g_hash_table_size(model));
    assert_int_equal(blocks->count, g_hash_table_size(model));
}

/* The table fills, drains and fills elsewhere, with dense and sparse addresses, and with sizes on
 * both sides of what a district holds. */
static void many_blocks_agree_with_a_hash_table(void **state) {
    static const uint64_t strides[] = {1, 48, 70001}, sizes[] = {0, 24, 65533, 65534, 1UL << 40};
    static const struct {
        uint64_t base;
        int puts_in_100;
    } rounds[] = {{1, 90}, {1, 0}, {1, 0}, {UINT64_MAX << 44, 70}};
    struct blocks blocks = {0};
    g_autoptr(GHashTable) model = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t round = 0; round < G_N_ELEMENTS(rounds); round++) {
        for (int i = 0; i < 200000; i++) {
            uint64_t address = rounds[round].base + strides[i % 3] * (g_rand_int(random) % 50000);
            gpointer key = GSIZE_TO_POINTER(address);
            const struct block *known = g_hash_table_lookup(model, key);
            struct block expected = known ? *known : (struct block){0}, got;
            struct block found = blocks_find(&blocks, address);
            assert_memory_equal(&found, &expected, sizeof found);
            if (g_rand_int_range(random, 0, 100) < rounds[round].puts_in_100) {
                struct block block = {address,
                                      sizes[g_rand_int(random) % G_N_ELEMENTS(sizes)],
                                      g_rand_int(random),
                                      {g_rand_int(random)}};
                got = blocks_put(&blocks, block);
                g_hash_table_insert(model, key, g_memdup2(&block, sizeof block));
            } else {
                got = blocks_take(&blocks, address);
                g_hash_table_remove(model, key);
            }
            assert_memory_equal(&got, &expected, known ? sizeof got : sizeof got.address);
        }
        check_all_blocks(&blocks, model);
    }
    assert_non_null(blocks.districts);
    blocks_deinit(&blocks);
}

struct freed {
    uint64_t bytes, allocations;
};

static void count_freed(void *context, const struct block *block, uint64_t bytes, bool last) {
    ((struct freed *)context)->bytes += bytes;
    ((struct freed *)context)->allocations += last;
}

static void a_range_is_freed_with_its_last_piece(void **state) {
    g_autoptr(GTree) ranges = ranges_new();
    struct freed freed = {0};
    ranges_put(ranges, (struct block){0x10000, 0x2800});
    ranges_release(ranges, 0x11000, 1, 4096, count_freed, &freed);
    assert_int_equal(freed.bytes, 0x1000);
    assert_int_equal(freed.allocations, 0);
    assert_false(ranges_contain(ranges, 0x11000));
    assert_true(ranges_contain(ranges, 0x12000));
    ranges_release(ranges, 0, 0x100000, 4096, count_freed, &freed);
    assert_int_equal(freed.bytes, 0x2800);
    assert_int_equal(freed.allocations, 1);
}

static void names_shorten(void **state) {
    static const char *const pairs[][2] = {
        {"std::vector<int, std::allocator<int> >::push_back(int const&)", "std::vector::push_back"},
        {"(anonymous namespace)::A::get[abi:cxx11]() const &", "A::get"},
        {"operator<< <char>(S&, char)", "operator<<"},
        {"M::operator()(int) const", "M::operator()"},
        {"operator new[](unsigned long)", "operator new[]"},
        {"<T as a::B>::f::<fn() -> u8>", "<T as a::B>::f"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        assert_string_equal(name_shorten(pairs[i][0]), pairs[i][1]);
    assert_true(name_matches("ns::A<int>::f(int)", "A::f"));
    assert_false(name_matches("ns::off(int)", "f"));
}

static void a_cursor_stops_at_the_end(void **state) {
    struct cursor cursor = cursor_over("\xe5\x8e\x26\x01\x02\x85", 6);
    assert_int_equal(cursor_varint(&cursor), 624485);
    assert_int_equal(cursor_fixed(&cursor, 2), 0x201);
    assert_false(cursor.failed);
    assert_int_equal(cursor_varint(&cursor), 0);
    assert_true(cursor.failed);
}

static void numbers_read_well(void **state) {
    assert_string_equal(format_count(1234567).text, "1,234,567");
    assert_string_equal(format_bytes(1023).text, "1023 B");
    assert_string_equal(format_bytes((1 << 20) - 1).text, "1.0 MiB");
    assert_string_equal(format_bytes(UINT64_MAX).text, "16.0 EiB");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_agree_with_a_hash_table),
        cmocka_unit_test(many_blocks_agree_with_a_hash_table),
        cmocka_unit_test(a_range_is_freed_with_its_last_piece),
        cmocka_unit_test(names_shorten),
        cmocka_unit_test(a_cursor_stops_at_the_end),
        cmocka_unit_test(numbers_read_well),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
