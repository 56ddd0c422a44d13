#include "snapshot/layout.h"

#include <errno.h>
#include <stdlib.h>

#include "elf/image.h"
#include "record/heap.h"

static void add_span(struct layout *layout, struct spans *spans, struct span span) {
    span.value = spans;
    spans_replace(spans, span);
    if (span.start < span.end && !spans_find(spans, span.end - 1))
        layout->error = ENOMEM;
}

void layout_claim(struct layout *layout, uintptr_t start, uintptr_t end, enum mapping_kind kind) {
    add_span(layout, &layout->claims, (struct span){start, end, .code = kind});
}

void layout_mark_dead(struct layout *layout, uintptr_t start, uintptr_t end) {
    add_span(layout, &layout->dead, (struct span){start, end});
}

/* Returns the length of the text, which is `capacity` if it may not have fitted, or minus the error
 * number. /proc/self would be empty once the main thread has ended. */
static long read_mappings(char *text, size_t capacity) {
    int fd = sys_open("/proc/thread-self/smaps", O_RDONLY);
    if (fd < 0)
        return fd;
    long length = 0, got;
    while ((got = SYS(SYS_read, fd, text + length, capacity - (size_t)length)) > 0)
        length += got;
    sys_close(fd);
    return got < 0 ? got : length;
}

static void claim_for_tracer(struct page_range range, void *layout) {
    layout_claim(layout, range.start, range.end, MAPPING_TRACER);
}

int layout_init(struct layout *layout) {
    enum { FIRST_CAPACITY = 1 << 20, GROWTH = 4 };
    for (size_t capacity = FIRST_CAPACITY;; capacity *= GROWTH) {
        *layout = (struct layout){.text = pages_map(capacity), .capacity = capacity};
        long length = layout->text ? read_mappings(layout->text, capacity) : -ENOMEM;
        if (length >= 0 && (size_t)length < capacity)
            break;
        layout_deinit(layout);
        if (length < 0)
            return (int)-length;
    }
    pages_each_own(claim_for_tracer, layout);
    return 0;
}

void layout_deinit(struct layout *layout) {
    if (layout->text)
        pages_unmap(layout->text, layout->capacity);
    spans_deinit(&layout->claims);
    spans_deinit(&layout->dead);
    spans_deinit(&layout->targets);
}

static bool begins(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The kernel gives shared anonymous memory the name of a file. */
static enum mapping_kind kind_of(const char *path) {
    if (*path == '\n' || begins(path, "[anon") || begins(path, "/dev/zero") ||
        begins(path, "/anon_hugepage"))
        return MAPPING_ANONYMOUS;
    if (*path == '[')
        return begins(path, "[heap]")   ? MAPPING_BREAK
               : begins(path, "[stack") ? MAPPING_STACK
                                        : MAPPING_KERNEL;
    bool is_device = *path != '/' || (begins(path, "/dev/") && !begins(path, "/dev/shm/") &&
                                      !begins(path, "/dev/hugepages/"));
    return is_device ? MAPPING_KERNEL : MAPPING_FILE;
}

/* The line is "START-END rwxp OFFSET DEVICE INODE PATH". */
static void read_heading(const char *line, struct mapping *mapping) {
    char *at;
    *mapping = (struct mapping){.start = strtoull(line, &at, 16)};
    mapping->end = strtoull(at + 1, &at, 16);
    mapping->flags = (at[1] == 'r' ? MAPPING_READABLE : 0) | (at[2] == 'w' ? MAPPING_WRITABLE : 0) |
                     (at[3] == 'x' ? MAPPING_EXECUTABLE : 0) | (at[4] == 's' ? MAPPING_SHARED : 0);
    mapping->file_offset = strtoull(at + strlen(" rwxp"), &at, 16);
    for (int field = 0; field < 2; field++)
        at += 1 + strcspn(at + 1, " \n");
    mapping->path = at + strspn(at, " ");
    mapping->path_length = strcspn(mapping->path, "\n");
    mapping->kind = kind_of(mapping->path);
}

static uint64_t bytes_if_named(const char *line, const char *name) {
    return begins(line, name) ? strtoull(line + strlen(name), NULL, 10) << 10 : 0;
}

static void read_detail(const char *line, size_t length, struct mapping *mapping) {
    mapping->resident += bytes_if_named(line, "Rss:");
    mapping->swapped += bytes_if_named(line, "Swap:");
    mapping->anonymous += bytes_if_named(line, "Anonymous:");
    mapping->huge +=
        bytes_if_named(line, "Private_Hugetlb:") + bytes_if_named(line, "Shared_Hugetlb:");
    if (!begins(line, "VmFlags:"))
        return;
    if (memmem(line, length, " io", 3) || memmem(line, length, " pf", 3))
        mapping->kind = MAPPING_KERNEL;
    mapping->is_served = memmem(line, length, " um", 3);
}

static const char *next_line(const char *line) {
    const char *end = strchrnul(line, '\n');
    return *end ? end + 1 : end;
}

bool layout_next_mapping(const char **cursor, struct mapping *mapping) {
    const char *line = *cursor;
    if (!*line)
        return false;
    read_heading(line, mapping);
    for (line = next_line(line); *line >= 'A' && *line <= 'Z'; line = next_line(line))
        read_detail(line, strcspn(line, "\n"), mapping);
    *cursor = line;
    return true;
}

struct mapping layout_part_at(const struct layout *layout, const struct mapping *mapping,
                              uintptr_t start) {
    struct mapping part = *mapping;
    const struct span *claim = spans_next(&layout->claims, start);
    part.start = start;
    part.file_offset += *part.path == '/' ? start - mapping->start : 0;
    if (claim && claim->start <= start)
        part.kind = (enum mapping_kind)claim->code;
    uintptr_t end = !claim ? part.end : claim->start <= start ? claim->end : claim->start;
    part.end = end < part.end ? end : part.end;
    return part;
}

/* Returns where in the part blocks can begin to lie. A pool of the program's own may be anywhere
 * that can be written. No other heap lies in a file, a stack or a module's variables. */
static uintptr_t start_of_targets(const struct mapping *part) {
    struct image image;
    if (part->kind == MAPPING_TRACER || part->kind == MAPPING_KERNEL)
        return part->end;
    if (part->kind == MAPPING_BREAK || (heap_has_pools() && part->flags & MAPPING_WRITABLE))
        return part->start;
    if (part->kind != MAPPING_ANONYMOUS)
        return part->end;
    return image_find(part->start, &image) && image_protection(&image, part->start) ? image.end
                                                                                    : part->start;
}

void layout_find_targets(struct layout *layout) {
    struct mapping mapping, part;
    for (const char *cursor = layout->text; layout_next_mapping(&cursor, &mapping);) {
        for (uintptr_t at = mapping.start; at < mapping.end; at = part.end) {
            part = layout_part_at(layout, &mapping, at);
            uintptr_t start = start_of_targets(&part);
            const struct span *before = spans_find(&layout->targets, start - 1);
            if (start < part.end)
                add_span(layout, &layout->targets,
                         (struct span){before ? before->start : start, part.end});
        }
    }
}
