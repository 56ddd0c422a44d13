/* Binary trees built 60 frames down: deep stacks whose inner frames keep changing. Usage: deep
 * [TREES] */
#include <stdio.h>
#include <stdlib.h>

struct node {
    struct node *left, *right;
};

__attribute__((noinline)) static struct node *grow(int height) {
    struct node *node = malloc(sizeof *node);
    node->left = height ? grow(height - 1) : NULL;
    node->right = height ? grow(height - 1) : NULL;
    return node;
}

__attribute__((noinline)) static long fell(struct node *node) {
    if (!node)
        return 0;
    long count = 1 + fell(node->left) + fell(node->right);
    free(node);
    return count;
}

__attribute__((noinline)) static long descend(int frames, long trees) {
    volatile long count = 0;
    if (frames)
        count = descend(frames - 1, trees);
    else
        while (trees--)
            count += fell(grow(10));
    return count;
}

int main(int argc, char **argv) {
    printf("%ld\n", descend(60, argc > 1 ? atol(argv[1]) : 1000));
    return 0;
}
