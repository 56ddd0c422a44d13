#include "cli/attach/safety.h"

#include <alloctrace/attach.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>

enum {
    MOST_FRAMES = 256,
    /* The tracer may rewrite this much of a function's start: the preload's LONGEST_PATCH, after an
     * entry mark. No more is avoided, since a small function's hot loop may come right after. */
    PATCHED_BYTES = 4 + 8,
    THREAD_START_FRAMES = 2, /* libc's clone and start_thread */
    REFRESH_US = 100000,
};

/* The target's paths are those of its own root. Debug files are not needed, and slow to read. */
static int open_module(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                       char **file, Elf **elf) {
    const struct target *target = *data;
    g_autofree char *path = g_strdup_printf("/proc/%d/root%s", target->pid, name);
    int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    return fd >= 0 ? fd : dwfl_linux_proc_find_elf(module, data, name, base, file, elf);
}

static int open_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                              const char *file, const char *link, GElf_Word checksum,
                              char **found) {
    return -1;
}

/* Opens the module now, so that no thread has to stand still for that. */
static int prepare_module(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                          void *target) {
    *data = target;
    dwfl_module_eh_cfi(module, &(Dwarf_Addr){0});
    dwfl_module_getsymtab(module);
    return DWARF_CB_OK;
}

static void list_modules(struct safety *safety) {
    static const Dwfl_Callbacks callbacks = {.find_elf = open_module,
                                             .find_debuginfo = open_no_debug_file};
    dwfl_end(safety->modules);
    safety->modules = dwfl_begin(&callbacks);
    dwfl_linux_proc_report(safety->modules, safety->target->pid);
    dwfl_report_end(safety->modules, NULL, NULL);
    dwfl_getmodules(safety->modules, prepare_module, safety->target, 0);
    dwfl_linux_proc_attach(safety->modules, safety->target->pid, true);
    safety->is_stale = false;
    safety->listed_at = g_get_monotonic_time();
}

static bool is_recursive(const pthread_mutex_t *mutex) {
    return mutex->__data.__kind == PTHREAD_MUTEX_RECURSIVE_NP && !mutex->__data.__spins &&
           !mutex->__data.__list.__prev && !mutex->__data.__list.__next;
}

/* The loader's locks are not exported. They are the only recursive mutexes that lie side by side in
 * its global state: first that of dlopen, and then that of the list of modules. */
static uint64_t find_load_lock(const struct target *target) {
    Elf64_Sym symbol;
    if (!target_find_symbol(target, &target->loader, "_rtld_global", &symbol))
        return 0;
    uint64_t address = target->loader.bias + symbol.st_value;
    g_autofree char *state = g_try_malloc(symbol.st_size);
    if (!state || !target_read(target, address, state, symbol.st_size))
        return 0;
    pthread_mutex_t pair[2];
    for (size_t at = 0; at + sizeof pair <= symbol.st_size; at += sizeof(uint64_t)) {
        memcpy(pair, state + at, sizeof pair);
        if (is_recursive(&pair[0]) && is_recursive(&pair[1]))
            return address + at;
    }
    return 0;
}

void safety_init(struct safety *safety, struct target *target) {
    *safety = (struct safety){.target = target, .load_lock = find_load_lock(target)};
    list_modules(safety);
}

void safety_deinit(struct safety *safety) { dwfl_end(safety->modules); }

void safety_refresh(struct safety *safety) {
    if (safety->is_stale && g_get_monotonic_time() > safety->listed_at + REFRESH_US) {
        target_find_modules(safety->target);
        list_modules(safety);
    }
}

/* A thread that holds one of the loader's locks may be waiting for the stopped one. */
static const char *judge_loader(const struct safety *safety) {
    pthread_mutex_t locks[2];
    if (!safety->load_lock || !target_read(safety->target, safety->load_lock, locks, sizeof locks))
        return NULL;
    if (!locks[0].__data.__count && !locks[1].__data.__count && !locks[1].__data.__lock)
        return NULL;
    return "in the loader, or kept from it by another thread";
}

struct stack {
    size_t depth;
    uint64_t pcs[MOST_FRAMES];
};

