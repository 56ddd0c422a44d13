// Threads that serve made-up requests, with exceptions, until the input ends. Then one leaks.
#include <atomic>
#include <cstdio>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>
#include <sys/prctl.h>
#include <thread>

static std::atomic<bool> is_ending;
static std::mutex cache_lock;
static std::map<int, std::string> cache;
static char *volatile last;

static void serve() {
    for (int request = 0; !is_ending; request++) {
        try {
            std::lock_guard<std::mutex> guard(cache_lock);
            cache[request % 500] = std::string(100 + request % 900, 'x');
            cache.erase((request + 250) % 500);
            if (request % 50 == 0)
                throw std::runtime_error("a bad request, with a long message");
        } catch (const std::runtime_error &) {
            std::this_thread::yield();
        }
    }
}

static __attribute__((noinline)) void counted() {
    for (int i = 0; i < 1000; i++)
        last = new char[72];
}

int main() {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    std::thread workers[] = {std::thread(serve), std::thread(serve), std::thread([] {
                                 getchar();
                                 is_ending = true;
                             })};
    puts("ready");
    fflush(stdout);
    serve();
    for (std::thread &worker : workers)
        worker.join();
    counted();
    puts("counted 1000 72000 72000");
}
