#include "sources/linked/functions.h"

#include "base/sys.h"

/* `names` are separated by spaces. `arguments` has a letter for each argument: b for the block or
 * the place for it, s for the size, n for a count, a for the alignment, f for flags, e for extra
 * bytes, and - for any other. A list ends with a row that has no names. */
struct row {
    enum action action;
    const char *arguments, *names;
};

/* Every family but Rust's has these, under its prefix. */
static const struct row standard[] = {
    {ACTION_FREE, "b", "free free_sized free_aligned_sized dallocx sdallocx"},
    {ACTION_ALLOCATE, "s", "malloc valloc pvalloc"},
    {ACTION_ALLOCATE, "ns", "calloc"},
    {ACTION_ALLOCATE, "as", "aligned_alloc memalign"},
    {ACTION_ALLOCATE, "sf", "mallocx"},
    {ACTION_ALLOCATE_INTO, "bas", "posix_memalign"},
    {ACTION_RESIZE, "bs", "realloc"},
    {ACTION_RESIZE, "bns", "reallocarray"},
    {ACTION_RESIZE_OR_KEEP, "bsf", "rallocx"},
    {ACTION_RESIZE_IN_PLACE, "bsef", "xallocx"},
    {0},
};

/* DuckDB's compiler inlines jemalloc's fast paths into these two functions. */
static const struct row duckdb[] = {
    {ACTION_FREE, "-b", DUCKDB_ALLOCATOR "11DefaultFreeEPNS_20PrivateAllocatorDataEPhm"},
    {ACTION_ALLOCATE, "-s", DUCKDB_ALLOCATOR "15DefaultAllocateEPNS_20PrivateAllocatorDataEm"},
    {0},
};

static const struct row mimalloc[] = {
    {ACTION_FREE, "b", "free_size free_size_aligned free_aligned free_small ufree"},
    {ACTION_ALLOCATE, "s", "zalloc malloc_small zalloc_small umalloc umalloc_small uzalloc"},
    {ACTION_ALLOCATE, "ns", "mallocn ucalloc"},
    {ACTION_ALLOCATE, "sa", "malloc_aligned zalloc_aligned umalloc_aligned uzalloc_aligned"},
    {ACTION_ALLOCATE, "s", "malloc_aligned_at zalloc_aligned_at"},
    {ACTION_ALLOCATE, "nsa", "calloc_aligned"},
    {ACTION_ALLOCATE, "ns", "calloc_aligned_at"},
    {ACTION_NEW, "s", "new new_nothrow"},
    {ACTION_NEW, "sa", "new_aligned new_aligned_nothrow"},
    {ACTION_NEW, "ns", "new_n"},
    {ACTION_NEW, "-s", "heap_alloc_new"},
    {ACTION_NEW, "-ns", "heap_alloc_new_n"},
    {ACTION_COPY_TEXT, "", "strdup strndup"},
    {ACTION_RESIZE, "bs", "rezalloc urealloc new_realloc realloc_aligned_at rezalloc_aligned_at"},
    {ACTION_RESIZE, "bns", "reallocn recalloc new_reallocn recalloc_aligned_at"},
    {ACTION_RESIZE, "bsa", "realloc_aligned rezalloc_aligned"},
    {ACTION_RESIZE, "bnsa", "recalloc_aligned aligned_recalloc"},
    {ACTION_RESIZE_OR_FREE, "bs", "reallocf"},
    {ACTION_RESIZE_OR_KEEP, "bs", "expand"},
    {ACTION_DESTROY_HEAP, "", "heap_destroy"},
    {0},
};

static const struct row tcmalloc[] = {
    {ACTION_FREE, "b",
     "cfree delete delete_sized delete_nothrow delete_aligned delete_sized_aligned "
     "delete_aligned_nothrow deletearray deletearray_sized deletearray_nothrow deletearray_aligned "
     "deletearray_sized_aligned deletearray_aligned_nothrow"},
    {ACTION_ALLOCATE, "s", "malloc_skip_new_handler"},
    {ACTION_NEW, "s", "new new_nothrow newarray newarray_nothrow"},
    {ACTION_NEW, "sa", "new_aligned new_aligned_nothrow newarray_aligned newarray_aligned_nothrow"},
    {0},
};

static const struct row operators[] = {
    {ACTION_FREE, "b",
     "_ZdlPv _ZdaPv _ZdlPvm _ZdaPvm _ZdlPvRKSt9nothrow_t _ZdaPvRKSt9nothrow_t "
     "_ZdlPvSt11align_val_t _ZdaPvSt11align_val_t _ZdlPvmSt11align_val_t _ZdaPvmSt11align_val_t "
     "_ZdlPvSt11align_val_tRKSt9nothrow_t _ZdaPvSt11align_val_tRKSt9nothrow_t"},
    {ACTION_NEW, "s", "_Znwm _Znam _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t"},
    {ACTION_NEW, "sa",
     "_ZnwmSt11align_val_t _ZnamSt11align_val_t _ZnwmSt11align_val_tRKSt9nothrow_t "
     "_ZnamSt11align_val_tRKSt9nothrow_t"},
    {0},
};

