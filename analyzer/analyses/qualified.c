#include "analyses/qualified.h"

#include "analyses/functions.h"
#include "base/intern.h"
#include "base/patterns.h"

const char *qualified_bare_name(const char *name) {
    g_autoptr(GRegex) pattern = g_regex_new(
        "^(?:[\\p{L}_][\\p{L}\\p{N}_]*\\.)+(?|:\\((.+)\\)|:(.+)|var\"(.+)\"|(.+))$", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_utf8_validate(name, -1, NULL) || !g_regex_match(pattern, name, 0, &match))
        return NULL;
    g_autofree char *bare = g_match_info_fetch(match, 1);
    return intern(bare);
}

static bool is_in_package(const struct frame *frame, const char *package) {
    const char *patterns =
        intern_printf("*/%s/src/*|*/%s.jl/src/*|*/packages/%s/*", package, package, package);
    return patterns_match(patterns, frame->file);
}

static void drop_namesakes(struct profile *profile, const char *name, const char *package) {
    struct bucket *buckets = (struct bucket *)profile->buckets->data;
    guint remaining = 0;
    for (guint i = 0; i < profile->buckets->len; i++) {
        bool has_name = false, has_wanted = false;
        for (uint32_t at = buckets[i].path; at; at = path_at(profile->paths, at)->parent) {
            const struct frame *frame = path_at(profile->paths, at)->frame;
            has_name |= frame->function == name;
            has_wanted |= frame->function == name && is_in_package(frame, package);
        }
        if (has_wanted || !has_name)
            buckets[remaining++] = buckets[i];
    }
    g_array_set_size(profile->buckets, remaining);
}

static bool knows(const struct profile *profile, const char *name) {
    g_autoptr(GPtrArray) functions = functions_find(profile, name, NULL);
    return functions != NULL;
}

void qualified_choose(struct profile *profile, char *subject) {
    const char *name = qualified_bare_name(subject);
    if (!name || strcmp(name, "jl") == 0)
        return;
    g_autofree char *package = g_strndup(subject, strcspn(subject, "."));
    bool is_julia = false, has_package = false;
    for (guint i = 1; i < profile->paths->len; i++) {
        const struct frame *frame = path_at(profile->paths, i)->frame;
        is_julia = is_julia || patterns_match("*.jl|REPL[*", frame->file);
        has_package = has_package || (frame->function == name && is_in_package(frame, package));
    }
    if (!is_julia || knows(profile, subject) || !knows(profile, name))
        return;
    if (has_package)
        drop_namesakes(profile, name, package);
    else
        profile_note(profile, "The trace has no module names, so this is every function named %s.",
                     name);
    g_strlcpy(subject, name, strlen(subject) + 1);
}
