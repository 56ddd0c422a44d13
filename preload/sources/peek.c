#include "sources/peek.h"

#include "base/sys.h"
#include "base/table.h"

enum { LINE_BYTES = 512, LINES = 64 };

static const struct root_namer *reader;
static uintptr_t starts[LINES], lines[LINES][LINE_BYTES / WORD];

void peek_begin(const struct root_namer *namer) {
    reader = namer;
    memset(starts, 0, sizeof starts);
}

uintptr_t peek_word(uintptr_t address) {
    if (address < PAGE_BYTES || address % WORD)
        return 0;
    uintptr_t start = address & -(uintptr_t)LINE_BYTES;
    size_t index = hash_word(start) % LINES;
    if (starts[index] != start && !reader->read(lines[index], (const void *)start, LINE_BYTES))
        memset(lines[index], 0, LINE_BYTES);
    starts[index] = start;
    return lines[index][(address - start) / WORD];
}

const char *peek_text(uintptr_t address, char *room, size_t capacity) {
    size_t length = 0;
    for (; length < capacity - 1; length++, address++) {
        uintptr_t word = peek_word(address & -(uintptr_t)WORD);
        if (!(room[length] = ((const char *)&word)[address % WORD]))
            break;
    }
    room[length] = '\0';
    return room;
}
