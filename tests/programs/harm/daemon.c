/* Drops root's rights, allocates, and prints the descriptor that it gets next. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((noinline)) static void churn(void) {
    for (int i = 0; i < 200000; i++)
        free(malloc(100));
}

int main(void) {
    if (setuid(65534))
        return 1;
    churn();
    printf("%d\n", dup(0));
}
