/* Keeps that many blocks, each with a pointer to the one before and one to a random earlier one. It
 * prints "ready", and ends at a line of input. */
#include <stdio.h>
#include <stdlib.h>

struct node {
    struct node *previous, *other;
    long value;
};

struct node **nodes;

int main(int count, char **arguments) {
    long total = count > 1 ? strtol(arguments[1], NULL, 10) : 1;
    nodes = malloc((size_t)total * sizeof *nodes);
    for (long i = 0; i < total; i++) {
        nodes[i] = malloc(sizeof **nodes);
        *nodes[i] = (struct node){i ? nodes[i - 1] : NULL, nodes[random() % (i + 1)], i};
    }
    puts("ready");
    return fflush(stdout) || getchar() == 0;
}
