#include "symbols/allocators.h"

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>

#include "base/patterns.h"

#define RELINK                                                                                     \
    "Build it with the system's allocator, or link that one as a shared library. Until then, "     \
    "--heap mmap shows what it maps."
#define KEEP_SYMBOLS                                                                               \
    "Keep its symbols, by which the allocator is found. Until then, --heap mmap shows what it "    \
    "maps."
#define MIMALLOC_FUNCTIONS "mi_*|_mi_*|_Z*_mi_prim_alloc*|_Z*_mi_os_alloc*|_Z*mi_unix_mmap*"

const struct private_allocator private_allocators[ALLOCATOR_KINDS] = {
    [ALLOCATOR_GO] = {"Go's heap", "runtime.mallocgc|_cgo_topofstack", "runtime.*|x_cgo_mmap",
                      "Only its C code is traced. Measure the rest with Go's pprof."},
    [ALLOCATOR_FREE_THREADED] = {"free-threaded Python's mimalloc", "_Py_DecRefShared",
                                 MIMALLOC_FUNCTIONS,
                                 "It holds Python's objects of every size. Use a Python that has "
                                 "the GIL."},
    [ALLOCATOR_CPYTHON] = {"Python's mimalloc", "PyEval_EvalCode", MIMALLOC_FUNCTIONS,
                           "Set PYTHONMALLOC=malloc."},
    [ALLOCATOR_JEMALLOC] = {"jemalloc", "_rjem_malloc*|*je_malloc|*je_mallocx|*je_pages_map",
                            "*je_*pages_*|*je_extent_*|*je_chunk_*|*je_malloc*|_rjem_*",
                            KEEP_SYMBOLS, "<jemalloc>: "},
    [ALLOCATOR_MIMALLOC] = {"mimalloc", "mi_malloc*|mi_zalloc*|_mi_malloc_generic",
                            MIMALLOC_FUNCTIONS, KEEP_SYMBOLS, "mimalloc: warning: "},
    [ALLOCATOR_TCMALLOC] = {"tcmalloc", "tc_malloc|TCMallocInternalMalloc",
                            "tc_*|*tcmalloc*|*TCMalloc*|*SysAllocator*", KEEP_SYMBOLS},
    [ALLOCATOR_SNMALLOC] = {"snmalloc", "sn_malloc|sn_rust_alloc", "sn_*|*snmalloc*", RELINK},
    [ALLOCATOR_RPMALLOC] = {"rpmalloc", "rpmalloc|rpaligned_alloc", "*rpmalloc*|rp*alloc", RELINK},
    [ALLOCATOR_TBB] = {"TBB's scalable allocator", "scalable_malloc", "scalable_*|_ZN3rml*",
                       "Have the program use malloc in its place."},
    [ALLOCATOR_BOEHM] = {"Boehm's collector", "GC_malloc", "GC_*",
                         "Set GC_PRINT_STATS=1 for the collector's own figures."},
    [ALLOCATOR_MALLOC] = {"malloc", "malloc", "malloc|calloc|realloc|*memalign|aligned_alloc",
                          RELINK},
};

static unsigned kinds_by_symbols(Elf *elf, Elf_Scn *section, const GElf_Shdr *header) {
    unsigned kinds = 0;
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_FUNC
                               ? elf_strptr(elf, header->sh_link, symbol.st_name)
                               : NULL;
        /* Most symbols of a large module are mangled, and no allocator's symbol is. */
        if (!name || (name[0] == '_' && (name[1] == 'Z' || name[1] == 'R')))
            continue;
        for (int kind = 0; kind < ALLOCATOR_KINDS; kind++)
            kinds |= (unsigned)patterns_match(private_allocators[kind].symbols, name) << kind;
    }
    return kinds;
}

static unsigned kinds_by_messages(const Elf_Data *constants) {
    unsigned kinds = 0;
    for (int kind = 0; constants && constants->d_buf && kind < ALLOCATOR_KINDS; kind++) {
        const char *message = private_allocators[kind].message;
        if (message && memmem(constants->d_buf, constants->d_size, message, strlen(message)))
            kinds |= 1U << kind;
    }
    return kinds;
}

/* The kinds in `ignored_if_named` count only if no symbol gives them away. */
static unsigned kinds_in(Elf *elf, unsigned ignored_if_named) {
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    unsigned kinds = 0;
    bool is_stripped = true;
    Elf_Scn *constants = NULL;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        is_stripped &= header.sh_type != SHT_SYMTAB;
        if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
            kinds |= kinds_by_symbols(elf, section, &header);
        else if (g_strcmp0(elf_strptr(elf, names, header.sh_name), ".rodata") == 0)
            constants = section;
    }
    unsigned ignored = kinds & ignored_if_named;
    if (is_stripped && constants)
        kinds |= kinds_by_messages(elf_rawdata(constants, NULL));
    /* The mimalloc in a Python is Python's own, which has another remedy. */
    if (kinds & 1U << ALLOCATOR_CPYTHON)
        kinds &= ~(1U << ALLOCATOR_MIMALLOC);
    if (kinds & 1U << ALLOCATOR_FREE_THREADED)
        kinds &= ~(1U << ALLOCATOR_CPYTHON);
    return kinds & ~ignored;
}

unsigned private_allocators_in(Elf *elf) { return kinds_in(elf, 0); }

unsigned private_allocators_untraceable_in(Elf *elf) {
    return kinds_in(elf, 1U << ALLOCATOR_JEMALLOC | 1U << ALLOCATOR_MIMALLOC |
                             1U << ALLOCATOR_TCMALLOC | 1U << ALLOCATOR_MALLOC);
}
