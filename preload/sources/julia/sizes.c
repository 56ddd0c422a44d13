/* Finds out how this Julia counts bytes. That has changed between versions, and within 1.11. */
#include "sources/julia/machine_code.h"
#include "sources/julia/objects.h"

/* The thread's last object, if that was a string, and the size that the profiler was told. */
static _Thread_local struct {
    uintptr_t object;
    size_t size;
} last_string __attribute__((tls_model("initial-exec")));

static bool asks_for_usable_size(const struct link_map *module, const char *allocator) {
    return code_calls_import(dynamic_find_in(module, allocator), "malloc_usable_size");
}

void julia_probe_sizes(const struct link_map *module) {
    julia.sizes.buffer_is_usable = asks_for_usable_size(module, "ijl_gc_managed_malloc");
    julia.sizes.counted_is_usable = asks_for_usable_size(module, "ijl_gc_counted_malloc");
    julia_set_duty(DUTY_WATCH_STRINGS, true);
}

/* A string's length is written after the hook returns, so it is read at the thread's next object.
 * Until then a size is taken to be whole. That affects only the first string of Julia's start-up.
 */
void julia_watch_string(const void *object, size_t size, uintptr_t tag) {
    size_t length = object_field(last_string.object, 0);
    if (length && (last_string.size == length || last_string.size == WORD + length + 1)) {
        STORE(julia.sizes.string_is_length, last_string.size == length);
        julia_set_duty(DUTY_WATCH_STRINGS, false);
    }
    last_string.object = julia_is_string(tag) ? (uintptr_t)object : 0;
    last_string.size = size;
}
