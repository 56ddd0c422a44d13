/* Keeps blocks from each kind of root. It exits from a function whose frame holds one of them. */
#include <stdio.h>
#include <stdlib.h>

#define CASE __attribute__((noinline)) static void

struct node {
    struct node *left, *right;
    char *volatile payload;
};

struct node *list;            /* the list's variable */
static __thread char *buffer; /* the thread's variable */
char *first_owner, *second_owner, *inside;

CASE make_list(void) {
    for (int i = 0; i < 50000; i++) {
        struct node *node = calloc(1, sizeof *node); /* a node */
        node->payload = calloc(1, 100);              /* a payload */
        node->right = list;
        if (list)
            list->left = node;
        list = node;
    }
}

CASE make_static(void) {
    static char *volatile remembered; /* the function's variable */
    remembered = calloc(1, 7000);     /* for a static */
    (void)remembered;
}

CASE make_others(void) {
    buffer = calloc(1, 6000);                     /* for a thread */
    first_owner = second_owner = calloc(1, 5000); /* for two */
    inside = calloc(1, 4000);                     /* for the middle */
    inside += 1000;
}

CASE lose(void) {
    struct node *volatile owner = calloc(1, sizeof *owner); /* a lost owner */
    owner->payload = calloc(1, 3000);                       /* a lost payload */
    owner = NULL;
}

CASE wipe_stack(void) {
    volatile char room[8192];
    for (size_t i = 0; i < sizeof room; i++)
        room[i] = 0;
}

CASE finish(void) {
    char *volatile local = calloc(1, 2000); /* for a frame */
    exit(!local || !*(char *volatile *)&buffer);
}

int main(void) {
    make_list();
    make_static();
    make_others();
    lose();
    wipe_stack();
    finish();
}