/* Rust passes an alignment with every block, so it tells nothing of what the program asked for. */
static const struct row rust[] = {
    {ACTION_FREE, "b", "__rust_dealloc"},
    {ACTION_ALLOCATE, "s", "__rust_alloc __rust_alloc_zeroed"},
    {ACTION_RESIZE_OR_KEEP, "b--s", "__rust_realloc"},
    {0},
};

static bool has_word(const char *words, const char *word) {
    size_t length = strlen(word);
    for (const char *at = words; length && (at = strstr(at, word)); at += length)
        if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}

static const struct row *row_in(const struct row *rows, const char *name) {
    for (; rows && rows->names; rows++)
        if (has_word(rows->names, name))
            return rows;
    return NULL;
}

static const struct row *row_of(enum family family, const char *name) {
    static const struct row *const own_rows[FAMILIES] = {[FAMILY_JEMALLOC] = duckdb,
                                                         [FAMILY_MIMALLOC] = mimalloc,
                                                         [FAMILY_TCMALLOC] = tcmalloc,
                                                         [FAMILY_MALLOC] = operators,
                                                         [FAMILY_RUST] = rust};
    const struct row *row = row_in(own_rows[family], name);
    return row || family == FAMILY_RUST ? row : row_in(standard, name);
}

static const char *after(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

/* Most of mimalloc's functions have a twin that takes a heap as its first argument. mi_heap_new and
 * mi_heap_free are no such twins: they make and free the heap itself. */
static const struct row *row_of_twin(const char *name) {
    const char *rest = after(name + (*name == 't'), "heap_");
    const struct row *row = rest ? row_of(FAMILY_MIMALLOC, rest) : NULL;
    return row && row->action != ACTION_FREE && row->action != ACTION_NEW ? row : NULL;
}

static uint8_t position_of(const struct row *row, char letter, bool is_twin) {
    const char *at = strchr(row->arguments, letter);
    return at ? (uint8_t)(at - row->arguments + 1 + is_twin) : 0;
}

bool signature_find(enum family family, const char *name, struct signature *signature) {
    const struct row *row = row_of(family, name);
    bool is_twin = !row && family == FAMILY_MIMALLOC;
    if (is_twin)
        row = row_of_twin(name);
    if (row)
        *signature = (struct signature){.action = (uint8_t)row->action,
                                        .block = position_of(row, 'b', is_twin),
                                        .size = position_of(row, 's', is_twin),
                                        .count = position_of(row, 'n', is_twin),
                                        .alignment = position_of(row, 'a', is_twin),
                                        .flags = position_of(row, 'f', is_twin),
                                        .extra = position_of(row, 'e', is_twin)};
    return row;
}

/* A name that ends in "malloc" proves nothing, as many wrappers have one. These endings are each
 * particular to one allocator. There are several, since a linker drops what is not used. */
bool family_recognize(const char *name, enum family *family, size_t *prefix_length) {
#define MARK(family, prefix, rest)                                                                 \
    { family, prefix rest, sizeof(prefix rest) - 1, sizeof(rest) - 1 }
    static const struct mark {
        enum family family;
        const char *ending;
        size_t length, length_after_prefix;
    } marks[] = {
        MARK(FAMILY_JEMALLOC, "", "mallctl"),
        MARK(FAMILY_JEMALLOC, "", "sdallocx"),
        MARK(FAMILY_JEMALLOC, "", "malloc_conf"),
        MARK(FAMILY_MIMALLOC, "mi_", "malloc_aligned"),
        MARK(FAMILY_MIMALLOC, "mi_", "process_init"),
        MARK(FAMILY_MIMALLOC, "mi_", "option_get"),
        MARK(FAMILY_TCMALLOC, "tc_", "malloc_size"),
        MARK(FAMILY_TCMALLOC, "tc_", "newarray"),
    };
    size_t length = strlen(name);
    for (const struct mark *mark = marks; mark < marks + COUNT_OF(marks); mark++) {
        if (length >= mark->length && name[length - 1] == mark->ending[mark->length - 1] &&
            memcmp(name + length - mark->length, mark->ending, mark->length) == 0) {
            *family = mark->family;
            *prefix_length = length - mark->length_after_prefix;
            return true;
        }
    }
    return false;
}

/* Newer compilers mangle these names as members of a crate "__rustc", whose hash varies:
 * _RNvCs<hash>_7___rustc12___rust_alloc. */
const char *rust_plain_name(const char *symbol) {
    if (after(symbol, "__rust_") || after(symbol, "__rdl_"))
        return symbol;
    const char *hash = after(symbol, "_RNvC"), *end = hash ? strchr(hash, '_') : NULL;
    const char *member = end ? after(end, "_7___rustc") : NULL;
    member = member ? strchr(member, '_') : NULL;
    return member ? member + 1 : NULL;
}
