#include "log/resident.h"

#include "log/catalog.h"
#include "log/clock.h"
#include "log/tracer.h"

enum { LONGEST_SILENCE = 64 * CLOCK_STAMPS_PER_MOMENT };

static struct sample { uint64_t stamp, anonymous, file, peak; } last;

void resident_reset(void) { last = (struct sample){0}; }

static uint64_t bytes_after(const char *status, const char *label) {
    const char *at = strstr(status, label);
    uint64_t kilobytes = 0;
    for (at = at ? at + strlen(label) : ""; *at && *at != 'k'; at++)
        if (*at >= '0' && *at <= '9')
            kilobytes = kilobytes * 10 + (uint64_t)(*at - '0');
    return kilobytes << 10;
}

SLOW void resident_sample(bool always) {
    static char status[4096];
    STORE(tracer.next_sample, clock_stamp() + CLOCK_STAMPS_PER_MOMENT);
    if (!catalog_lock())
        return;
    sys_read_file("/proc/self/status", status, sizeof status);
    struct sample now = {clock_stamp(),
                         bytes_after(status, "\nRssAnon:") + bytes_after(status, "\nRssShmem:"),
                         bytes_after(status, "\nRssFile:"), bytes_after(status, "\nVmHWM:")};
    if (always || now.anonymous != last.anonymous || now.file != last.file ||
        now.peak != last.peak || now.stamp - last.stamp > LONGEST_SILENCE) {
        uint64_t ns = clock_ns(CLOCK_MONOTONIC);
        CATALOG_WRITE(RECORD_MEMORY, NUMBER(now.stamp), NUMBER(ns), NUMBER(now.anonymous),
                      NUMBER(now.file), NUMBER(now.peak), NUMBER(pages_in_use()));
        last = now;
    }
    catalog_unlock();
}
