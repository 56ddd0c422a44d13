#include "sources/jit/symbol_formats.h"

#include "elf/eh_frame.h"

static uint64_t read_hexadecimal(struct reader *line) {
    uint64_t value = 0;
    for (; line->at < line->end && *line->at != ' '; line->at++) {
        int digit = *line->at | 0x20;
        line->failed |= !((digit >= '0' && digit <= '9') || (digit >= 'a' && digit <= 'f') ||
                          (digit == 'x' && value == 0));
        if (digit != 'x')
            value = value << 4 | (uint64_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
    }
    while (line->at < line->end && *line->at == ' ')
        line->at++;
    return value;
}

/* "START SIZE name" on each line. */
size_t parse_perf_map(const uint8_t *bytes, size_t size, uint64_t offset, symbol_taker *take) {
    const uint8_t *at = bytes;
    for (const uint8_t *end; (end = memchr(at, '\n', size - (size_t)(at - bytes))); at = end + 1) {
        struct reader line = {at, end - (end > at && end[-1] == '\r'), false};
        uint64_t start = read_hexadecimal(&line), length = read_hexadecimal(&line);
        if (!line.failed && line.at < line.end)
            take(start, length, line.at, (size_t)(line.end - line.at), NULL, 0);
    }
    return (size_t)(at - bytes);
}

enum { DUMP_MAGIC = 0x4a695444, DUMP_LOAD = 0, DUMP_DEBUG_INFO = 2, DUMP_RECORD_HEAD = 16 };

static void read_load(struct reader record, struct reader lines, symbol_taker *take) {
    reader_fixed(&record, 8); /* pid and tid */
    reader_fixed(&record, 8); /* the address as others see it */
    uint64_t start = reader_fixed(&record, 8), size = reader_fixed(&record, 8);
    reader_fixed(&record, 8); /* a serial number */
    bool has_lines = reader_fixed(&lines, 8) == start;
    reader_fixed(&lines, 8); /* the number of lines */
    if (!record.failed)
        take(start, size, record.at,
             strnlen((const char *)record.at, (size_t)(record.end - record.at)), lines.at,
             has_lines ? (size_t)(lines.end - lines.at) : 0);
}

/* A function's lines come before the record that loads it, so they count as unused until that
 * record is in the file too. */
size_t parse_jitdump(const uint8_t *bytes, size_t size, uint64_t offset, symbol_taker *take) {
    struct reader file = {bytes, bytes + size, false}, lines = {0};
    size_t used = 0;
    if (offset == 0) {
        uint64_t magic = reader_fixed(&file, 4);
        used = reader_fixed(&file, 8) >> 32;
        if (magic != DUMP_MAGIC || used == 0 || used > size)
            return 0;
    }
    for (size_t at = used; size - at >= DUMP_RECORD_HEAD;) {
        file.at = bytes + at;
        uint64_t kind = reader_fixed(&file, 4), length = reader_fixed(&file, 4);
        if (length < DUMP_RECORD_HEAD || length > size - at)
            break;
        struct reader record = {bytes + at + DUMP_RECORD_HEAD, bytes + at + length, false};
        at += length;
        if (kind == DUMP_DEBUG_INFO)
            lines = record;
        if (kind == DUMP_LOAD) {
            read_load(record, lines, take);
            lines = (struct reader){0};
        }
        used = lines.at ? used : at;
    }
    return used;
}
