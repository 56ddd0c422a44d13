#include "store/clock.h"

#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/maps.h"
#include "elf/dynamic.h"

static int read_by_syscall(clockid_t which, struct timespec *time) {
    return (int)SYS(SYS_clock_gettime, which, time);
}

struct clock tracer_clock = {.read = read_by_syscall};

/* One moment on both clocks. */
struct reading {
    uint64_t ns, stamp;
};

static struct reading first_reading;

/* How the kernel's time becomes a stamp. The rate has RATE_BITS bits after the binary point. */
enum { RATE_BITS = 32 };
static struct {
    struct reading origin;
    uint64_t stamps_per_ns;
} conversion = {.stamps_per_ns = ((uint64_t)1 << RATE_BITS) / 8};

uint64_t clock_stamp_from_kernel(void) {
    unsigned __int128 ns = clock_ns(CLOCK_MONOTONIC) - conversion.origin.ns;
    return conversion.origin.stamp + (uint64_t)(ns * conversion.stamps_per_ns >> RATE_BITS);
}

/* Takes the best of a few tries, since the thread may be preempted between the two clocks. */
static struct reading read_both_clocks(void) {
    struct reading best = {0};
    uint64_t shortest = UINT64_MAX;
    for (int i = 0; i < 3; i++) {
        uint64_t before = arch_cycles(), ns = clock_ns(CLOCK_MONOTONIC), after = arch_cycles();
        if (after - before < shortest) {
            shortest = after - before;
            best = (struct reading){ns, after};
        }
    }
    return best;
}

void clock_avoid_cycle_counter(void) {
    if (LOAD(tracer_clock.counts_cycles)) {
        struct reading now = read_both_clocks();
        unsigned __int128 stamps = now.stamp - first_reading.stamp;
        conversion.origin = now;
        conversion.stamps_per_ns = (uint64_t)((stamps << RATE_BITS) / (now.ns - first_reading.ns));
        STORE(tracer_clock.counts_cycles, false);
    }
    STORE(tracer_clock.read, read_by_syscall); /* The vDSO reads the counter too. */
}

static int64_t read_integer(const char **text) {
    *text += strspn(*text, " ");
    bool is_negative = **text == '-';
    int64_t value = 0;
    for (*text += is_negative; **text >= '0' && **text <= '9'; ++*text)
        value = 10 * value + (**text - '0');
    return is_negative ? -value : value;
}

/* Reads one clock's offset from /proc/self/timens_offsets, where each line has a clock's name,
 * seconds and nanoseconds. */
static int64_t offset_of(const char *lines, const char *name) {
    const char *at = strstr(lines, name);
    at = at ? at + strlen(name) : "";
    int64_t seconds = read_integer(&at);
    return seconds * 1000000000 + read_integer(&at);
}

void clock_find_offset(void) {
    static const ino_t initial_namespace = 0xeffffffa;
    struct stat own = {0}, for_children = {0};
    char lines[128] = "";
    if (sys_stat("/proc/self/ns/time", &own) < 0)
        return;
    if (own.st_ino != initial_namespace) {
        /* The kernel shows only the offsets that the process's children will get. */
        sys_stat("/proc/self/ns/time_for_children", &for_children);
        if (own.st_ino != for_children.st_ino)
            return;
        sys_read_file("/proc/self/timens_offsets", lines, sizeof lines);
    }
    tracer_clock.monotonic_offset = offset_of(lines, "monotonic");
    tracer_clock.boot_offset = offset_of(lines, "boottime");
}

void clock_init(void) {
    clock_find_offset();
    int counter_access = PR_TSC_ENABLE;
    SYS(SYS_prctl, PR_GET_TSC, &counter_access);
    if (counter_access != PR_TSC_ENABLE)
        return;
    void *fast = dynamic_find_in(dynamic_module_named("linux-vdso"), ARCH_VDSO_CLOCK).address;
    if (fast)
        tracer_clock.read = fast;
    char source[32];
    sys_read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
                  sizeof source);
    tracer_clock.counts_cycles = strcmp(source, ARCH_CYCLE_CLOCKSOURCE) == 0;
    first_reading = read_both_clocks();
}

/* True if `place` holds the coarse time. The time may change between the two readings, but hardly
 * three times in a row. */
static bool shows_coarse_time(const volatile struct timespec *place) {
    for (int i = 0; i < 3; i++) {
        struct timespec now = {0};
        tracer_clock.read(CLOCK_MONOTONIC_COARSE, &now);
        if (place->tv_sec == now.tv_sec && place->tv_nsec == now.tv_nsec)
            return true;
    }
    return false;
}

/* Finds where the kernel stores the coarse time, in the [vvar] page just below the vDSO. Reading it
 * there saves a call of the vDSO, which costs a sixth of a cheap event. The page's layout is
 * private to the kernel, so the place is recognized by the value that it holds. */
static const volatile struct timespec *find_coarse_time(void) {
    enum { SEARCHED_BYTES = 512 };
    char name[16] = "";
    uintptr_t page = tracer_clock.read == read_by_syscall ? 0 : getauxval(AT_SYSINFO_EHDR);
    for (int i = 0; i < 2 && page && strcmp(name, "[vvar]") != 0; i++)
        page = maps_find(page - 1, name, sizeof name);
    if (!page || strcmp(name, "[vvar]") != 0 || !sys_readable(page))
        return NULL;
    for (uintptr_t at = page; at < page + SEARCHED_BYTES; at += WORD)
        if (shows_coarse_time((const void *)at))
            return (const void *)at;
    return NULL;
}

/* The [vvar] page is replaced if the process enters a time namespace. */
void clock_attend(void) {
    enum { PATIENCE = 4 };
    static unsigned calls;
    const volatile struct timespec *known = LOAD(tracer_clock.coarse);
    if (known && !shows_coarse_time(known))
        STORE(tracer_clock.coarse, NULL);
    if (LOAD(calls) < PATIENCE && ADD(calls, 1) == PATIENCE)
        STORE(tracer_clock.coarse, find_coarse_time());
}

uint64_t clock_ns(clockid_t which) {
    struct timespec time = {0};
    tracer_clock.read(which, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec -
           (uint64_t)(which == CLOCK_MONOTONIC ? tracer_clock.monotonic_offset : 0);
}
