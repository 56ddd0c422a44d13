/* Loads plug-ins that use up the static thread-local storage, and then waits for input. Built with
 * -DSIZE, it is such a plug-in. */
#ifdef SIZE
static __thread __attribute__((tls_model("initial-exec"))) char storage[SIZE];
char *address(void) { return storage; }
#else
#include <dlfcn.h>
#include <stdio.h>
#include <sys/prctl.h>

int main(int argc, char **argv) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    for (int i = 1; i < argc; i++)
        dlopen(argv[i], RTLD_NOW);
    puts("ready");
    fflush(stdout);
    return getchar() != '\n';
}
#endif
