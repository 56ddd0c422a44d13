#include "symbols/object.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/machine.h"
#include "base/files.h"
#include "base/intern.h"
#include "frames/names.h"
#include "runtimes/runtimes.h"
#include "symbols/allocators.h"
#include "symbols/debug_info.h"
#include "symbols/packed.h"
#include "symbols/sections.h"
#include "symbols/spans.h"

struct object {
    Dwfl_Callbacks callbacks;
    const char *path;
    uint32_t machine; /* an ELF machine number; 0 for a JIT's object */
    char *debug_path;
    Dwfl *session;
    Dwfl_Module *module;
    GArray *symbols;     /* spans of names */
    GArray *sections;    /* of a JIT's object */
    GPtrArray *inflated; /* see symbols/sections.h */
    struct debug_info *debug_info;
    Dwarf_Addr debug_bias;
    struct binary *binary; /* made when object_passing first needs it */
    struct packed *packed; /* instead of a session */
    GHashTable *prepared; /* by offset, a GArray of the frames that object_prepare found; or NULL */
};

static char *build_id_of(int fd) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    const void *id = NULL;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0;
    GString *text = g_string_new("");
    for (ssize_t i = 0; i < size; i++)
        g_string_append_printf(text, "%02x", ((const uint8_t *)id)[i]);
    elf_end(elf);
    return g_string_free(text, false);
}

static bool check_identity(int fd, const char *path, const struct code *code, GError **error) {
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return FAIL(error, "%s is not a regular file.", path);
    if (*code->build_id) {
        g_autofree char *id = build_id_of(fd);
        return strcmp(id, code->build_id) == 0 ||
               FAIL(error,
                    "%s was rebuilt after this trace was taken (build id %.8s…, now %.8s%s).", path,
                    code->build_id, *id ? id : "none", *id ? "…" : "");
    }
    uint64_t size = (uint64_t)status.st_size;
    return (size == code->file_size && trace_fingerprint(fd, size, read_at) == code->fingerprint) ||
           FAIL(error, "%s was rebuilt or changed after this trace was taken.", path);
}

static int open_if_same(const char *path, const struct code *code, GError **error) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        g_set_error(error, ALLOCTRACE_ERROR, 0, "%s cannot be read: %s.", path, g_strerror(errno));
    } else if (!check_identity(fd, path, code, error)) {
        close(fd);
        fd = -1;
    }
    return fd;
}

static int find_file(const struct code *code, char *const *debug_dirs, char **path,
                     GError **error) {
    *path = g_strdup(code->path);
    int fd = open_if_same(*path, code, error);
    g_autofree char *name = g_path_get_basename(code->path);
    for (; fd < 0 && debug_dirs && *debug_dirs; debug_dirs++) {
        g_free(*path);
        *path = g_build_filename(*debug_dirs, name, NULL);
        fd = open_if_same(*path, code, NULL);
    }
    if (fd >= 0)
        g_clear_error(error);
    return fd;
}

unsigned object_file_allocators(const struct code *code, char *const *debug_dirs) {
    g_autofree char *path = NULL;
    int fd = find_file(code, debug_dirs, &path, NULL);
    if (fd < 0)
        return 0;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    unsigned kinds = private_allocators_in(elf);
    elf_end(elf);
    close(fd);
    return kinds;
}

static char *debug_path_with(char *const *debug_dirs) {
    GString *path = g_string_new(":.debug:/usr/lib/debug");
    for (; debug_dirs && *debug_dirs; debug_dirs++) {
        g_autofree char *folder = g_canonicalize_filename(*debug_dirs, NULL);
        g_string_append_printf(path, ":%s", folder);
    }
    return g_string_free(path, false);
}

/* If a function has several names, the one that users know wins: it has the fewest leading
 * underscores, then is exported, then is the shortest. */
static void index_symbols(struct object *object) {
    int count = dwfl_module_getsymtab(object->module);
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        GElf_Word section;
        const char *name =
            dwfl_module_getsym_info(object->module, i, &symbol, &address, &section, NULL, NULL);
        if (!name || !*name || section == SHN_UNDEF)
            continue;
        int type = GELF_ST_TYPE(symbol.st_info), binding = GELF_ST_BIND(symbol.st_info);
        unsigned rank = (4 * (unsigned)strspn(name, "_") + (binding == STB_LOCAL)) << 16 |
                        (unsigned)MIN(strcspn(name, "@"), 0xffff);
        if (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE)
            spans_add(object->symbols, address, address + symbol.st_size, name, rank);
    }
    spans_sort(object->symbols);
}

