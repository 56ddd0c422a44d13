// A library with a pool of threads, which the tests install where it is not own code.
#include <cstddef>

// Has a worker allocate `size` bytes, and waits for it. The calling thread allocates nothing.
void pool_run(size_t size);

// As pool_run, but no worker starts until two threads are in this call.
void pool_run_together(size_t size);

// Queues the same work and returns. No worker starts on it before pool_finish, which waits for all.
void pool_submit(size_t size);
void pool_finish();

// Starts a thread that allocates `size` bytes once `*go` is set, and then clears `*go`.
void pool_watch(volatile int *go, size_t size);
