#include "snapshot/scan.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "snapshot/memory.h"
#include "snapshot/output.h"

enum { BATCH_PAGES = 2048, READ_PAGES = 32, WORDS_PER_PAGE = PAGE_BYTES / WORD };

/* The bits of an entry of /proc/self/pagemap. */
#define IS_PRESENT ((uint64_t)1 << 63)
#define IS_SWAPPED ((uint64_t)1 << 62)
#define IS_OF_FILE ((uint64_t)1 << 61)
#define IS_GUARD ((uint64_t)1 << 58)
#define IS_EXCLUSIVE ((uint64_t)1 << 56)

struct scanner {
    const struct layout *layout;
    int pagemap;
    uint64_t unread_bytes;
    struct mapping part;
    uint64_t bytes[PAGE_STATES]; /* of the part so far */
    struct {
        uintptr_t start, end;
        enum page_state state;
    } run;
    uint64_t entries[BATCH_PAGES];
    uintptr_t words[READ_PAGES * WORDS_PER_PAGE];
};

/* ---- Pointers ---- */

static void search_words(const struct spans *targets, const uintptr_t *words, uintptr_t start,
                         uintptr_t end) {
    if (!targets->count)
        return;
    uintptr_t lowest = targets->all[0].start, reach = targets->all[targets->count - 1].end - lowest;
    struct span last = {0};
    for (uintptr_t place = start; place < end; place += WORD) {
        uintptr_t value = *words++;
        if (value - lowest >= reach)
            continue;
        if (value - last.start >= last.end - last.start) {
            const struct span *found = spans_find(targets, value);
            if (!found)
                continue;
            last = *found;
        }
        output_pointer(place, value);
    }
}

/* Searches a copy of the memory from `start` to `end`, but not its dead parts. */
static void search(const struct layout *layout, const uintptr_t *copy, uintptr_t start,
                   uintptr_t end) {
    for (uintptr_t at = start; at < end;) {
        const struct span *dead = spans_next(&layout->dead, at);
        uintptr_t live_end = dead && dead->start < end ? dead->start : end;
        search_words(&layout->targets, copy + (at - start) / WORD, at, live_end);
        at = live_end == end ? end : dead->end;
    }
}

/* ---- Pages ---- */

static void end_run(struct scanner *scanner) {
    if (scanner->run.start != scanner->run.end && scanner->pagemap >= 0)
        OUTPUT_RECORD(SNAPSHOT_PAGES, NUMBER(scanner->run.start),
                      NUMBER(scanner->run.end - scanner->run.start), NUMBER(scanner->run.state));
    scanner->run.start = scanner->run.end = 0;
}

static void note_page(struct scanner *scanner, uintptr_t page, enum page_state state) {
    if (state == PAGE_ABSENT)
        return;
    if (page != scanner->run.end || state != scanner->run.state) {
        end_run(scanner);
        scanner->run.start = page;
        scanner->run.state = state;
    }
    scanner->run.end = page + PAGE_BYTES;
    scanner->bytes[state] += PAGE_BYTES;
}

/* The kernel also shows markers as swapped, such as those of userfaultfd. */
static enum page_state state_of(const struct mapping *part, uint64_t entry) {
    if (entry & IS_PRESENT)
        return PAGE_RESIDENT;
    return entry & IS_SWAPPED && !(entry & IS_GUARD) && part->swapped ? PAGE_SWAPPED : PAGE_ABSENT;
}

static bool may_be_zero_page(const struct mapping *part, uint64_t entry) {
    return entry & IS_PRESENT && !(entry & IS_EXCLUSIVE) && part->kind != MAPPING_FILE &&
           !(part->flags & MAPPING_SHARED);
}

/* A page of a private mapping that is still its file's has not been written to. */
static bool is_to_be_read(const struct mapping *part, uint64_t entry) {
    return part->flags & MAPPING_SCANNED && state_of(part, entry) != PAGE_ABSENT &&
           (!(entry & IS_OF_FILE) || part->flags & MAPPING_SHARED || part->kind != MAPPING_FILE);
}

