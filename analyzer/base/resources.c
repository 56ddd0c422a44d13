#include "base/resources.h"

#include <glib.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

/* In a container, the root of the control groups is the container's own. */
#define CONTROL_GROUP "/sys/fs/cgroup"

struct numbers {
    uint64_t first, second;
};

/* Reads the first two numbers of a file. A number that is missing, or is "max", becomes 0. */
static struct numbers read_numbers(const char *path) {
    g_autofree char *text = NULL;
    char *rest = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return (struct numbers){0};
    uint64_t first = g_ascii_strtoull(text, &rest, 10);
    return (struct numbers){first, g_ascii_strtoull(rest, NULL, 10)};
}

/* The file has a quota and its period. */
static bool has_quota_of_one_core(void) {
    struct numbers limit = read_numbers(CONTROL_GROUP "/cpu.max");
    return limit.first && limit.first <= limit.second;
}

bool resources_have_spare_core(void) {
    cpu_set_t cores;
    struct rlimit space = {0}, data = {0};
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    return space.rlim_cur == RLIM_INFINITY && data.rlim_cur == RLIM_INFINITY &&
           (sched_getaffinity(0, sizeof cores, &cores) != 0 || CPU_COUNT(&cores) > 1) &&
           !has_quota_of_one_core();
}

uint64_t resources_memory_bytes(void) {
    uint64_t all = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
    uint64_t limit = read_numbers(CONTROL_GROUP "/memory.max").first;
    return limit ? MIN(all, limit) : all;
}

uint64_t resources_resident_bytes(void) {
    return read_numbers("/proc/self/statm").second * (uint64_t)getpagesize();
}
