#include <memory>
#include <stdexcept>
#include <vector>

#include "case.h"

struct Shape {
    virtual ~Shape() = default;
    virtual void draw() = 0;
};

struct Circle : Shape {
    __attribute__((noinline)) void draw() override {
        delete[] static_cast<int *>(keep(new int[5]));
    }
};

__attribute__((noinline)) void scene(Shape &shape, int count) {
    if (count < 0)
        throw std::invalid_argument("count"); // throws
    auto one = std::make_unique<double>();    // unique
    std::vector<char> bytes(count);           // vector
    keep(one.get());
    keep(bytes.data());
    shape.draw(); // virtual
}

int main(int argc, char **) {
    Circle circle;
    for (int i = 0; i < 10; i++)
        scene(*static_cast<Shape *>(keep(&circle)), 99 + argc);
}
