#include "base/cores.h"

#include <glib.h>
#include <sched.h>
#include <sys/resource.h>

/* In a container, the root of the control groups is the container's own. The file has a quota, or
 * "max", and a period. */
static bool has_quota_of_one_core(void) {
    g_autofree char *text = NULL;
    char *rest = NULL;
    if (!g_file_get_contents("/sys/fs/cgroup/cpu.max", &text, NULL, NULL))
        return false;
    guint64 quota = g_ascii_strtoull(text, &rest, 10);
    return quota && quota <= g_ascii_strtoull(rest, NULL, 10);
}

bool cores_have_spare(void) {
    cpu_set_t cores;
    struct rlimit space = {0}, data = {0};
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    return space.rlim_cur == RLIM_INFINITY && data.rlim_cur == RLIM_INFINITY &&
           (sched_getaffinity(0, sizeof cores, &cores) != 0 || CPU_COUNT(&cores) > 1) &&
           !has_quota_of_one_core();
}
