/* A program that takes no preload cannot say so itself, so the one that starts it does. All of
 * libc's ways to start one end in its execve, which is patched. */
#include <alloctrace/programs.h>
#include <unistd.h>

#include "base/environment.h"
#include "code/patch.h"
#include "hooks/families.h"
#include "log/catalog.h"
#include "log/file.h"
#include "log/run.h"
#include "log/tracer.h"

static __typeof__(execve) *real_execve;

static bool keeps_preload(char *const *variables) {
    for (; variables && *variables; variables++)
        if (strncmp(*variables, "LD_PRELOAD=", strlen("LD_PRELOAD=")) == 0)
            return strstr(*variables, "alloctrace");
    return false;
}

static const char *obstacle_to(const char *path, char *const *variables) {
    struct stat status = {0};
    if (SYS(SYS_stat, path, &status) < 0 || !S_ISREG(status.st_mode) ||
        SYS(SYS_access, path, X_OK) < 0)
        return NULL;
    int fd = sys_open(path, O_RDONLY | O_NONBLOCK);
    const char *obstacle =
        program_obstacle(fd, &status, (uid_t)SYS(SYS_getuid), (gid_t)SYS(SYS_getgid), sys_read_at);
    sys_close(fd);
    return obstacle || keeps_preload(variables)
               ? obstacle
               : "was started with no LD_PRELOAD in its environment. Pass that on, with the "
                 "ALLOCTRACE_ variables.";
}

/* After vfork or in posix_spawn, this writes to the parent's trace. */
static int traced_execve(const char *path, char *const *arguments, char *const *variables) {
    bool is_own = tracer_owns_trace();
    const char *obstacle = is_own || run_has_children() ? obstacle_to(path, variables) : NULL;
    if (obstacle && tracer_start()) {
        catalog_note("Not traced: %s %s", path, obstacle);
        is_own = tracer_owns_trace();
    }
    uint32_t ending = obstacle && is_own ? file_header->ending : 0;
    if (obstacle && is_own)
        STORE(file_header->ending, TRACE_REPLACED);
    int result = real_execve(path, arguments, variables);
    if (obstacle && is_own)
        STORE(file_header->ending, ending);
    return result;
}

void exec_install(void) {
    patch_named(dynamic_module_named("libc.so"), "execve", traced_execve, (void **)&real_execve);
}
