/* Uses alloctrace.h. Each function makes blocks of its own size, and prints what must be recorded.
 */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "case.h"
#include <alloctrace/alloctrace.h>

CASE void in_outer(void) { CHURN(10, 101); }
CASE void in_inner(void) { CHURN(50000, 102); }
CASE void outside(void) { CHURN(30, 103); }
CASE void unrecorded(void) { CHURN(2000000, 104); }
CASE void in_child(void) { CHURN(7, 105); }

CASE void *on_other_thread(void *unused) {
    CHURN(40, 106);
    return NULL;
}

static void regions(void) {
    pthread_t thread;
    alloctrace_region_begin("outer");
    in_outer();
    CHECK(pthread_create(&thread, NULL, on_other_thread, NULL) == 0);
    pthread_join(thread, NULL);
    alloctrace_region_begin("inner");
    in_inner();
    if (fork() == 0) {
        in_child();
        _exit(0);
    }
    wait(NULL);
    alloctrace_region_end();
    in_outer();
    alloctrace_region_end();
    alloctrace_region_end(); /* one too many */
    alloctrace_region_begin("empty");
    alloctrace_region_end();
    outside();
}

enum { BLOCKS = 1000 };
static void *blocks[BLOCKS];

CASE void recorded(void) {
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = malloc(107);
}

static void pauses(void) {
    unrecorded();
    void *early = keep(malloc(108));
    alloctrace_resume();
    free(early);
    recorded();
    alloctrace_pause();
    for (int i = 3; i < BLOCKS; i++)
        free(i % 2 ? blocks[i] : realloc(blocks[i], 5000));
    unrecorded();
    alloctrace_resume();
    outside();
    alloctrace_pause();
    printf("recorded %d %d %d\noutside 30 3090 0\nunrecorded 0 0 0\npauses 0 0 0\n", BLOCKS,
           BLOCKS * 107, 3 * 107);
}

static char arena[3 * BLOCKS];

CASE void from_arena(int count) {
    for (int i = 0; i < count; i++)
        alloctrace_pool_allocate("arena", arena + 3L * i, 3);
}

static void pools(void) {
    from_arena(BLOCKS);
    alloctrace_pause();
    alloctrace_pool_free_all("arena");
    alloctrace_resume();
    from_arena(10);
    alloctrace_pause();
    for (int i = 0; i < 8; i++)
        alloctrace_pool_free("arena", arena + 3L * i);
    printf("from_arena %d %d 6\n", BLOCKS + 10, 3 * (BLOCKS + 10));
}

/* Allocates as many blocks as each line of its input says, and answers. */
CASE void serve(void) {
    char line[32];
    while (fgets(line, sizeof line, stdin)) {
        for (long i = strtol(line, NULL, 10); i > 0; i--)
            free(keep(malloc(109)));
        CHECK(write(STDOUT_FILENO, "\n", 1) == 1);
    }
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "regions") == 0)
        regions();
    else if (strcmp(mode, "pauses") == 0)
        pauses();
    else if (strcmp(mode, "pools") == 0)
        pools();
    else if (strcmp(mode, "serve") == 0)
        serve();
    else
        printf("present %d\n", alloctrace_is_present() + (dlerror() != NULL));
}
