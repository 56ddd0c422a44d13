/* Loads Julia as a library, long after start-up. Usage: embed_julia LIBJULIA CODE */
#include <dlfcn.h>

#include "case.h"

int main(int argc, char **argv) {
    CHURN(1, 8);
    void *julia = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
    CHECK(julia);
    ((void (*)(void))dlsym(julia, "jl_init"))();
    void *(*evaluate)(const char *) = dlsym(julia, "jl_eval_string");
    CHECK(evaluate(argv[2]));
    ((void (*)(int))dlsym(julia, "jl_atexit_hook"))(0);
    return 0;
}
