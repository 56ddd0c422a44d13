/* Names the code of a Julia that was running before tracing began. Such a Julia tells no debugger
 * of its code, but it keeps each object file for its own backtraces. So when a stack passes through
 * code without a name, Julia is asked for the object file that holds it. */
#include <pthread.h>

#include "base/late.h"
#include "elf/symtab.h"
#include "record/call.h"
#include "sources/jit/earlier.h"
#include "sources/julia/julia.h"
#include "sources/source.h"
#include "store/catalog.h"

/* jl_DI_for_fptr(address, size *, slide *, llvm::object::SectionRef *, llvm::DIContext **) */
#define LOOK_UP "_Z14jl_DI_for_fptrmPmPlPN4llvm6object10SectionRefEPPNS1_9DIContextE"

/* The start of an llvm::object::ObjectFile. */
struct object_file {
    uintptr_t virtual_functions, kind;
    const uint8_t *bytes;
    size_t size;
};

/* llvm::object::SectionRef, for an ELF file. */
struct section_reference {
    const Elf64_Shdr *header;
    const struct object_file *file;
};

static bool (*look_up)(uintptr_t address, uint64_t *size, int64_t *slide,
                       struct section_reference *section, void **context);

/* This key's value is not NULL in a thread that holds the lock which the lookup takes. */
static const pthread_key_t *holds_lock;
static __typeof__(pthread_getspecific) *value_of;

static bool is_sound(struct section_reference section) {
    const struct object_file *file = section.file;
    return file && sys_readable((uintptr_t)&file->size) && file->size >= sizeof(Elf64_Ehdr) &&
           (uintptr_t)section.header - (uintptr_t)file->bytes <= file->size - sizeof(Elf64_Shdr) &&
           sys_readable((uintptr_t)file->bytes) && memcmp(file->bytes, ELFMAG, SELFMAG) == 0;
}

/* The copy stays for good, as Julia's code does. `slide` is how far the address in the section's
 * header lies above its code. If it is not 0, the other headers' addresses are wrong too. */
static void add_copy(struct section_reference section, int64_t slide) {
    struct jit_object *object = pages_map(sizeof *object + section.file->size);
    if (!object)
        return;
    uint8_t *bytes = memcpy(object + 1, section.file->bytes, section.file->size);
    *object = (struct jit_object){.bytes = bytes, .size = section.file->size};
    size_t count;
    Elf64_Shdr *headers = (Elf64_Shdr *)jit_sections_of(object, &count);
    for (size_t i = 0; slide && i < count; i++)
        headers[i].sh_addr = 0;
    Elf64_Shdr *own =
        (Elf64_Shdr *)(bytes + ((const uint8_t *)section.header - section.file->bytes));
    own->sh_addr = section.header->sh_addr - (uint64_t)slide;
    jit_add_object(object);
    jit_earlier_add_tables(object);
}

static void name_code(uintptr_t address) {
    if (!LOAD(look_up) || value_of(*holds_lock))
        return;
    struct section_reference section = {0};
    int64_t slide = 0;
    const struct callee *outer = call_enter_tracer();
    uint64_t mask = sys_block_signals();
    bool is_found = look_up(address, &(uint64_t){0}, &slide, &section, NULL);
    sys_restore_signals(mask);
    if (is_found && is_sound(section))
        add_copy(section, slide);
    call_enter(outer);
}

static void attach(const struct link_map *module) {
    if (!began_late || look_up || !strstr(module->l_name, "libjulia-codegen"))
        return;
    const struct link_map *runtime = dynamic_module_named("libjulia-internal");
    void *function = NULL;
    symtab_find(module, (const char *[]){LOOK_UP}, &function, 1);
    if (runtime)
        symtab_find(runtime, (const char *[]){"debuginfo_asyncsafe_held"}, (void **)&holds_lock, 1);
    value_of = dynamic_find_first("pthread_getspecific").address;
    if (function && holds_lock && value_of)
        STORE(look_up, function);
    else
        catalog_gap(GAP_UNNAMED,
                    "This Julia's table of its code was not found, so what it compiled before "
                    "alloctrace attached has no names. Use a Julia that the manual lists, or start "
                    "it with ENABLE_GDBLISTENER=1.");
}

const struct source julia_earlier_source = {.on_module = attach, .on_stray_code = name_code};
