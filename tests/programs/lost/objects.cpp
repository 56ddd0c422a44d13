// Each case loses or keeps C++ objects. Its name is the argument.
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "../case.h"

struct Session {
    std::shared_ptr<Session> peer;
    std::vector<int> buffer = std::vector<int>(64);
};

struct First {
    virtual ~First() = default;
    long first[4] = {};
};

struct Second {
    virtual ~Second() = default;
};

struct Both : First, Second {};

static void *volatile held;

CASE void shared_cycle() {
    auto a = std::make_shared<Session>(), b = std::make_shared<Session>();
    a->peer = b;
    b->peer = a;
}

CASE void containers() {
    for (int turn = 0; turn < 2; turn++) {
        auto *map = new std::map<int, std::vector<char>>;
        for (int i = 0; i < 100; i++)
            (*map)[i].resize(50);
        held = map;
    }
}

CASE void array_cookie() {
    keep(new First[3]);
    held = new First[5];
}

CASE void strings() { held = new std::string(100, 'x'); }

CASE void second_base() { held = static_cast<Second *>(new Both); }

CASE void thrown() {
    try {
        keep(new long[10]());
        throw std::string(100, 'x');
    } catch (const std::string &) {
    }
}

int main(int, char **arguments) {
    const std::map<std::string, void (*)()> cases = {
        {"shared_cycle", shared_cycle}, {"containers", containers},
        {"array_cookie", array_cookie}, {"strings", strings},
        {"second_base", second_base},   {"thrown", thrown}};
    cases.at(arguments[1])();
}
