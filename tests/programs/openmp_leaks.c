/* Leaks nothing; or, with an argument, 100 bytes in each of four threads and 3,000 from omp_alloc.
 */
#include <omp.h>
#include <stdlib.h>

static void *volatile block;

int main(int count, char **arguments) {
#pragma omp parallel num_threads(4)
    {
        void *volatile own = malloc(100);
        if (count == 1)
            free(own);
#pragma omp task
        free(malloc(8));
#pragma omp critical
        block = NULL;
    }
    block = omp_alloc(3000, omp_default_mem_alloc);
    if (count == 1)
        omp_free(block, omp_default_mem_alloc);
}
