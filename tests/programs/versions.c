/* Built twice: -DNEW is the next version of the same program. */
#include <alloctrace/alloctrace.h>
#include <unistd.h>

#include "case.h"

#ifdef NEW
#line 500 "renamed.c"
enum { GROWING = 30, SHRINKING = 5 };
CASE void fresh(void) { CHURN(7, 70); }
#else
enum { GROWING = 10, SHRINKING = 50 };
CASE void obsolete(void) { CHURN(9, 90); }
#endif

CASE void steady(void) { CHURN(100, 8); }
CASE void lean(void) { keep(NULL); }
CASE void known_leak(void) { keep(malloc(1000)); }
CASE void real_leak(void) { keep(malloc(24)); }

CASE void two_lines(void) {
    CHURN(GROWING, 16);
    CHURN(SHRINKING, 32);
}

int main(int argc, char **argv) {
#ifdef NEW
    fresh();
#else
    obsolete();
#endif
    for (int step = 0; step < 2; step++) {
        alloctrace_region_begin("step");
        steady();
        if (step)
            two_lines();
        alloctrace_region_end();
    }
    lean();
    known_leak();
    real_leak();
    puts("libc keeps a buffer for this");
    if (argc > 1)
        abort();
}
