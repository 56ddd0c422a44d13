#include "pool.h"

#include <pthread.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <thread>

namespace {

struct Task {
    size_t size;
    bool is_on_heap;
    Task *next;
};

struct Pool {
    std::mutex mutex;
    std::condition_variable changed;
    Task *first = nullptr, **last = &first;
    int unfinished = 0, needed = 1;

    Pool() {
        pthread_t thread;
        pthread_create(&thread, nullptr, work, this);
        pthread_setname_np(thread, "pool");
    }

    static void *work(void *argument) {
        Pool &pool = *static_cast<Pool *>(argument);
        for (std::unique_lock<std::mutex> lock(pool.mutex);; pool.changed.notify_all()) {
            pool.changed.wait(lock, [&] { return pool.unfinished >= pool.needed; });
            for (; pool.first; pool.unfinished--) {
                Task *task = pool.first;
                pool.first = task->next;
                free(malloc(task->size));
                if (task->is_on_heap)
                    delete task;
            }
            pool.last = &pool.first;
        }
    }

    void add(Task *task, int tasks_needed) {
        std::unique_lock<std::mutex> lock(mutex);
        *last = task;
        last = &task->next;
        unfinished++;
        needed = tasks_needed;
        changed.notify_all();
    }

    void wait() {
        std::unique_lock<std::mutex> lock(mutex);
        changed.wait(lock, [&] { return unfinished == 0; });
    }
};

Pool &pool() {
    static Pool *only = new Pool;
    return *only;
}

void run(size_t size, int tasks_needed) {
    Task task = {size, false, nullptr};
    pool().add(&task, tasks_needed);
    pool().wait();
}

} // namespace

void pool_run(size_t size) { run(size, 1); }

void pool_run_together(size_t size) { run(size, 2); }

void pool_submit(size_t size) { pool().add(new Task{size, true, nullptr}, 1000); }

void pool_finish() {
    Task nothing = {1, false, nullptr};
    pool().add(&nothing, 1);
    pool().wait();
}

void pool_watch(volatile int *go, size_t size) {
    std::thread([=] {
        while (!*go)
            usleep(1000);
        free(malloc(size));
        *go = 0;
    }).detach();
}