static int note_frame(Dwfl_Frame *frame, void *data) {
    struct stack *stack = data;
    Dwarf_Addr pc;
    if (!dwfl_frame_pc(frame, &pc, NULL))
        return DWARF_CB_ABORT;
    stack->pcs[stack->depth++] = pc;
    return stack->depth < MOST_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

/* The function that holds the address, or "". */
static const char *name_at(const struct safety *safety, uint64_t address, GElf_Off *offset) {
    Dwfl_Module *module = dwfl_addrmodule(safety->modules, address);
    GElf_Sym symbol;
    const char *name =
        module ? dwfl_module_addrinfo(module, address, offset, &symbol, NULL, NULL, NULL) : NULL;
    return name && *offset < symbol.st_size ? name : "";
}

static bool is_in(const struct target_module *module, uint64_t address) {
    return address >= module->start && address < module->end;
}

/* These functions of libc hold its locks, or take the process apart, while they call the program.
 */
static bool is_delicate(const char *name) {
    return strstr(name, "alloc") || strstr(name, "fork") || strstr(name, "dl_iterate_phdr") ||
           g_str_has_suffix(name, "exit") || strcmp(name, "__cxa_finalize") == 0;
}

/* glibc's own locks all wait like this, and a thread may hold one while it waits for the next. */
static bool waits_for_lock(const struct position *position) {
    return position->call == SYS_futex && position->arguments[2] == 2 &&
           (position->arguments[1] & (uint64_t)FUTEX_CMD_MASK) == FUTEX_WAIT;
}

/* These are made by neither an allocator nor the loader. */
static bool is_plain_call(long call) {
    static const long calls[] = {SYS_write,      SYS_writev,      SYS_pwrite64, SYS_sendto,
                                 SYS_recvfrom,   SYS_sendmsg,     SYS_recvmsg,  SYS_poll,
                                 SYS_epoll_wait, SYS_epoll_pwait, SYS_pselect6, SYS_getdents64,
                                 SYS_read,       SYS_pread64};
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
        if (call == calls[i])
            return true;
    return false;
}

/* Most of libc's functions have no names, so a thread there is safe only if it waits, or if the
 * program itself made a plain system call. */
static bool is_busy_in_libc(const struct target *target, const struct stack *stack,
                            const struct position *position) {
    size_t top = 0;
    const struct target_module *first = target_module_at(target, stack->pcs[0]);
    if (first && strcmp(first->path, "[vdso]") == 0)
        top = 1;
    const struct target_module *module =
        top < stack->depth ? target_module_at(target, stack->pcs[top]) : NULL;
    if (!module || !(is_in(&target->libc, module->start) || strstr(module->path, "/libpthread")))
        return false;
    if (position->is_waiting)
        return waits_for_lock(position);
    bool has_caller = top + 1 < stack->depth && !is_in(module, stack->pcs[top + 1]);
    return !(has_caller && (top || is_plain_call(position->call)));
}

static const char *judge_frame(struct safety *safety, const struct stack *stack, size_t index,
                               const struct position *position) {
    uint64_t pc = stack->pcs[index];
    const struct target *target = safety->target;
    uint8_t code[SIGNAL_RETURN_BYTES];
    if (target_read(target, pc, code, sizeof code) && errand_is_signal_return(code))
        return "in a signal handler";
    const struct target_module *module = target_module_at(target, pc);
    GElf_Off offset;
    if (!module) { /* a JIT's code, or a module that has just been loaded */
        safety->is_stale = true;
        return NULL;
    }
    if (is_in(&target->loader, pc))
        return "in the loader";
    if (is_in(&target->libc, pc))
        return is_delicate(name_at(safety, pc - (index > 0), &offset)) ? "in the C library" : NULL;
    /* A goroutine's stack is too small, and Go's runtime must know all code that runs on it. */
    if (module->is_go && index == 0)
        return "in Go code";
    /* A program that holds an allocator holds more than that, and so does the tracer: each of its
     * threads begins in a hook, which libc calls. */
    bool is_idle = position->is_waiting && !waits_for_lock(position);
    if (target_address_of(target, module, ATTACH_FUNCTION))
        return is_idle || (index > 0 && is_in(&target->libc, stack->pcs[stack->depth - 1]) &&
                           index + THREAD_START_FRAMES + 1 == stack->depth)
                   ? NULL
                   : "in the tracer";
    if (target_address_of(target, module, "malloc") && !(is_idle && is_in(&target->program, pc)))
        return "in the allocator";
    return NULL;
}

const char *safety_judge(struct safety *safety, const struct tracee *tracee) {
    const struct target *target = safety->target;
    struct position position = registers_position(&tracee->registers);
    const char *fault = judge_loader(safety);
    if (fault)
        return fault;
    if (is_in(&target->libc, position.pc) && position.call < 0)
        return "in the C library";
    struct stack stack = {0};
    dwfl_getthread_frames(safety->modules, tracee->tid, note_frame, &stack);
    if (!stack.depth)
        return "where its stack could not be read";
    if (is_busy_in_libc(target, &stack, &position))
        return "in the C library";
    for (size_t i = 0; i < stack.depth && !fault; i++)
        fault = judge_frame(safety, &stack, i, &position);
    GElf_Off offset;
    if (!fault && position.call < 0 && *name_at(safety, position.pc, &offset) &&
        offset < PATCHED_BYTES)
        return "at the start of a function";
    return fault;
}
