// Allocates while exceptions unwind, and in the destructors of thread-local objects.
#include <stdexcept>
#include <thread>

#include "case.h"

CASE void while_unwinding() { CHURN(1, 24); }
CASE void at_thread_end() { CHURN(2, 24); }

struct Guard {
    void (*action)();
    ~Guard() { action(); }
};

CASE void fail(int depth) {
    Guard guard{while_unwinding};
    if (depth == 0)
        throw std::runtime_error("a text too long for a small string");
    fail(depth - 1);
}

int main() {
    for (int i = 0; i < 100; i++)
        std::thread([] {
            thread_local Guard guard{at_thread_end};
            try {
                fail(4);
            } catch (const std::exception &) {
            }
        }).join();
    puts("while_unwinding 500 12000 0\nat_thread_end 200 4800 0");
}
