// Leaks by several ways.
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

void *volatile sink;

namespace store {
__attribute__((noinline)) void by_new() { sink = new char[1024]; }
__attribute__((noinline)) void by_vector() { sink = new std::vector<int>(512); }
} // namespace store

static inline __attribute__((always_inline)) void inlined() { sink = malloc(4096); }

extern "C" {
__attribute__((noinline)) void by_inlined() { inlined(); }
__attribute__((noinline)) void by_calloc() { sink = calloc(1, 8192); }
__attribute__((noinline)) void by_strdup() { sink = strdup(std::string(16383, 'x').c_str()); }
}

int main() {
    store::by_new();
    store::by_vector();
    by_inlined();
    by_calloc();
    by_strdup();
    sink = nullptr;
}
