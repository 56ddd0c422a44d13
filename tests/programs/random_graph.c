/* Makes a random graph of blocks on four lines, from three globals, and prints it. */
#include <stdio.h>
#include <stdlib.h>

enum { NODES = 400, EDGES = 2 };

void *root_0, *root_1, *root_2;

#define MAKER(name)                                                                                \
    __attribute__((noinline)) static void *name(size_t size) {                                     \
        void *volatile block = calloc(1, size);                                                    \
        return block;                                                                              \
    }
MAKER(make_0)
MAKER(make_1)
MAKER(make_2)
MAKER(make_3)

int main(int count, char **arguments) {
    void *(*const makers[])(size_t) = {make_0, make_1, make_2, make_3};
    void **volatile *nodes = calloc(NODES, sizeof *nodes);
    srand((unsigned)atoi(arguments[1]));
    for (int i = 0; i < NODES; i++) {
        /* No size is 8 more than a multiple of 16, where glibc's own pointers would look inside. */
        int maker = rand() % 4, size = 32 + 16 * (rand() % 20);
        nodes[i] = makers[maker]((size_t)size);
        printf("node %d %d %d\n", i, maker, size);
    }
    /* Three trees, and then a few more edges, most of them within one tree. */
    for (int i = 3; i < NODES; i++) {
        int parent = i < 9 ? i % 3 : (i / 3 - 1) / 2 * 3 + i % 3;
        nodes[parent][nodes[parent][0] != NULL] = nodes[i];
        printf("edge %d %d\n", parent, i);
    }
    for (int from = 0; from < NODES; from++) {
        int to = rand() % (NODES / 3) * 3 + (rand() % 20 ? from % 3 : rand() % 3);
        if (rand() % 4 || to < 30)
            continue;
        nodes[from][EDGES] = nodes[to];
        printf("edge %d %d\n", from, to);
    }
    root_0 = nodes[0];
    root_1 = nodes[1];
    root_2 = nodes[2];
    free((void *)nodes);
}
