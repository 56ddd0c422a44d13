#include "symbols/jit_symbol.h"

#include "base/intern.h"
#include "frames/names.h"
#include "runtimes/runtimes.h"
#include "trace/cursor.h"

/* perf turns each function into an ELF file with its code after the header, and LLVM and V8 add the
 * size of that header to the addresses of their lines. */
enum { PERF_ELF_HEADER = 0x40 };

struct line_record {
    uint64_t address;
    uint32_t line;
    const char *file;
};

static bool read_line_record(struct cursor *cursor, struct line_record *record) {
    record->address = cursor_fixed(cursor, 8);
    record->line = (uint32_t)cursor_fixed(cursor, 4);
    cursor_fixed(cursor, 4); /* a discriminator, or a column */
    const char *file = (const char *)cursor->at;
    while (cursor_fixed(cursor, 1))
        continue;
    if (!cursor->failed && (uint8_t)*file != 0xff) /* 0xff repeats the last file */
        record->file = file;
    return !cursor->failed;
}

struct frame jit_symbol_frame(const struct code *code, uint64_t address) {
    const char *name = name_is_mangled(code->name) ? runtimes_demangle(code->name) : code->name;
    struct frame frame = {
        .symbol = code->name, .function = name, .name = name == code->name ? name : NULL};
    struct cursor cursor =
        cursor_over(g_bytes_get_data(code->bytes, NULL), g_bytes_get_size(code->bytes));
    struct line_record record = {0}, best = {0};
    uint64_t shift = 0;
    for (bool first = true; read_line_record(&cursor, &record); first = false) {
        if (first && record.address >= code->start + PERF_ELF_HEADER)
            shift = PERF_ELF_HEADER;
        if (record.address - shift <= address && record.address >= best.address)
            best = record;
    }
    frame.file = intern(best.file);
    frame.line = best.line;
    return frame;
}
