#include "loading/timer_sites.h"

#include "base/patterns.h"

/* A line of timing.jl at which a macro reads the counters. */
struct timing_line {
    uint32_t number, first_line;
    enum timer_kind kind;
    const char *macro;
};

struct timer_sites {
    struct symbolizer *symbolizer;
    const struct catalog *catalog;
    GArray *timing_lines;
    GHashTable *by_node;
};

/* ---- The text of timing.jl ---- */

/* Takes two readings of one kind, in a row and in one definition, for a begin and an end. Only
 * @allocated and @allocations have theirs in functions. */
static GArray *find_timing_lines(const char *source) {
    GArray *found = g_array_new(false, false, sizeof(struct timing_line));
    g_auto(GStrv) lines = g_strsplit(source ? source : "", "\n", -1);
    struct timing_line begin = {0};
    const char *macro = NULL;
    for (uint32_t number = 1; lines[number - 1]; number++) {
        const char *line = lines[number - 1];
        if (g_str_has_prefix(line, "macro ")) {
            const char *name = line + strlen("macro ");
            macro = intern_printf("@%.*s", (int)strcspn(name, "("), name);
        } else if (g_str_has_prefix(line, "end")) {
            macro = NULL;
            begin.number = 0;
        }
        if (!patterns_match(" *gc_num()*| *gc_bytes(b*", line))
            continue;
        enum timer_kind kind = strstr(line, "gc_num()") ? TIMER_ALL : TIMER_BYTES;
        if (!begin.number || begin.kind != kind) {
            const char *function = intern(kind == TIMER_ALL ? "@allocations" : "@allocated");
            begin = (struct timing_line){number, number, kind, macro ? macro : function};
            continue;
        }
        g_array_append_val(found, begin);
        begin.number = number;
        g_array_append_val(found, begin);
        begin.number = 0;
    }
    return found;
}

static const struct timing_line *timing_line_at(const struct timer_sites *sites, uint32_t number,
                                                enum timer_kind kind) {
    for (guint i = 0; i < sites->timing_lines->len; i++) {
        const struct timing_line *line = &g_array_index(sites->timing_lines, struct timing_line, i);
        if (line->number == number && line->kind == kind)
            return line;
    }
    return NULL;
}

/* ---- Stacks ---- */

/* Steps outward through the frames of Julia code on a stack. */
struct climber {
    const struct timer_sites *sites;
    const struct frames *frames; /* of the site that it is in */
    size_t left;                 /* how many of those it has not passed */
    uint32_t caller;             /* the node outside that site */
    const struct frame *script;  /* the top-level line that was running; or NULL */
};

/* Returns NULL at the end of the stack, and at the interpreter. */
static const struct frame *climb(struct climber *climber) {
    const struct catalog *catalog = climber->sites->catalog;
    while (climber->left || climber->caller) {
        if (climber->left) {
            const struct frame *frame = &climber->frames->at[--climber->left];
            if (frame->traits & FRAME_INTERPRETER)
                return NULL;
            if (frame->traits & FRAME_SCRIPT)
                climber->script = frame;
            else if (!(frame->traits & (FRAME_MACHINERY | FRAME_RUNTIME | FRAME_FOLDED)))
                return frame;
            continue;
        }
        struct node node = CATALOG_GET(catalog->nodes, struct node, climber->caller);
        climber->caller = node.parent;
        uint8_t kind = CATALOG_GET(catalog->sites, struct site, node.site).kind;
        if (kind == SITE_SPAWN || kind == SITE_SCRIPTS)
            continue;
        climber->frames = symbolizer_frames(climber->sites->symbolizer, catalog, node.site);
        climber->left = climber->frames->count;
    }
    return NULL;
}

static bool is_in_timing(const struct frame *frame) {
    return frame && g_strcmp0(frame->file, "timing.jl") == 0;
}

/* ---- Calls that the parser found ---- */

/* How well a call fits a macro that timing.jl names: 0 for not at all, and 2 for the same name. */
static int fit_of(const struct timer_call *call, const char *macro) {
    if (call->macro == macro)
        return 2;
    return patterns_match("@time|@timed", macro) && patterns_match("@time*|@showtime", call->macro);
}

/* Returns the first call of the macro from the place's line on, within its top-level statement; or
 * NULL. Debug data has only the first line of an expression that takes several. */
static const struct timer_call *find_call(const struct timers *timers, struct timed_place place,
                                          guint reading) {
    const struct timer_call *best = NULL;
    for (guint i = 0; i < timers->calls->len; i++) {
        const struct timer_call *call = &g_array_index(timers->calls, struct timer_call, i);
        if (call->file != place.file || call->readings_before > reading ||
            call->statement_line > place.line || call->line < place.line ||
            !fit_of(call, place.macro))
            continue;
        /* What was parsed later wins, since the file may have been edited and read again. */
        if (!best || call->readings_before > best->readings_before || call->line < best->line ||
            (call->line == best->line && fit_of(call, place.macro) >= fit_of(best, place.macro)))
            best = call;
    }
    return best;
}