static bool is_all_zeros(const uintptr_t *page) {
    return !page[0] && memcmp(page, page + 1, PAGE_BYTES - WORD) == 0;
}

static void take_pages(struct scanner *scanner, uintptr_t start, const uint64_t *entries,
                       size_t count) {
    bool has_all = memory_read(scanner->words, (void *)start, count * PAGE_BYTES);
    for (size_t i = 0; i < count; i++) {
        uintptr_t page = start + i * PAGE_BYTES, *copy = scanner->words + i * WORDS_PER_PAGE;
        enum page_state state = state_of(&scanner->part, entries[i]);
        if (!has_all && !memory_read(copy, (void *)page, PAGE_BYTES))
            scanner->unread_bytes += PAGE_BYTES;
        else if (may_be_zero_page(&scanner->part, entries[i]) && is_all_zeros(copy))
            state = PAGE_ZERO;
        else
            search(scanner->layout, copy, page, page + PAGE_BYTES);
        note_page(scanner, page, state);
    }
}

static void take_batch(struct scanner *scanner, uintptr_t start, size_t count) {
    const uint64_t *entries = scanner->entries;
    for (size_t i = 0; i < count;) {
        size_t wanted = 0;
        while (wanted < READ_PAGES && i + wanted < count &&
               is_to_be_read(&scanner->part, entries[i + wanted]))
            wanted++;
        if (wanted)
            take_pages(scanner, start + i * PAGE_BYTES, entries + i, wanted);
        else
            note_page(scanner, start + i * PAGE_BYTES, state_of(&scanner->part, entries[i]));
        i += wanted ? wanted : 1;
    }
}

/* Returns the first page from `start` on that may be present or swapped. Since Linux 6.7 the kernel
 * finds it without going through every entry of a sparse mapping. */
static uintptr_t skip_absent(const struct scanner *scanner, uintptr_t start) {
    enum { PRESENT_OR_SWAPPED = 8 | 16 };
    struct {
        uint64_t start, end, categories;
    } found = {0};
    struct {
        uint64_t size, flags, start, end, walk_end, regions, region_count, most_pages;
        uint64_t inverted, all_of, any_of, returned;
    } query = {.size = sizeof query,
               .start = start,
               .end = scanner->part.end,
               .regions = (uintptr_t)&found,
               .region_count = 1,
               .most_pages = 1,
               .any_of = PRESENT_OR_SWAPPED};
    long count = SYS(SYS_ioctl, scanner->pagemap, _IOWR('f', 16, query), &query);
    return count < 0 ? start : count ? found.start : scanner->part.end;
}

static void take_known_pages(struct scanner *scanner) {
    enum { SPARSE_BYTES = 1 << 30 };
    const struct mapping *part = &scanner->part;
    for (uintptr_t at = part->start; at < part->end && !output_error();) {
        size_t left = (part->end - at) / PAGE_BYTES,
               count = left < BATCH_PAGES ? left : BATCH_PAGES;
        if (sys_read_at(scanner->pagemap, scanner->entries, count * WORD, at / PAGE_BYTES * WORD) !=
            (long)(count * WORD)) {
            scanner->unread_bytes += part->flags & MAPPING_SCANNED ? part->end - at : 0;
            return;
        }
        take_batch(scanner, at, count);
        at += count * PAGE_BYTES;
        if (part->end - at > SPARSE_BYTES && !(scanner->entries[count - 1] & IS_PRESENT))
            at = skip_absent(scanner, at);
    }
}

/* Without pagemap, every page has to be read. That leaves an untouched private page as it is, but
 * would take too long in a sparse mapping, and would fill a shared one. */
