#include "store/run.h"

#include <alloctrace/format.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

#include "base/after_fork.h"
#include "base/environment.h"
#include "base/settings.h"
#include "store/birth.h"
#include "store/clock.h"
#include "store/file.h"

enum { PROGRAM_MAX = 128 };

/* Stands in TRACE_RUN_VARIABLE for the program's name, once a process has said that it cannot
 * create a trace. */
#define COMPLAINED "?"

static struct {
    uint64_t id, ancestor;
    struct trace_birth first_birth;
    uint32_t first_pid, pattern_checksum;
    char program[PROGRAM_MAX], previous_program[PROGRAM_MAX];
    char folder[PATH_MAX], pattern[PATH_MAX];
    char previous_host[HOST_NAME_MAX + 1];
    struct utsname system;
    bool is_first, has_children, has_complained;
} run;

static uint64_t read_hex_field(const char **text) {
    uint64_t value = 0;
    for (; **text && **text != ':'; ++*text)
        value = value << 4 | (uint64_t)(**text <= '9' ? **text - '0' : **text - 'a' + 10);
    *text += **text == ':';
    return value;
}

/* A process that was given another ALLOCTRACE_OUTPUT than its parent's begins a run of its own. */
static bool inherit(const char *text) {
    run.id = read_hex_field(&text);
    run.first_pid = (uint32_t)read_hex_field(&text);
    bool same_output = read_hex_field(&text) == run.pattern_checksum;
    run.first_birth.pid_namespace = read_hex_field(&text);
    run.first_birth.ticks = read_hex_field(&text);
    run.first_birth.inode = read_hex_field(&text);
    run.ancestor = read_hex_field(&text);
    uint64_t host_length = read_hex_field(&text);
    host_length = strnlen(text, host_length);
    (void)snprintf(run.previous_host, sizeof run.previous_host, "%.*s", (int)host_length, text);
    text += host_length;
    run.has_complained = same_output && *text == COMPLAINED[0];
    const char *folder = strchr(text, '/');
    if (!same_output || !folder)
        return false;
    (void)snprintf(run.previous_program, PROGRAM_MAX, "%.*s", (int)(folder - text), text);
    (void)snprintf(run.folder, PATH_MAX, "%s", folder);
    return true;
}

static void begin(void) {
    run.first_pid = sys_pid();
    run.first_birth = *birth_of_process();
    run.ancestor = 0;
    run.id = clock_ns(CLOCK_REALTIME) ^ (uint64_t)run.first_pid << 40;
    if (SYS(SYS_getcwd, run.folder, PATH_MAX) < 0 || run.folder[0] != '/')
        (void)snprintf(run.folder, PATH_MAX, "/proc/self/cwd");
}

void run_init(void) {
    const char *file = (const char *)getauxval(AT_EXECFN);
    const char *slash = file ? strrchr(file, '/') : NULL;
    (void)snprintf(run.program, PROGRAM_MAX, "%s", slash ? slash + 1 : file ? file : "program");
    SYS(SYS_uname, &run.system);
    const char *pattern = setting_text(SETTING_OUTPUT);
    (void)snprintf(run.pattern, PATH_MAX, "%s", pattern ? pattern : TRACE_DEFAULT_OUTPUT);
    run.pattern_checksum = trace_checksum(run.pattern, strlen(run.pattern));
    run.has_children = !setting_is_on(SETTING_NO_CHILDREN);
    const char *inherited = environment_get(TRACE_RUN_VARIABLE);
    if (!inherited || !inherit(inherited))
        begin();
    run.is_first = sys_pid() == run.first_pid && birth_may_be_ours(&run.first_birth);
    if (run.is_first)
        run.first_birth = *birth_of_process();
}

AFTER_FORK(become_descendant) {
    uint64_t ancestor = file_header ? file_header->start_unix_ns : 0;
    SYS(SYS_uname, &run.system);
    run.is_first = false;
    run.ancestor = ancestor ? ancestor : run.ancestor;
}

