/* Allocates as it is told through a FIFO, a letter at a time, and exits with 3 at the letter q.
 * Usage: obeys FIFO */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MIB = 1 << 20 };
static void *volatile held[64], *volatile passing;
static int count;

__attribute__((noinline)) static void hoard(void) { held[count++] = malloc(MIB); /* the hoard */ }

__attribute__((noinline)) static void churn(void) {
    for (int i = 0; i < 1000; i++) {
        passing = malloc(100);
        free(passing);
    }
}

static void strange(void);

int main(int argc, char **argv) {
    int orders = open(argv[1], O_RDWR);
    dprintf(1, "\033[2J\033[Hready to obey\n");
    for (char order; read(orders, &order, 1) == 1 && order != 'q';) {
        if (order == 'h')
            hoard();
        if (order == 'f')
            free(held[--count]);
        if (order == 'c')
            churn();
        if (order == 's')
            strange();
    }
    dprintf(2, "last words\n");
    return 3;
}

#line 1 "日本\033[2J\n.c"
__attribute__((noinline)) static void strange(void) { held[count++] = malloc(2048); }
