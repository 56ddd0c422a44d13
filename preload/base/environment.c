#include "base/environment.h"

#include <unistd.h>

#include "base/late.h"
#include "base/sys.h"

extern uintptr_t *libc_stack_end __asm__("__libc_stack_end"); /* argc, argv, NULL, envp */

char **environment_arguments(void) { return (char **)(libc_stack_end + 1); }

static char **entries(void) {
    return environ ? environ : environment_arguments() + libc_stack_end[0] + 1;
}

/* The place of the variable's "NAME=value" in the environment; if it is unset, the place of the
 * closing NULL. */
static char **find(const char *name, size_t length) {
    char **entry = entries();
    while (*entry && (strncmp(*entry, name, length) != 0 || (*entry)[length] != '='))
        entry++;
    return entry;
}

static const char *given_settings;

void environment_use_settings(const char *list) { given_settings = list; }

const char *environment_find_in(const char *list, const char *name) {
    size_t length = strlen(name);
    for (; *list; list += strlen(list) + 1)
        if (strncmp(list, name, length) == 0 && list[length] == '=')
            return list[length + 1] ? list + length + 1 : NULL;
    return NULL;
}

const char *environment_get(const char *name) {
    if (given_settings && strncmp(name, "ALLOCTRACE_", strlen("ALLOCTRACE_")) == 0)
        return environment_find_in(given_settings, name);
    size_t length = strlen(name);
    const char *entry = *find(name, length);
    return entry && entry[length + 1] ? entry + length + 1 : NULL;
}

/* Compares without regard to case. strcasecmp needs the locale, which may not be set up yet at the
 * first malloc. */
static bool is_word(const char *value, const char *lowercase) {
    for (; *value && (*value | 0x20) == *lowercase; value++)
        lowercase++;
    return !*value && !*lowercase;
}

enum flag_value environment_flag_of(const char *value) {
    static const char *const words[][2] = {
        {"0", "1"}, {"false", "true"}, {"no", "yes"}, {"off", "on"}, {"n", "y"}, {"f", "t"},
    };
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (!value || is_word(value, words[i][FLAG_OFF]))
            return FLAG_OFF;
        if (is_word(value, words[i][FLAG_ON]))
            return FLAG_ON;
    }
    return FLAG_UNCLEAR;
}

enum flag_value environment_flag(const char *name) {
    return environment_flag_of(environment_get(name));
}

void environment_put(char *entry) {
    if (began_late)
        return;
    char **place = find(entry, strcspn(entry, "="));
    if (*place) {
        *place = entry;
        return;
    }
    size_t count = (size_t)(place - entries());
    char **longer = pages_map((count + 2) * sizeof *longer);
    if (!longer)
        return;
    memcpy(longer, entries(), count * sizeof *longer);
    longer[count] = entry;
    environ = longer;
}