static struct object *object_new(char *const *debug_dirs) {
    struct object *object = g_new0(struct object, 1);
    object->symbols = spans_new();
    object->debug_path = debug_path_with(debug_dirs);
    object->callbacks = (Dwfl_Callbacks){.find_elf = dwfl_build_id_find_elf,
                                         .find_debuginfo = dwfl_standard_find_debuginfo,
                                         .section_address = dwfl_offline_section_address,
                                         .debuginfo_path = &object->debug_path};
    object->session = dwfl_begin(&object->callbacks);
    return object;
}

/* libdw's own handler exits with status 1 and no remedy. This one fails as GLib does, which
 * cli/memory.c reports. */
__attribute__((noreturn)) static void fail_for_memory(void) {
    errno = ENOMEM;
    abort();
}

/* Indexes the module, which has taken `fd` over. If `module` is NULL, this closes `fd` and the
 * object, and returns NULL. */
static struct object *object_load(struct object *object, Dwfl_Module *module, int fd) {
    dwfl_report_end(object->session, NULL, NULL);
    if (!module) {
        close(fd);
        object_close(object);
        return NULL;
    }
    object->module = module;
    index_symbols(object);
    /* Where there is a file of debug data, the symbols are from it. */
    Elf *elf = NULL;
    object->inflated = g_ptr_array_new_with_free_func(g_free);
    if (dwfl_module_getsym_info(module, 1, &(GElf_Sym){0}, &(GElf_Addr){0}, NULL, &elf, NULL))
        sections_inflate(elf, object->inflated);
    Dwarf *dwarf = dwfl_module_getdwarf(module, &object->debug_bias);
    if (dwarf)
        dwarf_new_oom_handler(dwarf, fail_for_memory);
    object->debug_info = dwarf ? debug_info_new(dwarf) : NULL;
    return object;
}

struct object *object_open(const struct code *code, char *const *debug_dirs, GError **error) {
    g_autofree char *path = NULL;
    int fd = find_file(code, debug_dirs, &path, error);
    if (fd < 0)
        return NULL;
    struct object *object = object_new(debug_dirs);
    object->path = intern(path);
    object->machine = code->machine;
    object = object_load(object, dwfl_report_elf(object->session, path, path, fd, 0, true), fd);
    if (!object)
        g_set_error(error, ALLOCTRACE_ERROR, 0, "%s cannot be read: %s.", path, dwfl_errmsg(-1));
    return object;
}

/* libdw relocates the debug data of an object only if it may lay the sections out itself. So their
 * addresses are taken out of `copy`, and returned as spans of section numbers. */
static GArray *take_section_addresses(uint8_t *copy, size_t size) {
    GArray *sections = spans_new();
    Elf64_Ehdr header = {0};
    memcpy(&header, copy, MIN(size, sizeof header));
    for (size_t i = 1; header.e_type == ET_REL && header.e_shoff <= size &&
                       i < MIN(header.e_shnum, (size - header.e_shoff) / sizeof(Elf64_Shdr));
         i++) {
        Elf64_Shdr section;
        uint8_t *place = copy + header.e_shoff + i * sizeof section;
        memcpy(&section, place, sizeof section);
        if (section.sh_flags & SHF_EXECINSTR)
            spans_add(sections, section.sh_addr, section.sh_addr + section.sh_size,
                      GSIZE_TO_POINTER(i), 0);
        section.sh_addr = 0;
        memcpy(place, &section, sizeof section);
    }
    spans_sort(sections);
    return sections;
}

/* An object from a trace must not make us open the files that it names. */
static int find_nothing(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                        const char *file, const char *link, GElf_Word checksum, char **found) {
    return -1;
}

