// Every operator new and delete. Prints "function allocations bytes leaked_bytes".
#include <new>

#include "case.h"

static const auto wide = std::align_val_t(128);

CASE void by_plain() {
    operator delete(keep(operator new(10)));
    operator delete[](keep(operator new[](20)));
    operator delete(keep(operator new(30)), 30);
    operator delete[](keep(operator new[](40)), 40);
    operator delete(keep(operator new(0)));
    keep(operator new(5));
}

CASE void by_nothrow() {
    operator delete(keep(operator new(1, std::nothrow)), std::nothrow);
    operator delete[](keep(operator new[](2, std::nothrow)), std::nothrow);
}

CASE void by_aligned() {
    operator delete(keep(operator new(100, wide)), wide);
    operator delete[](keep(operator new[](200, wide)), wide);
    operator delete(keep(operator new(300, wide)), 300, wide);
    operator delete[](keep(operator new[](400, wide)), 400, wide);
    operator delete(keep(operator new(500, wide, std::nothrow)), wide, std::nothrow);
    operator delete[](keep(operator new[](600, wide, std::nothrow)), wide, std::nothrow);
}

CASE void in_handler() {
    CHURN(3, 11);
    std::set_new_handler(nullptr);
}

CASE void fail() {
    volatile size_t huge = size_t(1) << 60;
    std::set_new_handler(in_handler);
    try {
        keep(operator new(huge));
        CHECK(!"thrown");
    } catch (const std::bad_alloc &) {
        CHECK(!operator new(huge, std::nothrow));
    }
}

CASE void after_failure() {
    CHURN(2, 6);
    operator delete(keep(operator new(8)));
}

int main(int argc, char **) {
    by_plain();
    by_nothrow();
    by_aligned();
    if (argc > 1) {
        fail();
        puts("in_handler 3 33 0");
    }
    after_failure();
    puts("by_plain 6 105 5\nby_nothrow 2 3 0\nby_aligned 6 2100 0\nafter_failure 3 20 0");
}
