#include "log/clock.h"

#include "code/dynamic.h"

static int read_by_syscall(clockid_t which, struct timespec *time) {
    return (int)SYS(SYS_clock_gettime, which, time);
}

struct clock tracer_clock = {.read = read_by_syscall};

void clock_init(void) {
    void *fast = dynamic_find_in(dynamic_module_named("linux-vdso"), ARCH_VDSO_CLOCK).address;
    if (fast)
        tracer_clock.read = fast;
    char source[32];
    sys_read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
                  sizeof source);
    tracer_clock.counts_cycles = strcmp(source, ARCH_CYCLE_CLOCKSOURCE) == 0;
}

uint64_t clock_ns(clockid_t which) {
    struct timespec time = {0};
    tracer_clock.read(which, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}
