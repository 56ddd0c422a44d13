#include "unwind/jit.h"

#include "arch/instructions.h"
#include "base/after_fork.h"
#include "elf/symtab.h"
#include "store/catalog.h"
#include "store/clock.h"
#include "store/file.h"
#include "store/tracer.h"
#include "unwind/rules.h"

static struct spans objects; /* of struct jit_object, one for each section of code */
static struct spans symbols; /* with no data here, since only the trace needs their names */
static struct spans tables;  /* of FDEs */

/* The child announces an object again when a stack passes through it. A symbol's name is lost. */
AFTER_FORK(forget_jit_ids) {
    for (size_t i = 0; i < objects.count; i++)
        objects.all[i].code = 0;
    for (size_t i = 0; i < symbols.count; i++)
        symbols.all[i].code = 0;
}

static void replace(struct spans *spans, struct span span) {
    spans_replace(spans, span);
    rules_forget(span.start, span.end - span.start);
}

const Elf64_Shdr *jit_sections_of(const struct jit_object *object, size_t *count) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)object->bytes;
    *count = 0;
    if (object->size < sizeof *header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_shoff > object->size ||
        header->e_shnum > (object->size - header->e_shoff) / sizeof(Elf64_Shdr))
        return NULL;
    *count = header->e_shnum;
    return (const Elf64_Shdr *)(object->bytes + header->e_shoff);
}

/* Gives the code id `code` to each of the object's sections of code. If `code` is 0, removes those
 * sections. */
static void map_object(const struct jit_object *object, uint32_t code) {
    size_t count;
    const Elf64_Shdr *sections = jit_sections_of(object, &count);
    for (const Elf64_Shdr *section = sections; count--; section++)
        if (section->sh_flags & SHF_EXECINSTR && section->sh_addr && section->sh_size)
            replace(&objects, (struct span){section->sh_addr, section->sh_addr + section->sh_size,
                                            code ? object : NULL, code});
}

static _Thread_local uint64_t expected_ir __attribute__((tls_model("initial-exec")));

void jit_expect_object_of(uint64_t ir_hash) { expected_ir = ir_hash; }

static uint32_t announce_object(const struct jit_object *object, uint64_t ir_hash) {
    uint32_t code = file_next_id(ID_CODE);
    CATALOG_WRITE(RECORD_OBJECT, NUMBER(code), NUMBER(clock_stamp()),
                  BYTES(object->bytes, object->size), NUMBER(ir_hash));
    map_object(object, code);
    return code;
}

/* A forked child may register code before its first event has started its trace. */
static bool lock(void) { return tracer_start() && catalog_lock(); }

void jit_add_object(const struct jit_object *object) {
    if (lock()) {
        announce_object(object, expected_ir);
        catalog_unlock();
    }
    expected_ir = 0;
}

void jit_remove_object(const struct jit_object *object) {
    if (lock()) {
        map_object(object, 0);
        catalog_unlock();
    }
}

uint64_t jit_add_ir(const char *text, size_t size) {
    if (lock()) {
        CATALOG_WRITE(RECORD_IR, BYTES(text, size));
        catalog_unlock();
    }
    return trace_ir_hash(text, size);
}

static void map_tables(const uint8_t *entry, bool present) {
    if (!entry || !lock())
        return;
    for (const uint8_t *first = entry, *next; (next = eh_frame_next(entry)); entry = next) {
        struct fde fde;
        if (!fde_parse(entry, &fde))
            continue;
        replace(&tables, (struct span){fde.start, fde.start + fde.size, present ? entry : NULL});
        if (entry == first)
            break;
    }
    catalog_unlock();
}

void jit_add_tables(const uint8_t *bytes) { map_tables(bytes, true); }
void jit_remove_tables(const uint8_t *bytes) { map_tables(bytes, false); }

void jit_add_module_tables(const struct link_map *module) {
    struct section section = symtab_find_unwind_tables(module);
    if (!section.start || !lock())
        return;
    struct fde fde;
    for (const uint8_t *entry = (const uint8_t *)section.start;
         entry && (uintptr_t)entry < section.end; entry = eh_frame_next(entry))
        if (fde_parse(entry, &fde))
            spans_replace(&tables, (struct span){fde.start, fde.start + fde.size, entry});
    catalog_unlock();
}

void jit_add_symbol(uintptr_t start, size_t size, const char *name, size_t name_size,
                    const void *lines, size_t lines_size) {
    uint32_t code = file_next_id(ID_CODE);
    CATALOG_WRITE(RECORD_SYMBOL, NUMBER(code), NUMBER(clock_stamp()), NUMBER(start), NUMBER(size),
                  BYTES(name, name_size), BYTES(lines, lines_size));
    spans_replace(&symbols, (struct span){start, start + size, &symbols, code});
}

uint32_t jit_code_at(uintptr_t address) {
    const struct span *span = spans_find(&objects, address);
    if (span)
        return span->code ? span->code : announce_object(span->value, 0);
    span = spans_find(&symbols, address);
    return span ? span->code : 0;
}

bool jit_find_fde(uintptr_t address, struct fde *fde) {
    const struct span *span = spans_find(&tables, address);
    return span && fde_parse(span->value, fde) && address - fde->start < fde->size;
}

bool jit_has_frame_pointer(uintptr_t address) {
    enum { LONGEST_PROLOGUE = 256 };
    const struct span *span = spans_find(&symbols, address);
    if (!span)
        return false;
    size_t size =
        address - span->start < LONGEST_PROLOGUE ? address - span->start : LONGEST_PROLOGUE;
    return sys_readable(span->start) && sys_readable(span->start + size) &&
           arch_sets_frame_pointer((const void *)span->start, size);
}
