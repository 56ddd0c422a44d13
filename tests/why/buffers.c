/* Each case is a function that allocates for one reason. The program prints, for each, its name,
 * its result and how often it called malloc and realloc. Link it with --wrap for both. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CASE __attribute__((noinline)) long

static volatile long calls;

void *__real_malloc(size_t size), *__real_realloc(void *block, size_t size);

void *__wrap_malloc(size_t size) {
    calls++;
    return __real_malloc(size);
}

void *__wrap_realloc(void *block, size_t size) {
    calls++;
    return __real_realloc(block, size);
}

__attribute__((noinline)) static long use(const void *block) {
    __asm__ volatile("" : : "r"(block) : "memory");
    return 1;
}

CASE grows_by_one(void) {
    int *items = NULL;
    long room = 0;
    for (long count = 1; count <= 1000; count++) {
        if (count > room)
            items = realloc(items, (room = count) * sizeof(int));
        items[count - 1] = 7;
    }
    long last = items[999];
    free(items);
    return last;
}

struct text {
    char *bytes;
    size_t length, room;
};

CASE doubles(void) {
    struct text line = {NULL, 0, 0};
    size_t first_room = 16;
    for (int i = 0; i < 3000; i++) {
        if (line.length == line.room) {
            line.room = line.room ? 2 * line.room : first_room;
            line.bytes = realloc(line.bytes, line.room);
        }
        line.bytes[line.length++] = 'x';
    }
    free(line.bytes);
    return (long)line.length;
}

CASE makes_scratch(void) {
    long sum = 0;
    for (int i = 0; i < 200; i++) {
        char *scratch = malloc(4096);
        char *other = malloc(64);
        sum += use(scratch) + use(other);
        free(scratch);
        free(other);
    }
    return sum;
}

/* These allocate what they need, and must get no advice. */
CASE keeps_all(void) {
    void *all[100];
    for (int i = 0; i < 100; i++)
        all[i] = malloc(48);
    for (int i = 0; i < 100; i++)
        free(all[i]);
    return use(all);
}

CASE replaces_with_larger(void) {
    void *volatile all[100] = {0};
    for (int i = 0; i < 200; i++) {
        free(all[i % 100]);
        all[i % 100] = malloc(16 + 16 * (size_t)i);
    }
    for (int i = 0; i < 100; i++)
        free(all[i]);
    return 0;
}

CASE shrinks(void) {
    char *block = malloc(100000);
    for (size_t size = 99000; size > 1000; size -= 1000)
        block = realloc(block, size);
    long result = use(block);
    free(block);
    return result;
}

#define RUN(name)                                                                                  \
    do {                                                                                           \
        long before = calls, result = name();                                                      \
        printf(#name " %ld %ld\n", result, calls - before);                                        \
    } while (0)

int main(void) {
    RUN(grows_by_one);
    RUN(doubles);
    RUN(makes_scratch);
    RUN(keeps_all);
    RUN(replaces_with_larger);
    RUN(shrinks);
}