static void take_unknown_pages(struct scanner *scanner) {
    enum { MOST_UNTOUCHED = 256 << 20 };
    const struct mapping *part = &scanner->part;
    uint64_t held = part->resident + part->swapped + part->huge, size = part->end - part->start;
    if (!(part->flags & MAPPING_SCANNED) ||
        (!(part->flags & MAPPING_SHARED) && !part->anonymous && !part->swapped && !part->huge))
        return;
    if (size > held + (part->is_served || part->flags & MAPPING_SHARED ? 0 : MOST_UNTOUCHED)) {
        scanner->unread_bytes += held;
        return;
    }
    for (size_t i = 0; i < READ_PAGES; i++)
        scanner->entries[i] = IS_PRESENT | IS_EXCLUSIVE;
    for (uintptr_t at = part->start; at < part->end; at += (size_t)READ_PAGES * PAGE_BYTES) {
        size_t left = (part->end - at) / PAGE_BYTES;
        take_pages(scanner, at, scanner->entries, left < READ_PAGES ? left : READ_PAGES);
    }
}

/* ---- Mappings ---- */

/* Memory that is read-only now may have been written before, unless it is shared. */
static bool may_hold_pointers(const struct mapping *part) {
    return part->kind != MAPPING_TRACER && part->kind != MAPPING_KERNEL &&
           part->flags & (part->flags & MAPPING_SHARED ? MAPPING_WRITABLE
                                                       : MAPPING_READABLE | MAPPING_WRITABLE);
}

/* The part's share of a sum that the kernel gives for the whole mapping. */
static uint64_t share_of(const struct scanner *scanner, const struct mapping *whole, uint64_t sum,
                         enum page_state state) {
    uint64_t size = scanner->part.end - scanner->part.start, whole_size = whole->end - whole->start;
    if (size != whole_size && scanner->pagemap >= 0)
        return scanner->bytes[state];
    return (uint64_t)((unsigned __int128)sum * size / whole_size) & -(uint64_t)PAGE_BYTES;
}

static void take_part(struct scanner *scanner, const struct mapping *whole) {
    struct mapping *part = &scanner->part;
    part->flags |= may_hold_pointers(part) ? MAPPING_SCANNED : 0;
    memset(scanner->bytes, 0, sizeof scanner->bytes);
    if (part->resident || part->swapped || part->huge)
        (scanner->pagemap >= 0 ? take_known_pages : take_unknown_pages)(scanner);
    end_run(scanner);
    OUTPUT_RECORD(SNAPSHOT_MAPPING, NUMBER(part->start), NUMBER(part->end - part->start),
                  NUMBER(part->flags), NUMBER(part->kind), NUMBER(part->file_offset),
                  NUMBER(share_of(scanner, whole, whole->resident, PAGE_RESIDENT)),
                  NUMBER(share_of(scanner, whole, whole->swapped, PAGE_SWAPPED)),
                  BYTES(part->path, part->path_length));
}

struct scan_result scan_memory(const struct layout *layout) {
    struct scanner *scanner = layout->error ? NULL : pages_map(sizeof *scanner);
    if (!scanner)
        return (struct scan_result){.error = ENOMEM};
    scanner->layout = layout;
    scanner->pagemap = sys_open("/proc/thread-self/pagemap", O_RDONLY);
    struct mapping mapping;
    uintptr_t at =
        0; /* The list may repeat a range, if a thread that was not stopped changed it. */
    for (const char *cursor = layout->text; layout_next_mapping(&cursor, &mapping);) {
        for (at = at > mapping.start ? at : mapping.start; at < mapping.end;
             at = scanner->part.end) {
            scanner->part = layout_part_at(layout, &mapping, at);
            take_part(scanner, &mapping);
        }
    }
    struct scan_result result = {0, scanner->unread_bytes, scanner->pagemap >= 0};
    if (scanner->pagemap >= 0)
        sys_close(scanner->pagemap);
    pages_unmap(scanner, sizeof *scanner);
    return result;
}
