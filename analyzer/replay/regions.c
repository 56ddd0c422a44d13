#include "replay/regions.h"

#include "base/intern.h"

static const char *path_of(const char *outer, const char *name) {
    enum { LONGEST_PATH = 4096 };
    return !outer || !name                ? name
           : strlen(outer) > LONGEST_PATH ? outer
                                          : intern_printf("%s/%s", outer, name);
}

static bool is_within(const char *path, const char *name) {
    g_autofree char *whole = g_strconcat("/", path, "/", NULL),
                    *part = g_strconcat("/", name, "/", NULL);
    return path && strstr(whole, part);
}

void regions_init_from(struct regions *regions, const struct regions *old,
                       const struct trace *trace, const struct catalog *catalog,
                       const struct filters *filter) {
    const char *name = filter->region;
    *regions = *old;
    regions->all = g_new0(struct region_state, catalog->contexts->len + 1);
    regions->count = catalog->contexts->len;
    regions->thread_count = catalog->threads->len;
    regions->first_stamp = UINT64_MAX;
    regions->takes_all_threads = filter->takes_all_threads;
    regions->others = g_new0(uint64_t, catalog->threads->len + 1);
    regions->misses_begins =
        trace->header.modes & (MODE_WAS_PAUSED | MODE_LATE) || trace->header.parent_pid;
    for (uint32_t i = 0; old->all_others && i <= old->thread_count; i++)
        regions->others[i < old->thread_count ? i : regions->thread_count] = old->others[i];
    for (uint32_t i = 0; i <= regions->count; i++) {
        struct context context = CATALOG_GET(catalog->contexts, struct context, i);
        struct region_state *region = &regions->all[i];
        if (i < old->count)
            *region = (struct region_state){.entry_count = old->all[i].entry_count,
                                            .open = old->all[i].open};
        if (context.is_region) {
            region->parent = context.parent;
            region->path = path_of(regions->all[context.parent].path, context.name);
        }
        region->wanted = !name || is_within(region->path, name);
        region->named = name && region->wanted && !regions->all[region->parent].wanted;
        if (region->named)
            regions->first_stamp = MIN(regions->first_stamp, context.stamp);
    }
}

void regions_deinit(struct regions *regions) {
    g_free(regions->all);
    g_free(regions->others);
}

static uint64_t *others_on(const struct regions *regions, uint32_t thread) {
    return &regions->others[MIN(thread, regions->thread_count)];
}

static void begin(struct regions *regions, struct region_state *region, uint32_t thread) {
    region->entry_count++;
    region->open++;
    regions->has_later_region |= regions->chosen_context && !regions->is_open;
    if (region->named && ++regions->seen == regions->chosen) {
        regions->is_open = true;
        regions->chosen_thread = thread;
        regions->chosen_context = (uint32_t)(region - regions->all);
    } else if (region->named) {
        ++*others_on(regions, thread);
        regions->all_others++;
    }
}

/* A task may end its entry on another thread than it began it on. */
static void end(struct regions *regions, struct region_state *region, uint32_t thread) {
    if (!region->open)
        begin(regions, region, thread);
    region->open--;
    if (!region->named)
        return;
    uint64_t *others = others_on(regions, thread);
    if (regions->is_open && !*others &&
        (thread == regions->chosen_thread || !regions->all_others)) {
        regions->is_open = false;
        return;
    }
    for (uint32_t i = 0; !*others && i <= regions->thread_count; i++)
        others = &regions->others[i];
    regions->all_others -= *others > 0;
    *others -= *others > 0;
}

void regions_play_mark(struct regions *regions, const struct event *event) {
    struct region_state *region = regions_at(regions, event->contexts[CONTEXT_REGION]);
    if (event->mark == MARK_PAUSE)
        regions->was_paused |= regions->is_open || (!regions->chosen && regions->all_others);
    else if (event->mark == MARK_MISSED)
        regions->was_paused |= region->wanted;
    else if (region->path && (event->mark == MARK_BEGIN || event->mark == MARK_END))
        (event->mark == MARK_BEGIN ? begin : end)(regions, region, event->thread);
}

bool regions_include_slowly(struct regions *regions, const struct event *event) {
    struct region_state *region = regions_at(regions, event->contexts[CONTEXT_REGION]);
    for (struct region_state *each = region; regions->misses_begins && each->path;
         each = &regions->all[each->parent])
        if (!each->open)
            begin(regions, each, event->thread);
    if (!regions->chosen)
        return region->wanted;
    regions->had_company |= regions->chosen_context && !regions->has_later_region &&
                            event->thread != regions->chosen_thread;
    if (regions->takes_all_threads)
        return regions->is_open;
    if (!regions->is_open || !region->wanted)
        return false;
    bool is_own = event->thread == regions->chosen_thread,
         has_other = *others_on(regions, event->thread);
    regions->overlapped |= is_own ? has_other : !has_other && regions->all_others;
    return is_own || !has_other;
}
