/* The keys that rows can be grouped by. The enum, the parser of --by and its help all come from the
 * one list here; profile/rows.c says what each key compares. */
#ifndef ANALYZER_QUERY_KEYS_H
#define ANALYZER_QUERY_KEYS_H

#include <stddef.h>

/* Each key has its name for --by. Keys with no name are set only by commands, and come last. */
#define GROUP_KEYS(X)                                                                              \
    X(BY_LINE, "line")                                                                             \
    X(BY_FUNCTION, "function")                                                                     \
    X(BY_STACK, "stack")                                                                           \
    X(BY_TYPE, "type")                                                                             \
    X(BY_THREAD, "thread")                                                                         \
    X(BY_REGION, "region")                                                                         \
    X(BY_MODULE, "module")                                                                         \
    X(BY_SIZE, "size")                                                                             \
    X(BY_PROCESS, "process")                                                                       \
    X(BY_CAUSE, "cause")                                                                           \
    X(BY_TIMED, "timed")                                                                           \
    X(BY_SUBJECT, NULL)                                                                            \
    X(BY_ALIGNMENT, NULL)                                                                          \
    X(BY_JOB, NULL)

#define KEY_NUMBER(key, name) key##_NUMBER,
#define KEY_BIT(key, name) key = 1 << key##_NUMBER,
#define KEY_NAME(key, name) name,

enum { GROUP_KEYS(KEY_NUMBER) };
enum group_key { GROUP_KEYS(KEY_BIT) };

/* The names, by the number of each key's bit. The list ends with NULL. */
static const char *const group_key_names[] = {GROUP_KEYS(KEY_NAME)};

/* The keys that split a view into parts, each of which is shown by itself. */
#define PART_KEYS ((unsigned)(BY_REGION | BY_THREAD | BY_PROCESS | BY_TIMED))

#endif
