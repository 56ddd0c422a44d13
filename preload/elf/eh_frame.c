#include "elf/eh_frame.h"

#include <dwarf.h>

uint64_t reader_fixed(struct reader *reader, size_t size) {
    uint64_t value = 0;
    if ((size_t)(reader->end - reader->at) < size) {
        reader->failed = true;
        return 0;
    }
    memcpy(&value, reader->at, size);
    reader->at += size;
    return value;
}

static uint64_t read_leb128(struct reader *reader, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64;) {
        uint64_t byte = reader_fixed(reader, 1);
        value |= (byte & 0x7f) << shift;
        shift += 7;
        if (!(byte & 0x80))
            return is_signed && byte & 0x40 && shift < 64 ? value | ~(uint64_t)0 << shift : value;
    }
    reader->failed = true;
    return 0;
}

uint64_t reader_unsigned(struct reader *reader) { return read_leb128(reader, false); }
int64_t reader_signed(struct reader *reader) { return (int64_t)read_leb128(reader, true); }

struct reader reader_block(struct reader *reader) {
    uint64_t size = reader_unsigned(reader);
    if (size > (size_t)(reader->end - reader->at)) {
        reader->failed = true;
        size = 0;
    }
    reader->at += size;
    return (struct reader){reader->at - size, reader->at, reader->failed};
}

uintptr_t reader_pointer(struct reader *reader, uint8_t encoding) {
    uintptr_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? (uintptr_t)reader->at : 0;
    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return base + reader_fixed(reader, 8);
    case DW_EH_PE_udata4:
        return base + reader_fixed(reader, 4);
    case DW_EH_PE_sdata4:
        return base + (uintptr_t)(int32_t)reader_fixed(reader, 4);
    case DW_EH_PE_udata2:
        return base + reader_fixed(reader, 2);
    case DW_EH_PE_sdata2:
        return base + (uintptr_t)(int16_t)reader_fixed(reader, 2);
    case DW_EH_PE_uleb128:
        return base + reader_unsigned(reader);
    case DW_EH_PE_sleb128:
        return base + (uintptr_t)reader_signed(reader);
    default:
        reader->failed = true;
        return 0;
    }
}

/* Returns a reader of the CIE or FDE at `bytes`, after its length. A damaged table may point
 * anywhere, so this checks that the memory can be read. */
static struct reader open_entry(const uint8_t *bytes) {
    enum { LONGEST = 1 << 24 };
    uint32_t length = 0;
    if (sys_readable((uintptr_t)bytes))
        memcpy(&length, bytes, sizeof length);
    const uint8_t *body = bytes + sizeof length;
    bool one_page = (uintptr_t)bytes >> PAGE_BITS == (uintptr_t)(body + length) >> PAGE_BITS;
    if (length == 0 || length > LONGEST ||
        !(one_page || sys_readable((uintptr_t)body + length - WORD)))
        return (struct reader){body, body, true};
    return (struct reader){body, body + length, false};
}

const uint8_t *eh_frame_next(const uint8_t *entry) {
    struct reader body = open_entry(entry);
    return body.failed ? NULL : body.end;
}

static void read_augmentation(const char *letters, struct reader data, struct fde *fde) {
    for (; *letters; letters++) {
        if (*letters == 'R')
            fde->pointer_encoding = (uint8_t)reader_fixed(&data, 1);
        else if (*letters == 'P')
            reader_pointer(&data, (uint8_t)reader_fixed(&data, 1));
        else if (*letters == 'L')
            reader_fixed(&data, 1);
        else if (*letters == 'S')
            fde->signal_frame = true;
    }
}

static bool parse_cie(const uint8_t *bytes, struct fde *fde, bool *augmented) {
    struct reader cie = open_entry(bytes);
    uint64_t id = reader_fixed(&cie, 4), version = reader_fixed(&cie, 1);
    const char *letters = (const char *)cie.at;
    while (reader_fixed(&cie, 1))
        continue;
    if (cie.failed || id != 0 || (version != 1 && version != 3) || (*letters && *letters != 'z'))
        return false;
    fde->code_factor = reader_unsigned(&cie);
    fde->data_factor = reader_signed(&cie);
    fde->return_column = version == 1 ? reader_fixed(&cie, 1) : reader_unsigned(&cie);
    *augmented = *letters == 'z';
    if (*augmented)
        read_augmentation(letters, reader_block(&cie), fde);
    fde->common_instructions = cie;
    return !cie.failed;
}

bool fde_parse(const uint8_t *bytes, struct fde *fde) {
    *fde = (struct fde){.bytes = bytes};
    struct reader body = open_entry(bytes);
    const uint8_t *field = body.at;
    uint64_t cie_distance = reader_fixed(&body, 4);
    bool augmented;
    if (!cie_distance || !parse_cie(field - cie_distance, fde, &augmented))
        return false;
    fde->start = reader_pointer(&body, fde->pointer_encoding);
    fde->size = reader_pointer(&body, fde->pointer_encoding & 0x0f);
    if (augmented)
        reader_block(&body);
    fde->instructions = body;
    return !body.failed;
}

bool fde_index_init(struct fde_index *index, const uint8_t *header) {
    enum { LONGEST_HEAD = 4 + 2 * 10, MOST_ENTRIES = 1 << 26 };
    if (!header || header[0] != 1 || header[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return false;
    struct reader reader = {header + 4, header + LONGEST_HEAD, false};
    reader_pointer(&reader, header[1]);
    index->count = reader_pointer(&reader, header[2]);
    index->base = (uintptr_t)header;
    index->entries = (const void *)reader.at;
    return !reader.failed && index->count - 1 < MOST_ENTRIES &&
           (uintptr_t)reader.at % sizeof(int32_t) == 0 &&
           sys_readable((uintptr_t)&index->entries[index->count - 1]);
}

bool fde_index_find(const struct fde_index *index, uintptr_t address, struct fde *fde) {
    intptr_t wanted = (intptr_t)(address - index->base);
    size_t low = 0, high = index->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (index->entries[middle].start <= wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && fde_parse((const uint8_t *)index->base + index->entries[low - 1].fde, fde) &&
           address - fde->start < fde->size;
}
