/* Records each time that Julia code reads the collector's counters, as @time and its kin do before
 * and after their expression. The analyzer tells from the stack which macro read them, if any. */
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/after_fork.h"
#include "elf/patch.h"
#include "record/heap.h"
#include "sources/julia/julia.h"
#include "store/catalog.h"

/* The analyzer holds all readings in memory, so their number is bounded. */
enum { MOST_READINGS = 2000000 };

static julia_function *real_numbers, *real_bytes;
static char timing_path[PATH_MAX];

static uint64_t reading_count;
static bool has_source;   /* the trace has the text of the macros */
static bool is_following; /* the last reading was recorded */

AFTER_FORK(forget_readings) {
    reading_count = 0;
    has_source = is_following = false;
}

/* Call it under the catalog's lock. */
static void write_source(void) {
    struct stat status = {0};
    size_t size = sys_stat(timing_path, &status) == 0 ? (size_t)status.st_size : 0;
    int fd = size ? sys_open(timing_path, O_RDONLY | O_NONBLOCK) : -1;
    char *text = fd >= 0 ? pages_map(size) : NULL;
    if (text && sys_read_at(fd, text, size, 0) == (long)size)
        CATALOG_WRITE(RECORD_TIMER_SOURCE, BYTES(text, size));
    if (text)
        pages_unmap(text, size);
    if (fd >= 0)
        sys_close(fd);
}

static bool has_room(void) {
    uint64_t number = ADD(reading_count, 1);
    if (number == MOST_READINGS + 1)
        catalog_note("Julia's counters were read more than %d times, so later runs of @time and "
                     "its kin are not listed. Their allocations are still counted.",
                     MOST_READINGS);
    return number <= MOST_READINGS;
}

static void record_reading(enum timer_kind kind, const struct collector_numbers *numbers,
                           int64_t bytes, struct frame caller) {
    /* Every thread's next event takes a new stamp, which is later than this one. */
    uint64_t stamp = clock_stamp();
    bool is_wanted = !all_paused() && tracer_start() && has_room();
    if (is_wanted)
        ADD(tracer.marks, 1);
    uint32_t node = is_wanted ? heap_stack_at(caller) : 0;
    if ((!node && !LOAD(is_following)) || !catalog_lock_briefly())
        return;
    if (!has_source)
        write_source();
    has_source = true;
    STORE(is_following, node != 0);
    CATALOG_WRITE(RECORD_TIMER, NUMBER(stamp), NUMBER(node), NUMBER(julia.current_task()),
                  NUMBER(kind), NUMBER(julia_allocations_in(numbers)), NUMBER(bytes));
    catalog_unlock();
}

static int64_t bytes_in_numbers(const struct collector_numbers *numbers) {
    return numbers->recent_bytes + numbers->deferred_bytes + numbers->earlier_bytes;
}

/* The first argument is the place for the structure that the function returns. */
static void *read_numbers(uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth,
                          uintptr_t fifth, uintptr_t sixth) {
    julia_check_stack();
    void *result = real_numbers(first, second, third, fourth, fifth, sixth);
    const struct collector_numbers *numbers = (const void *)first;
    record_reading(TIMER_ALL, numbers, bytes_in_numbers(numbers), CALLER_FRAME);
    return result;
}

static void *read_bytes(uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth,
                        uintptr_t fifth, uintptr_t sixth) {
    julia_check_stack();
    void *result = real_bytes(first, second, third, fourth, fifth, sixth);
    struct collector_numbers numbers = julia.collector_numbers();
    record_reading(TIMER_BYTES, &numbers, *(const int64_t *)first, CALLER_FRAME);
    return result;
}

bool julia_follow_timers(const struct link_map *module) {
    const char *slash = strrchr(module->l_name, '/');
    (void)snprintf(timing_path, sizeof timing_path, "%.*s/../../share/julia/base/timing.jl",
                   slash ? (int)(slash - module->l_name) : 0, module->l_name);
    if (!patch_named(module, "ijl_gc_num", read_numbers, (void **)&real_numbers))
        return false;
    /* The tracer's own readings pass the hook by. */
    julia.collector_numbers = (void *)real_numbers;
    return patch_named(module, "ijl_gc_get_total_bytes", read_bytes, (void **)&real_bytes);
}
