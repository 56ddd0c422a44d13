// Each case is a function that allocates for one reason. The program prints, for each, its name,
// its result and how often it called operator new.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#define CASE __attribute__((noinline)) long

static long calls;

__attribute__((noinline)) void *operator new(size_t size) {
    calls++;
    return malloc(size);
}
__attribute__((noinline)) void operator delete(void *block) noexcept { free(block); }
__attribute__((noinline)) void operator delete(void *block, size_t) noexcept { free(block); }

__attribute__((noinline)) static long use(const void *block) {
    asm volatile("" : : "r"(block) : "memory");
    return 1;
}

struct Point {
    double x, y, z;
};

struct Path {
    std::vector<Point> points;
};

static const std::vector<std::string> names(20, std::string(40, 'x'));
static const std::string title(60, 't');
static const std::map<int, int> table = {{1, 2}, {3, 4}, {5, 6}};

CASE pushes() {
    std::vector<int> squares;
    for (int i = 0; i < 1000; i++)
        squares.push_back(i * i);
    return use(squares.data()) + squares.size();
}

CASE emplaces_in_member() {
    auto path = std::make_unique<Path>();
    for (int i = 0; i < 100; i++)
        path->points.emplace_back();
    return use(path->points.data()) + path->points.size();
}

CASE appends() {
    std::string text;
    for (int i = 0; i < 500; i++)
        text += "word ";
    return use(text.data()) + text.size();
}

CASE rehashes() {
    std::unordered_map<int, int> seen;
    for (int i = 0; i < 1000; i++)
        seen[i] = i;
    return seen.size();
}

CASE count_names(int extra, std::vector<std::string> list) {
    return use(&list) + list.size() + extra;
}

CASE passes_vector() {
    long sum = 0;
    for (int i = 0; i < 50; i++)
        sum += count_names(i, names);
    return sum;
}

CASE measure(std::string label) { return use(&label) + label.size(); }

CASE passes_string() {
    long sum = 0;
    for (int i = 0; i < 50; i++)
        sum += measure(title);
    return sum;
}

CASE passes_literal() {
    long sum = 0;
    for (int i = 0; i < 50; i++)
        sum += measure("a literal that is too long for the string itself");
    return sum;
}

CASE loops_by_value() {
    long sum = 0;
    for (auto name : names)
        sum += use(name.data()) + name.size();
    return sum;
}

CASE copies_map() {
    long sum = 0;
    for (int i = 0; i < 50; i++) {
        auto local = table;
        sum += use(&local) + local.size();
    }
    return sum;
}

CASE stores_copy() {
    std::vector<std::string> lines;
    lines.reserve(50);
    for (int i = 0; i < 50; i++) {
        std::string line(30 + i, 'l');
        lines.push_back(line);
    }
    return use(lines.data()) + lines.back().size();
}

CASE joins() {
    long sum = 0;
    for (int i = 0; i < 50; i++)
        sum += (title + "/" + title).size();
    return sum;
}

CASE takes_substrings() {
    long sum = 0;
    for (int i = 0; i < 30; i++)
        sum += title.substr(i).size();
    return sum;
}

CASE makes_scratch() {
    long sum = 0;
    for (int i = 0; i < 200; i++) {
        std::vector<double> scratch(256);
        sum += use(scratch.data());
    }
    return sum;
}

// These allocate what they need, and must get no advice.
CASE reserved() {
    std::vector<int> exact;
    exact.reserve(1000);
    for (int i = 0; i < 1000; i++)
        exact.push_back(i);
    return use(exact.data());
}

CASE keeps_nodes() {
    std::map<int, int> tree;
    for (int i = 0; i < 200; i++)
        tree[i] = i;
    return tree.size();
}

#define RUN(name)                                                                                  \
    do {                                                                                           \
        long before = calls, result = name();                                                      \
        printf(#name " %ld %ld\n", result, calls - before);                                        \
    } while (0)

int main() {
    RUN(pushes);
    RUN(emplaces_in_member);
    RUN(appends);
    RUN(rehashes);
    RUN(passes_vector);
    RUN(passes_string);
    RUN(passes_literal);
    RUN(loops_by_value);
    RUN(copies_map);
    RUN(stores_copy);
    RUN(joins);
    RUN(takes_substrings);
    RUN(makes_scratch);
    RUN(reserved);
    RUN(keeps_nodes);
}
