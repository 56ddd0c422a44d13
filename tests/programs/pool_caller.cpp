// Each piece of work has a size of its own, by which the tests find it.
#include <alloctrace/alloctrace.h>
#include <unistd.h>

#include <cstdlib>
#include <thread>

#include "pool.h"

static volatile int go, calls;

int main() {
    pool_run(1000001); // first
    pool_run(1000002); // second
    for (int i = 0; i < 3; i++) {
        alloctrace_region_begin("step");
        pool_run(1000003); // in a region
        alloctrace_region_end();
    }

    pool_submit(1000004); // queued first
    pool_submit(1000005); // queued second
    free(malloc(1));
    pool_finish();

    pool_watch(&go, 1000006);
    free(malloc(1));
    for (go = 1; go;)
        usleep(1000);

    std::thread other([] {
        pool_run_together(1000007);
        free(malloc(1));
    });
    pool_run_together(1000008);
    other.join();
    pool_run(1000009); // alone again
    calls = 1;
}
