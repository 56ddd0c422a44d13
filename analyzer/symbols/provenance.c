#include "symbols/provenance.h"

#include <string.h>

#include "base/patterns.h"

static const struct extent *extent_at(const struct file_history *history, guint index) {
    return &g_array_index(history->extents, struct extent, index);
}

/* How many of the file's extents were recorded before the code was. */
static guint count_before(const struct file_history *history, const struct code *code) {
    guint count = history->extents->len;
    while (count && extent_at(history, count - 1)->serial >= code->extents_before)
        count--;
    return count;
}

/* The name of an inlined function ends in ';'. */
static bool is_named(const struct frame *frame, const char *name) {
    const char *function = frame->function ? frame->function : "";
    size_t length = strlen(name);
    return strncmp(function, name, length) == 0 &&
           (!function[length] || strcmp(function + length, ";") == 0);
}

/* The latest definition of the frame's method before its code was compiled; or NULL. */
static const struct extent *find_method(const struct file_history *history, const struct code *code,
                                        const struct frame *frame) {
    for (guint i = count_before(history, code); i-- > 0;) {
        const struct extent *method = extent_at(history, i);
        bool fits = frame->function_line && !frame->inlined
                        ? method->first_line == frame->function_line
                        : method->first_line <= frame->line &&
                              (!method->last_line || frame->line <= method->last_line);
        if (fits && method->kind == EXTENT_METHOD && is_named(frame, method->name))
            return method;
    }
    return NULL;
}

/* A top-level statement is compiled right after it is recorded. */
static const struct extent *find_statement(const struct file_history *history,
                                           const struct code *code) {
    for (guint i = count_before(history, code); i-- > 0;)
        if (extent_at(history, i)->kind != EXTENT_METHOD)
            return extent_at(history, i);
    return NULL;
}

static bool line_only_defines(const struct file_history *history, const struct frame *frame) {
    bool defines = false;
    for (guint i = 0; i < history->extents->len; i++) {
        const struct extent *extent = extent_at(history, i);
        if (extent->first_line != frame->line || extent->version != frame->version)
            continue;
        if (extent->kind == EXTENT_STATEMENT)
            return false;
        defines |= extent->kind == EXTENT_DEFINITION;
    }
    return defines;
}

static const struct file_version *original_of(const struct file_history *history) {
    const struct file_version *first = history->versions->len ? history->versions->pdata[0] : NULL;
    return first && first->is_original ? first : NULL;
}

static bool is_beyond_every_version(const struct file_history *history, uint32_t line) {
    for (guint i = 0; i < history->versions->len; i++)
        if (line <= ((const struct file_version *)history->versions->pdata[i])->lines)
            return false;
    return true;
}

static void replace_line(struct frame *frame, uint32_t line) {
    frame->foreign_line = frame->line > INT32_MAX ? 0 : frame->line;
    frame->has_foreign_line = true;
    frame->line = line;
}

static void apply_to_frame(const struct origins *origins, const struct code *code,
                           struct frame *frames, guint index) {
    struct frame *frame = &frames[index];
    /* Debug data puts "./" before the name of code that is in no file, such as "none". */
    const char *file = patterns_match("./*", frame->file) ? intern(frame->file + 2) : frame->file;
    const struct file_history *history = g_hash_table_lookup(origins->histories, file);
    if (!history)
        return;
    if (code->kind == CODE_SCRIPT) {
        frame->version = code->version;
        frame->traits |= line_only_defines(history, frame) ? FRAME_COMPILER : 0;
        return;
    }
    bool is_jit = code->kind == CODE_OBJECT;
    bool is_expansion = is_named(frame, "macro expansion");
    const struct extent *statement =
        is_jit && is_named(frame, "top-level scope") ? find_statement(history, code) : NULL;
    const struct extent *method = is_jit && !statement ? find_method(history, code, frame) : NULL;
    frame->version = statement ? statement->version
                     : method  ? method->version
                               : original_of(history);
    /* Inside a macro's code, the user's lines are those of the function that calls the macro. */
    for (guint i = 0; is_expansion && i < index; i++)
        if (frames[i].file == frame->file)
            frame->version = frames[i].version;
    /* Julia merges the block that a macro returns with the block around it, and drops the file from
     * the merged lines. */
    if (statement && (frame->line < statement->first_line || frame->line > statement->last_line)) {
        replace_line(frame, statement->first_line);
    } else if (frame->version && is_beyond_every_version(history, frame->line)) {
        replace_line(frame, method ? method->first_line : 0);
        frame->traits |= method ? 0 : FRAME_LIBRARY;
    }
}

void provenance_apply(const struct origins *origins, const struct code *code, GArray *frames) {
    for (guint i = 0; i < frames->len; i++)
        apply_to_frame(origins, code, (struct frame *)frames->data, i);
}

uint32_t provenance_line_in_statement(const struct file_history *history, uint32_t first_line,
                                      uint32_t line) {
    bool is_statement = false;
    for (guint i = 0; i < history->extents->len; i++) {
        const struct extent *extent = extent_at(history, i);
        if (extent->kind == EXTENT_METHOD || extent->first_line != first_line)
            continue;
        if (first_line <= line && line <= extent->last_line)
            return line;
        is_statement = true;
    }
    if (is_statement)
        return first_line;
    return history->versions->len && is_beyond_every_version(history, line) ? 0 : line;
}
