/* A library whose OpenMP loops allocate `size` bytes in each of their 64 turns. */
#include <stdlib.h>
#include <unistd.h>

void spread(size_t size) {
#pragma omp parallel for num_threads(4)
    for (int i = 0; i < 64; i++)
        free(malloc(size));
}

void spread_dynamically(size_t size) {
#pragma omp parallel for num_threads(4) schedule(dynamic, 2)
    for (int i = 0; i < 64; i++) {
        free(malloc(size));
        usleep(200);
    }
}
