// Allocations deep inside the standard library.
#include <map>
#include <string>
#include <vector>

namespace shop {
template <class Item> struct Basket {
    std::vector<Item> items;
    __attribute__((always_inline)) void add(Item item) {
        items.push_back(item); // appends
    }
};

__attribute__((noinline)) size_t fill(int count) {
    Basket<long> basket;
    for (int i = 0; i < count; i++)
        basket.add(i); // calls add
    return basket.items.size();
}

__attribute__((noinline)) size_t fill(const char *name) {
    std::map<int, std::string> names;
    for (int i = 0; i < 10; i++)
        names[i] = name; // by name
    return names.size();
}
} // namespace shop

template <class A, class B> struct APairWithALongNameToMakeTheSymbolLong {};
template <int N> struct Tag {};
template <int N> struct Nest {
    using type = APairWithALongNameToMakeTheSymbolLong<Tag<N>, typename Nest<N - 1>::type>;
};
template <> struct Nest<0> { using type = int; };

template <class T> __attribute__((noinline)) size_t long_name() {
    return std::string(99, 'x').find('y');
}

int main() {
    size_t total = shop::fill(1000) + shop::fill("longer than a short string can be");
    return total == long_name<Nest<150>::type>();
}
