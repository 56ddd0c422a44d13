/* Records where Julia's code came from: the lines of each top-level statement and method, and the
 * version of the file that held them. Debug data alone cannot say. It labels a macro's lines with
 * the caller's file, and it keeps a method's lines when the file is edited. */
#include <sys/stat.h>

#include "base/table.h"
#include "elf/patch.h"
#include "sources/julia/objects.h"
#include "sources/public.h"
#include "store/catalog.h"
#include "store/tracer.h"

/* The first two bound the walk of an expression that contains itself. */
enum { DEEPEST = 256, MOST_NODES = 1 << 20, LARGEST_FILE = 4 << 20 };

typedef const uintptr_t *object;

static struct { const uintptr_t *expr, *line_node, *quote_node; } types;

struct statement {
    const char *file;
    uint32_t first_line, last_line;
    /* An expression that is passed to eval has the file "none", but names its true file inside. */
    const char *inner_file;
    uint32_t inner_last_line;
    uint32_t nodes;
    const void *frame; /* of the hook that saw it */
};

static _Thread_local struct statement latest __attribute__((tls_model("initial-exec")));

/* By the hash of a path: a hash of the file's date and size, with TEXT_KEPT in its lowest bit. */
static struct table files = {.hash_of = table_hash_of_key};
enum { TEXT_KEPT = 1 };

/* Text goes into a trace only once the AllocTrace module is loaded. Until then only hashes do. */
static bool keeps_text;

/* ---- Versions of files ---- */

