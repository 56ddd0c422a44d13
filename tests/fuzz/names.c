/* Any text as the name of a function or of a type, as a size, and as a file of suppressions. */
#include <alloctrace/format.h>

#include "base/intern.h"
#include "frames/names.h"
#include "loading/suppressions.h"
#include "runtimes/runtimes.h"
#include "views/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    g_autofree char *text = g_strndup((const char *)bytes, size);
    const char *symbol = intern(text);
    struct frame frame = {
        .function = runtimes_demangle(symbol), .symbol = symbol, .file = size % 2 ? symbol : NULL};
    frame.name = name_shorten(frame.function);
    runtimes_pass_name(&frame);
    runtimes_classify(&frame, 0);
    runtimes_job_name(symbol);
    name_matches(symbol, "f");
    name_distance(symbol, "function");
    g_free(text_type(runtimes_type_name("julia", symbol)));
    name_without_numbers(symbol, true);
    trace_parse_size(text);
    g_autoptr(GPtrArray) patterns = suppressions_new();
    suppressions_parse("input", (const char *)bytes, size, patterns, NULL);
    return 0;
}
