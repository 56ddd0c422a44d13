/* Allocation wrappers with names that tell nothing, and functions that only look like wrappers.
 * Each way to allocate is used a different number of times. */
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

struct node {
    struct node *next;
    size_t length;
};

void *volatile sink;
static volatile size_t total, some = 40;

APART void *obtain(size_t size) {
    void *block = malloc(size);
    if (!block)
        abort();
    return block;
}

APART void *counted(const char *purpose, size_t count, size_t size) {
    void *block = obtain(count * size);
    total += strlen(purpose);
    return block;
}

APART void *zeroed(size_t size) { return memset(obtain(size), 0, size); }

APART void *with_header(size_t size) {
    size_t *header = obtain(size + sizeof *header);
    *header = size;
    return header + 1;
}

APART void *on_boundary(size_t size) {
    void *block;
    return posix_memalign(&block, 64, size) ? NULL : block;
}

APART void *stretch(void *block, size_t size) {
    block = realloc(block, size);
    if (!block)
        abort();
    return block;
}

INLINED void *in_place(size_t size) {
    void *block = calloc(1, size);
    if (!block)
        abort();
    return block;
}

INLINED void *in_place_twice(size_t size) { return in_place(size); }

APART char *xstrdup(const char *text) {
    size_t size = strlen(text) + 1;
    return memcpy(obtain(size), text, size);
}

APART struct node *chooses_size(size_t first, size_t second) {
    struct node *node = obtain(sizeof *node);
    total += first + second;
    return node;
}

APART struct node *fills(size_t size) {
    struct node *node = obtain(size);
    node->length = size;
    return node;
}

APART void *keeps(size_t size) { return sink = obtain(size); }

APART void *reads_size(const struct node *node, size_t more) {
    void *block = obtain(node->length + more);
    total++;
    return block;
}

INLINED struct node *inlined_chooses(size_t step) {
    total += step;
    return obtain(sizeof(struct node));
}

INLINED struct node *inlined_fills(size_t size) {
    struct node *node = obtain(size);
    node->length = size;
    return node;
}

#define CALLER(name, times, call)                                                                  \
    APART void name(void) {                                                                        \
        for (volatile int i = 0; i < (times); i++)                                                 \
            sink = (call);                                                                         \
    }

CALLER(plain, 1, obtain(some))
CALLER(nested, 2, counted("test", some, 2))
CALLER(zeros, 3, zeroed(some))
CALLER(headers, 4, with_header(some))
CALLER(boundaries, 5, on_boundary(some))
CALLER(stretches, 6, stretch(NULL, some))
CALLER(inlines, 7, in_place_twice(some))
CALLER(inlines_constant, 8, in_place(24))
CALLER(copies, 9, xstrdup("text"))
CALLER(first, 10, chooses_size(some, some))
CALLER(second, 11, fills(some))
CALLER(third, 12, keeps(some))
CALLER(fourth, 13, reads_size(&(struct node){.length = some}, some))
CALLER(fifth, 14, inlined_chooses(some))
CALLER(sixth, 15, inlined_fills(some))

int main(void) {
    void (*volatile callers[])(void) = {
        plain,  nested, zeros,  headers, boundaries, stretches, inlines, inlines_constant,
        copies, first,  second, third,   fourth,     fifth,     sixth};
    for (size_t i = 0; i < sizeof callers / sizeof *callers; i++)
        callers[i]();
}