void run_publish(uint64_t start_unix_ns) {
    static char entry[PATH_MAX + 4 * PROGRAM_MAX];
    (void)snprintf(entry, sizeof entry, TRACE_RUN_VARIABLE "=" TRACE_RUN_FORMAT, run.id,
                   run.first_pid, run.pattern_checksum, run.first_birth.pid_namespace,
                   run.first_birth.ticks, run.first_birth.inode, start_unix_ns, strlen(run_host()),
                   run_host(), run.has_complained ? COMPLAINED : run.program, run.folder);
    environment_put(entry);
}

bool run_has_complained(void) { return run.has_complained; }
void run_note_complaint(void) { run.has_complained = true; }

bool run_is_new(void) { return !*run.previous_program && !run.has_complained; }
uint64_t run_id(void) { return run.id; }
uint64_t run_ancestor(void) { return run.ancestor; }
bool run_is_first_process(void) { return run.is_first; }
bool run_has_children(void) { return run.has_children; }
const char *run_program(void) { return run.program; }
const char *run_host(void) { return run.system.nodename; }
const char *run_previous_host(void) { return run.previous_host; }
const char *run_previous_program(void) {
    return *run.previous_program ? run.previous_program : NULL;
}

static const char *mpi_rank(void) {
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                            "SLURM_PROCID"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (environment_get(variables[i]))
            return environment_get(variables[i]);
    return NULL;
}

uint32_t run_rank(void) { return mpi_rank() ? (uint32_t)trace_parse_size(mpi_rank()) + 1 : 0; }

static bool has_other_ranks(void) {
    static const char *const sizes[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (environment_get(sizes[i]))
            return mpi_rank() && strcmp(environment_get(sizes[i]), "1") != 0;
    return false;
}

struct builder {
    char *text;
    size_t length;
};

static void append(struct builder *builder, const char *first, const char *second) {
    if (builder->length < PATH_MAX)
        builder->length += (size_t)snprintf(builder->text + builder->length,
                                            PATH_MAX - builder->length, "%s%s", first, second);
}

bool run_trace_path(char path[PATH_MAX], const char *program, const char *host,
                    enum trace_name name) {
    char pid[16];
    (void)snprintf(pid, sizeof pid, "%u", sys_pid());
    struct builder builder = {.length = 0};
    builder.text = path;
    if (run.pattern[0] != '/')
        append(&builder, run.folder, run.folder[1] ? "/" : "");
    bool has_pid = false, has_rank = false;
    for (const char *at = run.pattern; *at; at++) {
        int code = *at == '%' ? at[1] : 0;
        const char *expansion = code == 'p'   ? pid
                                : code == 'n' ? program
                                : code == 'h' ? host
                                : code == 'r' ? (mpi_rank() ? mpi_rank() : "0")
                                : code == '%' ? "%"
                                              : NULL;
        append(&builder, expansion ? expansion : (char[]){*at, '\0'}, "");
        has_pid |= code == 'p';
        has_rank |= code == 'r';
        at += expansion != NULL;
    }
    /* Without this suffix, a rank that starts late would replace the trace of one that has
     * finished. */
    if (!has_pid && !has_rank && run_is_first_process() && has_other_ranks())
        append(&builder, ".rank", mpi_rank());
    if (name >= NAME_WITH_HOST)
        append(&builder, ".", host);
    if (name >= NAME_WITH_HOST || !(has_pid || run_is_first_process()))
        append(&builder, ".", pid);
    if (name >= NAME_WITH_BIRTH) {
        uint64_t facts[] = {birth_of_process()->pid_namespace, birth_of_process()->ticks,
                            birth_of_process()->inode, name == NAME_UNIQUE ? clock_stamp() : 0};
        char tag[16];
        (void)snprintf(tag, sizeof tag, "%08x", trace_checksum(facts, sizeof facts));
        append(&builder, ".", tag);
    }
    return builder.length < PATH_MAX;
}

const char *run_shorten(const char *path) {
    size_t length = strlen(run.folder);
    return strncmp(path, run.folder, length) == 0 && path[length] == '/' ? path + length + 1 : path;
}
