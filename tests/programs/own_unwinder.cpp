// Links a libunwind and a zstd of its own. Throws, and prints which libraries it got.
#include <dlfcn.h>
#include <stdexcept>

#include "case.h"

extern "C" int unw_backtrace(void **, int);

CASE void thrower() {
    CHURN(5, 8);
    throw std::runtime_error("expected");
}

int main() {
    try {
        thrower();
    } catch (const std::exception &error) {
        void *frames[16];
        printf("%s %d\n", error.what(), unw_backtrace(frames, 16));
    }
    for (const char *name : {"_Unwind_RaiseException", "unw_backtrace", "ZSTD_compress"}) {
        Dl_info found;
        CHECK(dladdr(dlsym(RTLD_DEFAULT, name), &found));
        puts(found.dli_fname);
    }
}