struct object *object_open_jit(GBytes *bytes) {
    size_t size = g_bytes_get_size(bytes);
    g_autofree uint8_t *copy = g_memdup2(g_bytes_get_data(bytes, NULL), size);
    int fd = copy ? memfd_create("jit", MFD_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    struct object *object = object_new(NULL);
    object->callbacks.find_debuginfo = find_nothing;
    object->sections = take_section_addresses(copy, size);
    bool written = write(fd, copy, size) == (ssize_t)size;
    /* Unlike dwfl_report_elf, this lets go of the descriptor; there may be thousands of objects. */
    return object_load(object,
                       written ? dwfl_report_offline(object->session, "jit", "jit", fd) : NULL, fd);
}

/* Where libdw has put the code that ran at `address`. */
static uint64_t laid_out(const struct object *object, uint64_t address) {
    for (guint i = 0; object->sections && i < object->sections->len; i++) {
        const struct span *span = &g_array_index(object->sections, struct span, i);
        Dwarf_Addr bias;
        GElf_Shdr section;
        if (address >= span->start && address < span->end &&
            gelf_getshdr(elf_getscn(dwfl_module_getelf(object->module, &bias),
                                    GPOINTER_TO_SIZE(span->value)),
                         &section))
            return section.sh_addr + bias + (address - span->start);
    }
    return address;
}

/* The inverse of laid_out. */
static uint64_t ran_at(const struct object *object, uint64_t address) {
    for (guint i = 0; object->sections && i < object->sections->len; i++) {
        const struct span *span = &g_array_index(object->sections, struct span, i);
        uint64_t distance = address - laid_out(object, span->start);
        if (distance < span->end - span->start)
            return span->start + distance;
    }
    return address;
}

GArray *object_function_spans(struct object *object) {
    GArray *spans = spans_new();
    for (guint i = 0; i < object->symbols->len; i++) {
        const struct span *span = &g_array_index(object->symbols, struct span, i);
        uint64_t start = ran_at(object, span->start);
        spans_add(spans, start, start + (span->end - span->start), intern(span->value), span->rank);
    }
    spans_sort(spans);
    return spans;
}

void object_find_inlined(struct object *object, GHashTable *functions, GArray *spans) {
    guint first = spans->len;
    if (object->debug_info)
        debug_info_find_inlined(object->debug_info, functions, spans);
    for (guint i = first; i < spans->len; i++) {
        struct span *span = &g_array_index(spans, struct span, i);
        uint64_t size = span->end - span->start;
        span->start = ran_at(object, span->start + object->debug_bias);
        span->end = span->start + size;
    }
}

void object_pack(struct object *object, const GList *offsets, bool inlined_too, GByteArray *bytes) {
    g_autoptr(GHashTable) inlined = g_hash_table_new(NULL, NULL);
    if (inlined_too && object->debug_info)
        debug_info_list_inlined(object->debug_info, inlined);
    packed_write_symbols(bytes, object->symbols, inlined);
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct frame));
    for (; offsets; offsets = offsets->next) {
        object_frames(object, GPOINTER_TO_SIZE(offsets->data), g_array_set_size(frames, 0));
        packed_write_frames(bytes, GPOINTER_TO_SIZE(offsets->data), frames);
        packed_write_passing(bytes, GPOINTER_TO_SIZE(offsets->data),
                             object_passing(object, GPOINTER_TO_SIZE(offsets->data)));
    }
}

struct object *object_unpack(struct cursor bytes) {
    struct object *object = g_new0(struct object, 1);
    object->symbols = spans_new();
    object->packed = packed_read(bytes, object->symbols);
    return object;
}

void object_close(struct object *object) {
    g_clear_pointer(&object->packed, packed_free);
    g_clear_pointer(&object->prepared, g_hash_table_unref);
    g_clear_pointer(&object->binary, binary_free);
    g_clear_pointer(&object->debug_info, debug_info_free);
    g_array_unref(object->symbols);
    g_clear_pointer(&object->sections, g_array_unref);
    dwfl_end(object->session);
    g_clear_pointer(&object->inflated, g_ptr_array_unref);
    g_free(object->debug_path);
    g_free(object);
}

/* The executable section around `offset`, if the file has its bytes. */
static Elf_Scn *code_section(const struct object *object, uint64_t offset, GElf_Shdr *header) {
    Dwarf_Addr bias;
    Elf *elf = dwfl_module_getelf(object->module, &bias);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == SHT_PROGBITS &&
            header->sh_flags & SHF_EXECINSTR && offset - header->sh_addr < header->sh_size)
            return section;
    return NULL;
}