static void write_version(const char *path, const struct stat *status, bool is_being_loaded) {
    size_t size = (size_t)status->st_size;
    int fd = sys_open(path, O_RDONLY | O_NONBLOCK);
    char *text = fd >= 0 ? pages_map(size) : NULL;
    if (text && sys_read_at(fd, text, size, 0) == (long)size) {
        size_t lines = text[size - 1] != '\n';
        for (size_t i = 0; i < size; i++)
            lines += text[i] == '\n';
        uint64_t changed =
            (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
        CATALOG_WRITE(RECORD_VERSION, TEXT(path), NUMBER(is_being_loaded ? 0 : changed),
                      NUMBER(trace_text_hash(text, size)), NUMBER(lines),
                      BYTES(text, keeps_text ? size : 0));
    }
    if (text)
        pages_unmap(text, size);
    if (fd >= 0)
        sys_close(fd);
}

enum reading { READ_EARLIER, READ_JUST_NOW, READ_FOR_PACKAGE };

/* Records the file as it is now, unless it has changed since Julia read it. Returns false for a
 * file that nobody edits: Base's paths are relative, and Pkg installs files as read-only. */
static bool record_version(const char *path, enum reading reading) {
    struct stat status = {0};
    if (path[0] != '/' || strstr(path, "/share/julia/") || sys_stat(path, &status) != 0 ||
        !S_ISREG(status.st_mode) || !(status.st_mode & S_IWUSR) || status.st_size == 0 ||
        status.st_size > LARGEST_FILE || !catalog_lock())
        return false;
    const long marks[] = {status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_size};
    uint64_t key = trace_text_hash(path, strlen(path)) | 1, known = table_get(&files, key);
    uint64_t state = trace_text_hash((const char *)marks, sizeof marks) << 1 | keeps_text;
    bool has_changed = known && (known ^ state) > TEXT_KEPT;
    if (known != state && (!has_changed || reading != READ_EARLIER)) {
        write_version(path, &status, reading == READ_FOR_PACKAGE);
        table_put(&files, key, state);
        if (has_changed)
            julia_forget_file(path);
    }
    catalog_unlock();
    return true;
}

/* Keeps the text of a package's file, whose methods come from a cache and pass no hook. From the
 * first call on, the text of other files is kept too. */
PUBLIC(void, julia_file, const char *path, int is_being_loaded) {
    STORE(keeps_text, true);
    if (*path && files.entries_and_shift && tracer_start())
        record_version(path, is_being_loaded ? READ_FOR_PACKAGE : READ_EARLIER);
}

/* ---- Expressions ---- */

static bool is_a(object value, const uintptr_t *type) {
    uintptr_t tag = value ? julia_tag_of(value) : 0;
    return tag && type_of_tag(tag) == *type;
}

static const char *text_of(uintptr_t symbol) {
    return is_a((object)symbol, julia.symbol_type) ? (const char *)((object)symbol + SYMBOL_TEXT)
                                                   : "";
}

static size_t argument_count(object expr) {
    object array = (object)expr[EXPR_ARGUMENTS];
    return array[julia.vector_length];
}

/* NULL if there is no such argument. */
static object argument(object expr, size_t index) {
    object array = (object)expr[EXPR_ARGUMENTS];
    return index < argument_count(expr) ? ((const object *)array[ARRAY_DATA])[index] : NULL;
}

static bool has_head(object value, const char *head) {
    return is_a(value, types.expr) && strcmp(text_of(value[EXPR_HEAD]), head) == 0;
}

static void add_line(struct statement *statement, const char *file, uint32_t line) {
    if (strcmp(file, statement->file) == 0) {
        statement->last_line = line > statement->last_line ? line : statement->last_line;
        return;
    }
    if (!statement->inner_file && file[0] == '/')
        statement->inner_file = file;
    if (file == statement->inner_file && line > statement->inner_last_line)
        statement->inner_last_line = line;
}

/* The name in a macro call, without the module of `Base.@time`. */
static const char *macro_name(object call) {
    object name = argument(call, 0);
    name = has_head(name, ".") ? argument(name, 1) : name;
    return text_of(is_a(name, types.quote_node) ? name[QUOTE_NODE_VALUE] : (uintptr_t)name);
}

/* Compiled code does not tell which timing macro was written, since one expands to another. */
static void record_timer_call(const struct statement *statement, object call) {
    static const char *const timers[] = {"@time",     "@timed",     "@timev",
                                         "@showtime", "@allocated", "@allocations"};
    object place = argument(call, 1);
    if (!is_a(place, types.line_node))
        return;
    const char *name = macro_name(call), *file = text_of(place[LINE_NODE_FILE]);
    uint32_t line = (uint32_t)place[LINE_NODE_LINE];
    bool is_in_statement = statement->first_line && strcmp(file, statement->file) == 0;
    for (size_t i = 0; i < COUNT_OF(timers); i++)
        if (strcmp(name, timers[i]) == 0)
            CATALOG_ADD(RECORD_TIMER_CALL, TEXT(file), NUMBER(line),
                        NUMBER(is_in_statement ? statement->first_line : line), TEXT(name));
}

static void add_lines(struct statement *statement, object value, int depth) {
    if (has_head(value, "macrocall"))
        record_timer_call(statement, value);
    if (is_a(value, types.line_node))
        add_line(statement, text_of(value[LINE_NODE_FILE]), (uint32_t)value[LINE_NODE_LINE]);
    else if (is_a(value, types.expr) && depth < DEEPEST)
        for (size_t i = 0; i < argument_count(value) && ++statement->nodes < MOST_NODES; i++)
            add_lines(statement, argument(value, i), depth + 1);
}

/* True if the statement defines a method or a type, perhaps under a docstring or other macros. */
static bool only_defines(object expr) {
    for (int i = 0; i < DEEPEST && has_head(expr, "macrocall"); i++)
        expr = argument(expr, argument_count(expr) - 1);
    if (has_head(expr, "=")) {
        object left = argument(expr, 0);
        left = has_head(left, "::") ? argument(left, 0) : left;
        return has_head(left, "call") || has_head(left, "where");
    }
    return has_head(expr, "function") || has_head(expr, "macro") || has_head(expr, "struct") ||
           has_head(expr, "abstract") || has_head(expr, "primitive");
}

/* ---- The hooks ---- */

/* Julia reads a whole file and then runs its statements in order, one call deeper than the
 * statement that includes it. */
static bool begins_file(const struct statement *statement) {
    return statement->file == latest.file ? statement->first_line < latest.first_line
                                          : statement->frame < latest.frame;
}

static void record_statement(object expr, const char *file, int line, const void *frame) {
    /* A later Julia may pass other arguments, so they are probed before they are read. */
    if (!julia_can_read_code() || !object_type((uintptr_t)expr) ||
        !sys_readable((uintptr_t)file & -(uintptr_t)WORD) || !tracer_start())
        return;
    struct statement statement = {file, (uint32_t)line, (uint32_t)line, .frame = frame};
    add_lines(&statement, expr, 0);
    record_version(file, begins_file(&statement) ? READ_JUST_NOW : READ_EARLIER);
    latest = statement;
    /* With line 0, the expression is only being lowered, and will not be run. */
    if (line > 0)
        CATALOG_ADD(RECORD_EXTENT,
                    NUMBER(only_defines(expr) ? EXTENT_DEFINITION : EXTENT_STATEMENT), TEXT(file),
                    NUMBER(line), NUMBER(statement.last_line), TEXT(""));
}

/* Each function that lowers takes these four arguments and up to two more, which are passed on. */
typedef void *lowering(object expr, void *module, const char *file, intptr_t line, uintptr_t fifth,
                       uintptr_t sixth);
static lowering *real_lower, *real_lower_and_warn, *real_lower_in_module;

static void *lower(object expr, void *module, const char *file, intptr_t line, uintptr_t fifth,
                   uintptr_t sixth) {
    record_statement(expr, file, (int)line, __builtin_frame_address(0));
    return real_lower(expr, module, file, line, fifth, sixth);
}

static void *lower_and_warn(object expr, void *module, const char *file, intptr_t line,
                            uintptr_t fifth, uintptr_t sixth) {
    record_statement(expr, file, (int)line, __builtin_frame_address(0));
    return real_lower_and_warn(expr, module, file, line, fifth, sixth);
}

/* Julia passes the line nodes between a module's statements here too. */
static void *lower_in_module(object expr, void *module, const char *file, intptr_t line,
                             uintptr_t fifth, uintptr_t sixth) {
    if (object_type((uintptr_t)expr) != *types.line_node)
        record_statement(expr, file, (int)line, __builtin_frame_address(0));
    return real_lower_in_module(expr, module, file, line, fifth, sixth);
}

/* Older Julias have three ways into lowering, and later ones have one. */
static bool follow_lowering(const struct link_map *module) {
    if (dynamic_find_in(module, "ijl_expand_with_loc_warn").address)
        return patch_named(module, "jl_expand_in_world", lower, (void **)&real_lower) &&
               patch_named(module, "ijl_expand_with_loc_warn", lower_and_warn,
                           (void **)&real_lower_and_warn) &&
               patch_named(module, "ijl_expand_stmt_with_loc", lower_in_module,
                           (void **)&real_lower_in_module);
    return patch_named(module, "ijl_lower", lower, (void **)&real_lower) ||
           patch_named(module, "jl_lower", lower, (void **)&real_lower);
}

static void record_method(object method) {
    const char *file = text_of(method[METHOD_FILE]);
    /* Revise reads an edited file itself, and evaluates the methods that differ. */
    bool is_included = file == latest.file;
    if (tracer_start() && record_version(file, is_included ? READ_EARLIER : READ_JUST_NOW))
        CATALOG_ADD(RECORD_EXTENT, NUMBER(EXTENT_METHOD), TEXT(file),
                    NUMBER((uint32_t)method[METHOD_LINE]),
                    NUMBER(is_included                 ? latest.last_line
                           : file == latest.inner_file ? latest.inner_last_line
                                                       : 0),
                    TEXT(text_of(method[METHOD_NAME])));
}

static julia_function *real_insert;

static void *insert_method(uintptr_t table, uintptr_t method, uintptr_t third, uintptr_t fourth,
                           uintptr_t fifth, uintptr_t sixth) {
    if (julia_can_read_code() && object_type(method) == *julia.method_type)
        record_method((object)method);
    return real_insert(table, method, third, fourth, fifth, sixth);
}

bool julia_follow_statements(const struct link_map *module) {
    types.expr = dynamic_find_first("jl_expr_type").address;
    types.line_node = dynamic_find_first("jl_linenumbernode_type").address;
    types.quote_node = dynamic_find_first("jl_quotenode_type").address;
    return types.expr && types.line_node && types.quote_node && table_reset(&files) &&
           follow_lowering(module) &&
           patch_named(module, "ijl_method_table_insert", insert_method, (void **)&real_insert);
}
