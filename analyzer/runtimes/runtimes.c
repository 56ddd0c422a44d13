#include "runtimes/runtimes.h"

static const struct runtime *const runtimes[] = {&native_runtime, &rust_runtime};

static bool matches(const char *text, size_t text_length, const char *pattern, size_t length) {
    bool open_start = pattern[0] == '*', open_end = length > 1 && pattern[length - 1] == '*';
    pattern += open_start;
    length -= (size_t)open_start + open_end;
    if (open_start && open_end)
        return memmem(text, text_length, pattern, length);
    if (length > text_length || (!open_start && !open_end && length != text_length))
        return false;
    return memcmp(open_start ? text + text_length - length : text, pattern, length) == 0;
}

static bool matches_any(const char *text, const char *patterns) {
    size_t text_length = text ? strlen(text) : 0;
    while (text && *patterns) {
        size_t length = strcspn(patterns, "|");
        if (matches(text, text_length, patterns, length))
            return true;
        patterns += length + (patterns[length] == '|');
    }
    return false;
}

static const char *part_of(const struct frame *frame, enum frame_part part) {
    switch (part) {
    case PART_NAME:
        return frame->name;
    case PART_NAME_WITHOUT_FILE:
        return frame->file ? NULL : frame->name;
    case PART_SYSTEM_NAME:
        return frame->traits & FRAME_SYSTEM ? frame->name : NULL;
    case PART_FILE:
        return frame->file;
    default:
        return frame->module;
    }
}

void runtimes_classify(struct frame *frame, const struct code *code) {
    if (code->flags & MODULE_TRACER)
        frame->traits |= FRAME_FOLDED | FRAME_LIBRARY | FRAME_SYSTEM;
    if (code->flags & MODULE_LOADER)
        frame->traits |= FRAME_LOADER | FRAME_LIBRARY | FRAME_SYSTEM | FRAME_KEEPS_BUFFER;
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++)
        for (const struct frame_rule *rule = runtimes[i]->rules; rule->patterns; rule++)
            if (rule->traits & ~frame->traits &&
                matches_any(part_of(frame, rule->part), rule->patterns))
                frame->traits |= rule->traits;
}
