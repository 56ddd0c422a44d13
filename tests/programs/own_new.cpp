// A replacement of operator new that adds a header, as a plug-in or in a program.
#include <new>

#include "case.h"

static int served;

void *operator new(size_t size) {
    served++;
    return static_cast<char *>(keep(malloc(size + 16))) + 16;
}

void operator delete(void *block) noexcept { free(static_cast<char *>(keep(block)) - 16); }
void operator delete(void *block, size_t) noexcept { operator delete(block); }

extern "C" __attribute__((noinline)) void plugin_work(int count) {
    for (int i = 0; i < count; i++)
        operator delete[](keep(operator new[](8)));
    CHECK(served == count);
}

int main() { plugin_work(10); }