/* Finds how the call whose last byte is at `offset` is made. Another instruction may end in the
 * bytes of a direct call, but then its target is hardly ever the very start of a function. */
static void read_call(struct object *object, uint64_t offset, struct frame *frame) {
    GElf_Shdr header;
    Elf_Scn *section = object->sections ? NULL : code_section(object, offset, &header);
    const Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    uint64_t end = data ? offset + 1 - header.sh_addr : 0;
    if (!data || !data->d_buf || end > data->d_size)
        return;
    struct call_instruction call = machine_read_call(object->machine, data->d_buf, end);
    if (!call.is_known)
        return;
    uint64_t target = offset + 1 + (uint64_t)call.distance;
    const char *called = object_symbol_at(object, target);
    bool direct = call.looks_direct && code_section(object, target, &header) &&
                  (!called || called != object_symbol_at(object, target - 1));
    frame->call_form = direct ? CALL_FORM_DIRECT : CALL_FORM_COMPUTED;
    frame->called = direct ? called : NULL;
}

void object_prepare(struct object *object, uint64_t offset) {
    GArray *frames = g_array_new(false, false, sizeof(struct frame));
    object_frames(object, offset, frames);
    if (!object->prepared)
        object->prepared = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    g_hash_table_insert(object->prepared, GSIZE_TO_POINTER(offset), frames);
}

void object_frames(struct object *object, uint64_t offset, GArray *frames) {
    if (object->packed)
        return packed_frames(object->packed, offset, frames);
    const GArray *ready =
        object->prepared ? g_hash_table_lookup(object->prepared, GSIZE_TO_POINTER(offset)) : NULL;
    if (ready) {
        g_array_append_vals(frames, ready->data, ready->len);
        return;
    }
    guint first = frames->len;
    offset = laid_out(object, offset);
    if (object->debug_info)
        debug_info_frames(object->debug_info, offset - object->debug_bias, frames);
    if (frames->len == first)
        g_array_append_vals(frames, &(struct frame){0}, 1);
    const char *symbol = object_symbol_at(object, offset);
    for (guint i = first; i < frames->len; i++)
        g_array_index(frames, struct frame, i).symbol = symbol;
    /* The symbol may be the better name: DWARF gives a static C++ function no scope, and gives
     * libc's functions their longer, internal names. */
    struct frame *outermost = &g_array_index(frames, struct frame, first);
    read_call(object, offset, outermost);
    const char *known = outermost->function;
    if (symbol && (!known || (known[0] == '_' && strcspn(symbol, "@") < strlen(known)) ||
                   (name_is_mangled(symbol) && !strpbrk(known, "(:"))))
        outermost->function = runtimes_demangle(symbol);
}

struct passing object_passing(struct object *object, uint64_t offset) {
    if (object->packed)
        return packed_passing(object->packed, offset);
    if (!object->binary && object->path) {
        size_t size = 0;
        const char *image =
            elf_rawfile(dwfl_module_getelf(object->module, &(Dwarf_Addr){0}), &size);
        g_autoptr(GBytes) bytes = g_bytes_new_static(image, size);
        object->binary = binary_new(bytes);
    }
    struct passing_file file = {object->binary, object->symbols, object->debug_info,
                                object->debug_bias};
    return object->binary ? passing_find(&file, offset) : (struct passing){0};
}

const char *object_symbol_at(struct object *object, uint64_t offset) {
    return intern(spans_find(object->symbols, offset));
}

const char *object_path(const struct object *object) { return object->path; }

const char *object_local_at(struct object *object, uint64_t offset, struct frame_slot slot) {
    return object->debug_info ? locals_name_at(object->debug_info,
                                               laid_out(object, offset) - object->debug_bias, slot)
                              : NULL;
}

Dwfl_Module *object_image(const struct object *object) { return object->module; }

void object_list_symbols(struct object *object, bool inlined_too, GHashTable *symbols) {
    if (inlined_too && object->packed)
        packed_list_inlined(object->packed, symbols);
    if (inlined_too && object->debug_info)
        debug_info_list_inlined(object->debug_info, symbols);
    for (guint i = 0; i < object->symbols->len; i++)
        g_hash_table_add(symbols,
                         (gpointer)intern(g_array_index(object->symbols, struct span, i).value));
}
