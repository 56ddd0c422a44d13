/* An allocator that, like newer mimalloc, serves strdup without calling malloc. */
#include <stddef.h>
#include <string.h>

static _Alignas(16) char arena[1 << 23];
static size_t used;

static void *take(size_t size) {
    if (size > sizeof arena)
        return NULL;
    used += (size + 16) & ~(size_t)15;
    return arena + sizeof arena - used;
}

void *malloc(size_t size) { return take(size); }
void *calloc(size_t count, size_t size) { return take(count * size); }
void free(void *block) {}

void *realloc(void *old, size_t size) {
    void *block = take(size);
    return old ? memmove(block, old, size / 2) : block;
}

char *strdup(const char *text) { return memcpy(take(strlen(text) + 1), text, strlen(text) + 1); }
