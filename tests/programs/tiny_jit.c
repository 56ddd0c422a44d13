/* A JIT that puts `first` and then `second` at one address, which allocate 10 and 20 times.
 * Usage: tiny_jit map|dump|gdb|late|silent [no-frame-pointer] */
#include <elf.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "case.h"

/* Each calls its first argument with its second. */
static const char with_frame[] = "\x55\x48\x89\xe5\x48\x89\xf8\x48\x89\xf7\xff\xd0\x5d\xc3";
static const char without_frame[] = "\x53\x90\x90\x90\x48\x89\xf8\x48\x89\xf7\xff\xd0\x5b\xc3";
enum { SIZE = sizeof with_frame };

static FILE *file;

static void write_dump(const char *name, void *code, uint32_t line) {
    struct __attribute__((packed)) {
        uint32_t kind, size;
        uint64_t time, code, count, address;
        uint32_t line, discriminator;
        char file[8];
    } lines = {2, sizeof lines, 0, (uintptr_t)code, 1, (uintptr_t)code, line, 0, "toy.src"};
    struct __attribute__((packed)) {
        uint32_t kind, size;
        uint64_t time, pid_and_tid, address, code, code_size, index;
        char name[8], bytes[SIZE];
    } load = {0, sizeof load, 0, 0, (uintptr_t)code, (uintptr_t)code, SIZE, line};
    strcpy(load.name, name);
    CHECK(fwrite(&lines, sizeof lines, 1, file) && fwrite(&load, sizeof load, 1, file));
}

/* The GDB interface, which the executable does not export. */
struct entry {
    struct entry *next, *previous;
    const void *object;
    uint64_t size;
};

struct {
    uint32_t version, action;
    struct entry *relevant, *first;
} __jit_debug_descriptor = {1};

__attribute__((noinline)) void __jit_debug_register_code(void) {
    __asm__ volatile("nop; nop; nop; nop" ::: "memory");
}

static void register_object(const char *name, void *code) {
    static struct entry entry;
    static struct object {
        Elf64_Ehdr header;
        Elf64_Shdr sections[4];
        Elf64_Sym symbols[2];
        char names[16];
    } object;
    __jit_debug_descriptor.action = 2;
    __jit_debug_register_code();
    object = (struct object){
        {"\177ELF\2\1\1", ET_REL, EM_X86_64, 1, 0, 0, sizeof(Elf64_Ehdr), 0, sizeof(Elf64_Ehdr), 0,
         0, sizeof(Elf64_Shdr), 4, 3},
        {{0},
         {0, SHT_NOBITS, SHF_ALLOC | SHF_EXECINSTR, (uintptr_t)code, 0, SIZE, 0, 0, 16},
         {0, SHT_SYMTAB, 0, 0, offsetof(struct object, symbols), 48, 3, 1, 8, 24},
         {0, SHT_STRTAB, 0, 0, offsetof(struct object, names), 16, 0, 0, 1}},
        {{0}, {1, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0, 1, 0, SIZE}}};
    strcpy(object.names + 1, name);
    entry = (struct entry){.object = &object, .size = sizeof object};
    __jit_debug_descriptor.action = 1;
    __jit_debug_descriptor.relevant = __jit_debug_descriptor.first = &entry;
    __jit_debug_register_code();
}

CASE void run(void *code, int count) {
    for (int i = 0; i < count; i++)
        free(((void *(*)(void *(*)(size_t), size_t))code)(malloc, 16));
}

int main(int argc, char **argv) {
    char mode = argv[1][0], path[64];
    void *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, argc > 2 ? without_frame : with_frame, SIZE);
    CHECK(sprintf(path, mode == 'd' ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid()) > 0);
    file = fopen(path, "w+");
    if (mode == 'd') {
        CHECK(fwrite((uint32_t[10]){0x4a695444, 1, 40, EM_X86_64}, 40, 1, file));
        keep(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0));
    }
    for (int turn = 1; turn <= (mode == 'l' ? 1 : 2); turn++) {
        const char *name = turn == 1 ? "first" : "second";
        if (mode == 'm' || mode == 'l')
            CHECK(fprintf(file, "%p %x %s\n", code, SIZE, name) > 0);
        if (mode == 'd')
            write_dump(name, code, 100 * turn);
        if (mode == 'g')
            register_object(name, code);
        CHECK(mode == 'l' || fflush(file) == 0);
        run(code, 10 * turn);
    }
    puts(path);
    return fclose(file);
}
