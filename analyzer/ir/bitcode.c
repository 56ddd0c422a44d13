#include "ir/bitcode.h"

#include <fcntl.h>
#include <gelf.h>
#include <glob.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/intern.h"

/* The magic number, and the start of the block that names the producer. */
static const char bitcode_start[8] = "BC\xc0\xde\x35\x14\0\0";

/* Lists the llvm-dis programs, newest first, since each reads older bitcode but no newer. */
static GPtrArray *disassemblers(void) {
    enum { OLDEST = 14, NEWEST = 40 };
    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
    if (g_getenv("ALLOCTRACE_LLVM_DIS"))
        g_ptr_array_add(found, g_strdup(g_getenv("ALLOCTRACE_LLVM_DIS")));
    for (int version = NEWEST + 1; version >= OLDEST; version--) {
        char *path = g_find_program_in_path(
            version > NEWEST ? "llvm-dis" : intern_printf("llvm-dis-%d", version));
        if (path)
            g_ptr_array_add(found, path);
    }
    glob_t rust = {0};
    glob("~/.rustup/toolchains/*/lib/rustlib/*/bin/llvm-dis", GLOB_TILDE, NULL, &rust);
    for (size_t i = 0; i < rust.gl_pathc; i++)
        g_ptr_array_add(found, g_strdup(rust.gl_pathv[i]));
    globfree(&rust);
    return found;
}

static bool add_bitcode_module(struct ir *ir, const char *name, const char *bytes, size_t size,
                               GPtrArray *programs, GError **error) {
    int fd = memfd_create("bitcode", 0);
    bool written = fd >= 0 && write(fd, bytes, size) == (ssize_t)size;
    g_autofree char *input = g_strdup_printf("/proc/self/fd/%d", fd), *complaint = NULL;
    char *text = NULL;
    for (guint i = 0; written && i < programs->len && !text; i++) {
        int status = -1;
        g_clear_pointer(&complaint, g_free);
        g_spawn_sync(NULL, (char *[]){programs->pdata[i], input, "-o", "-", NULL}, NULL,
                     G_SPAWN_LEAVE_DESCRIPTORS_OPEN | G_SPAWN_SEARCH_PATH, NULL, NULL, &text,
                     &complaint, &status, NULL);
        if (status != 0)
            g_clear_pointer(&text, g_free);
    }
    if (fd >= 0)
        close(fd);
    if (text)
        return ir_add_text(ir, name, text, strlen(text), error);
    return FAIL(
        error,
        "%s is bitcode that no llvm-dis here can read (%.*s). Install one at least as new as "
        "its compiler, name it in ALLOCTRACE_LLVM_DIS, or give a .ll file.",
        name, complaint ? (int)strcspn(complaint, "\n") : INT_MAX,
        complaint ? complaint : "none was found");
}

/* A linker puts the modules of its objects one after another. */
bool bitcode_add(struct ir *ir, const char *name, const char *bytes, size_t size, GError **error) {
    g_autoptr(GPtrArray) programs = disassemblers();
    for (const char *end = bytes + size, *next; bytes < end; bytes = next) {
        next = memmem(bytes + 1, (size_t)(end - bytes - 1), bitcode_start, sizeof bitcode_start);
        next = next ? next : end;
        if (!add_bitcode_module(ir, name, bytes, (size_t)(next - bytes), programs, error))
            return false;
    }
    return true;
}

bool bitcode_add_embedded(struct ir *ir, const char *binary, GError **error) {
    int fd = open(binary, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return true;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    bool succeeded = true;
    for (Elf_Scn *section = NULL; succeeded && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        const Elf_Data *data = g_strcmp0(name, ".llvmbc") == 0 ? elf_rawdata(section, NULL) : NULL;
        if (data && data->d_buf && data->d_size > sizeof bitcode_start)
            succeeded = bitcode_add(ir, binary, data->d_buf, data->d_size, error);
    }
    elf_end(elf);
    close(fd);
    return succeeded;
}

bool bitcode_recognize(const char *bytes, size_t size) {
    return size >= 4 && memcmp(bytes, bitcode_start, 4) == 0;
}
