/* An OpenMP loop that loses every hundredth row. Its workers are still there at the end. */
#include "../case.h"

int main(void) {
#pragma omp parallel for num_threads(4)
    for (int i = 0; i < 400; i++) {
        double *row = keep(calloc(64, sizeof(double)));
        if (i % 100 != 50)
            free(row);
    }
}
