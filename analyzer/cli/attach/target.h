/* The target is the process that is being attached to. This reads its memory, and finds its modules
 * and their exported symbols there, since their files may have been replaced since it started. */
#ifndef ANALYZER_CLI_ATTACH_TARGET_H
#define ANALYZER_CLI_ATTACH_TARGET_H

#include <elf.h>
#include <sys/types.h>

#include "base/fail.h"

struct target_module {
    const char *path;    /* interned */
    uint64_t start, end; /* of all its segments */
    uint64_t bias;       /* what is added to the addresses in its file */
    uint64_t code_end;   /* the rest of that page is mapped as code, and unused */
    uint64_t symbols, names, hash_table, relocations, relocations_size;
    bool is_go;
};

struct target {
    pid_t pid;
    int memory;                                 /* a descriptor for /proc/PID/mem */
    GArray *modules;                            /* of struct target_module */
    struct target_module program, libc, loader; /* all zero where there is none */
};

/* Sets errno if it fails. */
bool target_init(struct target *target, pid_t pid);
void target_deinit(struct target *target);

/* Lists the modules anew. */
void target_find_modules(struct target *target);

bool target_read(const struct target *target, uint64_t address, void *into, size_t size);
bool target_write(const struct target *target, uint64_t address, const void *bytes, size_t size);

/* The module that holds the address, or NULL. */
const struct target_module *target_module_at(const struct target *target, uint64_t address);

/* The first module that exports the name, or NULL. */
const struct target_module *target_module_with(const struct target *target, const char *name);

/* False if the module, which may be NULL, does not export the name. */
bool target_find_symbol(const struct target *target, const struct target_module *module,
                        const char *name, Elf64_Sym *symbol);

/* The address of what the module exports by that name, or 0. */
uint64_t target_address_of(const struct target *target, const struct target_module *module,
                           const char *name);

/* The distance from a thread's pointer to one of libc's thread-local variables, or 0. */
int64_t target_libc_local(const struct target *target, const char *name);

/* The rest of the line that has this label in one of a thread's files "status"; "" if none has. The
 * caller frees it. */
char *target_status(pid_t pid, pid_t tid, const char *label);

/* The first number on that line, or 0. */
long target_status_number(pid_t pid, pid_t tid, const char *label);

#endif
