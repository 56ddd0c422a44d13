#include "cli/process.h"

#include <glib.h>
#include <stdlib.h>
#include <sys/stat.h>

char *process_read_file(pid_t pid, pid_t tid, const char *name) {
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/%s", pid, tid, name);
    char *text;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

/* The last word of the line of the file "status" that has this label, as a number. */
static uint64_t status_number(pid_t pid, pid_t tid, const char *label, unsigned base) {
    g_autofree char *status = process_read_file(pid, tid, "status");
    char *line = strstr(status, label);
    if (!line)
        return 0;
    *strchrnul(line + 1, '\n') = '\0';
    const char *word = strrchr(line, '\t');
    return word ? g_ascii_strtoull(word + 1, NULL, base) : 0;
}

static bool has_signal(pid_t pid, pid_t tid, const char *label, int signal) {
    return signal > 0 && signal <= 64 && status_number(pid, tid, label, 16) >> (signal - 1) & 1;
}

struct task {
    char state;
    uint64_t start_ticks;
};

static struct task task_of(pid_t pid, pid_t tid) {
    enum { STATE = 1, START = 20 }; /* the words of "stat", counted from the name */
    g_autofree char *text = process_read_file(pid, tid, "stat");
    const char *name_end = strrchr(text, ')');
    g_auto(GStrv) words = g_strsplit(name_end ? name_end : "", " ", 0);
    if (g_strv_length(words) <= START)
        return (struct task){0};
    return (struct task){*words[STATE], g_ascii_strtoull(words[START], NULL, 10)};
}

/* The numbers among the names in a folder. */
static GArray *ids_in(const char *folder) {
    GArray *ids = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        pid_t id = (pid_t)strtol(name, NULL, 10);
        if (id > 0)
            g_array_append_val(ids, id);
    }
    return ids;
}

/* Another user's namespace cannot be looked at, and the start must then agree. */
static bool is_of_trace(pid_t pid, const struct trace_header *header) {
    g_autofree char *path = g_strdup_printf("/proc/%d/ns/pid", pid);
    struct stat namespace;
    bool is_known = header->birth.pid_namespace && stat(path, &namespace) == 0;
    uint64_t own_pid = status_number(pid, pid, "\nNSpid:", 10);
    if ((own_pid ? own_pid : (uint64_t)pid) != header->pid)
        return false;
    return is_known ? namespace.st_ino == header->birth.pid_namespace
                    : header->birth.ticks && task_of(pid, pid).start_ticks == header->birth.ticks;
}

pid_t process_find(const struct trace_header *header) {
    if (is_of_trace((pid_t)header->pid, header))
        return (pid_t)header->pid;
    g_autoptr(GArray) pids = ids_in("/proc");
    for (guint i = 0; i < pids->len; i++)
        if (is_of_trace(g_array_index(pids, pid_t, i), header))
            return g_array_index(pids, pid_t, i);
    return 0;
}

bool process_catches(pid_t pid, int signal) { return has_signal(pid, pid, "\nSigCgt:", signal); }

bool process_is_stopped(pid_t pid) {
    /* strace stops a process too, but only for moments. */
    enum { LOOKS = 50, NAP_US = 2000 };
    for (int i = 0; i < LOOKS; i++, g_usleep(NAP_US))
        if (g_ascii_toupper(task_of(pid, pid).state) != 'T')
            return false;
    return true;
}

GArray *process_threads(pid_t pid) {
    g_autofree char *folder = g_strdup_printf("/proc/%d/task", pid);
    return ids_in(folder);
}

pid_t process_choose_thread(pid_t pid, int signal, unsigned turn) {
    g_autoptr(GArray) tids = process_threads(pid);
    for (guint i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, (turn + i) % tids->len);
        char state = task_of(pid, tid).state;
        if ((state == 'R' || state == 'S') && !has_signal(pid, tid, "\nSigBlk:", signal))
            return tid;
    }
    return 0;
}
