#include "symbols/sections.h"

#include <gelf.h>
#include <libdeflate.h>
#include <stdbool.h>

/* Deflate cannot shrink any data by more than this. */
enum { GREATEST_RATIO = 1032 };

static bool inflate_section(Elf_Scn *section, GPtrArray *buffers) {
    GElf_Chdr header;
    if (!gelf_getchdr(section, &header) || header.ch_type != ELFCOMPRESS_ZLIB)
        return false;
    Elf_Data *data = elf_getdata(section, NULL), *raw = elf_rawdata(section, NULL);
    if (!data || !raw || raw->d_size < sizeof header ||
        header.ch_size / GREATEST_RATIO > raw->d_size)
        return false;
    g_autofree void *bytes = g_try_malloc(header.ch_size);
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool inflated = bytes && inflater &&
                    libdeflate_zlib_decompress(inflater, (char *)raw->d_buf + sizeof header,
                                               raw->d_size - sizeof header, bytes, header.ch_size,
                                               NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    if (!inflated)
        return false;
    /* libdw reads either `data` or `raw`, depending on its version. */
    data->d_buf = raw->d_buf = bytes;
    data->d_size = raw->d_size = header.ch_size;
    data->d_type = raw->d_type = ELF_T_BYTE;
    g_ptr_array_add(buffers, g_steal_pointer(&bytes));
    return true;
}

void sections_inflate(Elf *elf, GPtrArray *buffers) {
    static const char *const unneeded[] = {".debug_loc",   ".debug_loclists", ".debug_macinfo",
                                           ".debug_macro", ".debug_frame",    NULL};
    size_t names;
    GElf_Ehdr file;
    if (gelf_getclass(elf) != ELFCLASS64 || !gelf_getehdr(elf, &file) || file.e_type == ET_REL ||
        elf_getshdrstrndx(elf, &names) != 0)
        return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name = gelf_getshdr(section, &header) && header.sh_flags & SHF_COMPRESSED
                               ? elf_strptr(elf, names, header.sh_name)
                               : NULL;
        if (name && g_strv_contains(unneeded, name))
            header.sh_type = SHT_NOBITS;
        else if (name && g_str_has_prefix(name, ".debug_") && inflate_section(section, buffers))
            header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
        else
            continue;
        gelf_update_shdr(section, &header);
    }
}
