#include "store/resident.h"

#include "base/after_fork.h"
#include "store/catalog.h"
#include "store/clock.h"
#include "store/tracer.h"

enum { LONGEST_SILENCE = 64 * CLOCK_STAMPS_PER_MOMENT };

static struct sample { uint64_t stamp, anonymous, file, peak; } last;

AFTER_FORK(forget_last_sample) { last = (struct sample){0}; }

static void read_line(struct sample *sample, const char *line) {
    const struct {
        const char *label;
        uint64_t *bytes;
    } fields[] = {{"RssAnon:", &sample->anonymous},
                  {"RssShmem:", &sample->anonymous},
                  {"RssFile:", &sample->file},
                  {"VmHWM:", &sample->peak}};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (strncmp(line, fields[i].label, strlen(fields[i].label)) != 0)
            continue;
        uint64_t kilobytes = 0;
        for (const char *at = line; *at; at++)
            if (*at >= '0' && *at <= '9')
                kilobytes = kilobytes * 10 + (uint64_t)(*at - '0');
        *fields[i].bytes += kilobytes << 10;
    }
}

/* /proc/self/status is read in blocks. It can have any size, as it lists the user's groups before
 * the figures. */
static void read_status(struct sample *sample) {
    static char block[4096];
    char line[64];
    size_t length = 0;
    int fd = sys_open("/proc/self/status", O_RDONLY);
    if (fd < 0)
        return;
    for (long size; (size = SYS(SYS_read, fd, block, sizeof block)) > 0;) {
        for (long i = 0; i < size; i++) {
            if (block[i] == '\n') {
                line[length] = '\0';
                length = 0;
                if (line[0] == 'R' || line[0] == 'V')
                    read_line(sample, line);
            } else if (length < sizeof line - 1) {
                line[length++] = block[i];
            }
        }
    }
    sys_close(fd);
}

SLOW void resident_sample(bool always) {
    STORE(tracer.next_sample, clock_stamp() + CLOCK_STAMPS_PER_MOMENT);
    if (!catalog_lock())
        return;
    struct sample now = {0};
    read_status(&now);
    now.stamp = clock_stamp();
    if (always || now.anonymous != last.anonymous || now.file != last.file ||
        now.peak != last.peak || now.stamp - last.stamp > LONGEST_SILENCE) {
        uint64_t ns = clock_ns(CLOCK_MONOTONIC);
        CATALOG_WRITE(RECORD_MEMORY, NUMBER(now.stamp), NUMBER(ns), NUMBER(now.anonymous),
                      NUMBER(now.file), NUMBER(now.peak), NUMBER(pages_in_use()));
        last = now;
    }
    catalog_unlock();
}
