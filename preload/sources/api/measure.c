/* What the Julia and Python modules need to measure one piece of code and ask about it. */
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "record/contexts.h"
#include "record/counters.h"
#include "record/heap.h"
#include "record/pause.h"
#include "sources/public.h"
#include "store/catalog.h"
#include "store/clock.h"
#include "store/file.h"
#include "unwind/modules.h"

static uint32_t last_serial, open_count;
static bool was_paused;

/* Resumes, and begins the region "measurement N". Returns N, or 0 if nothing is traced. */
PUBLIC(uint32_t, measure_begin, void) {
    if (!tracer_start())
        return 0;
    uint32_t serial = ADD(last_serial, 1);
    char name[32];
    (void)snprintf(name, sizeof name, "measurement %u", serial);
    context_switch(CONTEXT_JOB, NULL); /* an exception may have left the thread in a job */
    uint64_t mask = lock_enter(&tracer.start_lock);
    if (open_count++ == 0)
        was_paused = all_paused();
    pause_set(false);
    lock_leave(&tracer.start_lock, mask);
    struct readings before = counters_read();
    context_begin_region(name);
    counters_record(thread_context(CONTEXT_REGION), MARK_BEGIN, &before);
    return serial;
}

/* Ends the region. When no other measurement is open, pauses again if the first found the tracer
 * paused. */
PUBLIC(void, measure_end, void) {
    struct readings before = counters_read();
    struct context *region = context_leave_region();
    if (!tracer_start())
        return;
    if (region)
        counters_record(region, MARK_END, &before);
    heap_settle_types();
    uint64_t mask = lock_enter(&tracer.start_lock);
    if (open_count && --open_count == 0 && was_paused)
        pause_set(true);
    lock_leave(&tracer.start_lock, mask);
}

/* Keeps the text of a file that is on no disk. `label` is what users know it as. */
PUBLIC(void, source, const char *file, const char *label, const char *text) {
    if (tracer_start())
        CATALOG_ADD(RECORD_SOURCE, NUMBER(clock_stamp()), TEXT(file), TEXT(label), TEXT(text));
}

PUBLIC(const char *, trace_path, void) {
    tracer_start();
    return file_path();
}

/* The analyzer that was built or installed with this library; or else the one on the PATH. */
PUBLIC(const char *, command_path, void) {
    static const char *const places[] = {"alloctrace", "../bin/alloctrace", "../../bin/alloctrace"};
    static char path[PATH_MAX];
    if (*path)
        return path;
    char found[PATH_MAX];
    image_path(&tracer_image, found, sizeof found - 32);
    char *slash = strrchr(found, '/');
    for (size_t i = 0; slash && i < COUNT_OF(places); i++) {
        memcpy(slash + 1, places[i], strlen(places[i]) + 1);
        struct stat status = {0};
        if (sys_stat(found, &status) == 0 && S_ISREG(status.st_mode))
            return memcpy(path, found, sizeof path);
    }
    return "alloctrace";
}
