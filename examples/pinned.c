/* Frees nearly all that it allocates, and stays large. docs/resident.md reads the trace. */
#include <stdlib.h>
#include <string.h>

enum { RECORDS = 64000, EVERY = 16 };

char *records[RECORDS], *keys[RECORDS / EVERY], *table;

int main(void) {
    for (int i = 0; i < RECORDS; i++) {
        records[i] = memset(malloc(1000), 'x', 1000);
        if (i % EVERY == EVERY - 1)
            keys[i / EVERY] = strndup(records[i], 80);
    }
    for (int i = 0; i < RECORDS; i++)
        free(records[i]);
    table = calloc(100, 1 << 20); /* never written */
}