/* ---- Sites ---- */

static struct timed_place place_of(const struct frame *frame, uint32_t line, const char *macro) {
    return (struct timed_place){frame->file, frame->label, macro,
                                NULL,        line,         frame->traits & FRAME_LIBRARY};
}

/* Julia 1.10 merges a macro's code with a block that holds nothing else. The block's frame then has
 * the user's file, but the line in timing.jl. */
static struct timed_place place_of_merged(const struct climber *climber, const struct frame *frame,
                                          const char *macro) {
    if (frame->has_foreign_line && frame->line)
        return place_of(frame, frame->line, macro);
    if (frame->traits & FRAME_TOP_LEVEL && climber->script)
        return place_of(climber->script, climber->script->line, macro);
    return place_of(frame, frame->function_line, macro);
}

static bool is_expansion(const struct frame *frame) {
    return g_strcmp0(frame->name, "macro expansion") == 0;
}

/* Climbs from the macro's own code to the frame that has the line of its call, and returns NULL if
 * only the top-level line is left. It passes a library's macros, such as @test. A closure that
 * holds only the macro has no line of its own, so its nearest caller in the user's code stands for
 * it. */
static const struct frame *climb_to_call(struct climber *climber, const struct frame *frame) {
    bool is_lost = false;
    for (; frame; frame = climb(climber)) {
        if (!(frame->traits & FRAME_LIBRARY))
            return frame;
        if (frame->traits & FRAME_TOP_LEVEL)
            return NULL;
        if (is_in_timing(frame))
            is_lost |=
                !is_expansion(frame) && !patterns_match("allocated|allocations", frame->name);
        else if (!is_lost && !is_expansion(frame))
            return frame;
    }
    return NULL;
}

static struct timer_site identify(const struct timer_sites *sites, guint index) {
    const struct timers *timers = &sites->catalog->timers;
    struct timer_reading reading = g_array_index(timers->readings, struct timer_reading, index);
    struct climber climber = {sites, .caller = reading.node};
    const struct frame *frame = climb(&climber);
    if (is_in_timing(frame) && patterns_match("gc_num|gc_bytes", frame->name))
        frame = climb(&climber);
    if (!frame || !(frame->line || frame->has_foreign_line))
        return (struct timer_site){TIMER_UNKNOWN};
    const struct timing_line *line = timing_line_at(
        sites, frame->has_foreign_line ? frame->foreign_line : frame->line, reading.kind);
    if (!line)
        return (struct timer_site){TIMER_OTHER};

    struct timer_site site = {line->number == line->first_line ? TIMER_BEGINS : TIMER_ENDS,
                              {.caller = climber.caller, .first_line = line->first_line}};
    bool is_merged = !is_in_timing(frame), is_certain = !is_merged || frame->has_foreign_line;
    if (is_merged) {
        site.place = place_of_merged(&climber, frame, line->macro);
    } else if ((frame = climb_to_call(&climber, frame))) {
        site.place = place_of(frame, frame->line, line->macro);
        site.scope.line = frame->line_key;
    } else if (climber.script) {
        site.place = place_of(climber.script, climber.script->line, line->macro);
    }
    if (site.role == TIMER_ENDS)
        return site;
    const struct timer_call *call = find_call(timers, site.place, index);
    /* A statement that is only a macro call may have a line of timing.jl as its own. */
    if (!call && frame && frame->traits & FRAME_TOP_LEVEL && climber.script) {
        struct timed_place running = place_of(climber.script, climber.script->line, line->macro);
        call = find_call(timers, running, index);
        site.place = call ? running : site.place;
    }
    if (call) {
        site.place.line = call->line;
        site.place.macro = call->macro;
    } else if (!is_certain) {
        site.role = TIMER_OTHER;
    } else if (!site.place.file) {
        site.role = TIMER_UNKNOWN;
    } else {
        site.place.unparsed = frame;
    }
    return site;
}

struct timer_sites *timer_sites_new(struct symbolizer *symbolizer, const struct catalog *catalog) {
    struct timer_sites *sites = g_new(struct timer_sites, 1);
    *sites = (struct timer_sites){symbolizer, catalog, find_timing_lines(catalog->timers.source),
                                  g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return sites;
}

void timer_sites_free(struct timer_sites *sites) {
    g_array_unref(sites->timing_lines);
    g_hash_table_unref(sites->by_node);
    g_free(sites);
}

const struct timer_site *timer_sites_find(struct timer_sites *sites, guint index) {
    gpointer node = GUINT_TO_POINTER(
        g_array_index(sites->catalog->timers.readings, struct timer_reading, index).node);
    struct timer_site *site = g_hash_table_lookup(sites->by_node, node);
    if (!site) {
        site = g_new(struct timer_site, 1);
        *site = identify(sites, index);
        g_hash_table_insert(sites->by_node, node, site);
    }
    return site;
}
