// A map in a namespace, and a static variable of a function.
#include <map>
#include <string>
#include <vector>

namespace store {
auto &names = *new std::map<int, std::string>; // the map
}

__attribute__((noinline)) static size_t remember(int count) {
    static auto *numbers = new std::vector<double>;
    numbers->resize(count); // the numbers
    return numbers->size();
}

int main() {
    for (int i = 0; i < 1000; i++)
        store::names[i] = std::string(100, 'c'); // the entries
    return remember(5000) != 5000;
}
