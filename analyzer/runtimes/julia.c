/* Julia: which frames are whose, and what they are called. */
#include "base/intern.h"
#include "base/patterns.h"
#include "runtimes/julia_calls.h"
#include "runtimes/julia_packages.h"
#include "runtimes/julia_types.h"
#include "runtimes/runtimes.h"

static const struct frame_rule rules[] = {
    {PART_MODULE, FRAME_LIBRARY | FRAME_RUNTIME | FRAME_HOST,
     "*/libjulia*|*/bin/julia|*/bin/julia-debug"},
    {PART_MODULE, FRAME_COMPILER, "*/libjulia-codegen*"},
    {PART_MODULE, FRAME_LIBRARY, "*/.julia/artifacts/*"},
    {PART_FILE, FRAME_LIBRARY, "*/AllocTrace/src/*"},
    {PART_RUNTIME_NAME, FRAME_COMPILER,
     "jl_type_infer|jl_compile_method_internal|ijl_compile_*|ijl_expand*|jl_expand*|ijl_lower|"
     "jl_lower|jl_frontend_lower|"
     "jl_fl_lower|ijl_macroexpand*|ijl_parse*|jl_parse|ijl_method_def|ijl_method_table_insert|ijl_"
     "generic_function_def|jl_declare_const_gf|ijl_declare_*|ijl_new_datatype|jl_f__structtype|jl_"
     "f__typebody|jl_f__setsuper"},
    /* Declaring and importing names, and preparing a top-level statement to be compiled. */
    {PART_RUNTIME_NAME, FRAME_COMPILER,
     "jl_declare_*|jl_replace_binding_*|jl_f__defaultctors|jl_call_scm_on_ast*|ijl_module_using|"
     "ijl_module_import*|jl_module_public*|*jl_method_instance_for_thunk|ijl_resolve_*_in_ir|"
     "ijl_new_method_instance_uninit"},
    /* What a call's first dispatch puts into the method caches. */
    {PART_RUNTIME_NAME, FRAME_COMPILER,
     "jl_mt_assoc_by_type|arg_type_tuple|jl_inst_arg_tuple_type|ml_matches|cache_method|ijl_get_"
     "binding*|jl_get_binding*|jl_get_module_"
     "binding|jl_resolve_*"},
    {PART_RUNTIME_NAME, FRAME_STARTUP,
     "ijl_init|ijl_init_*|julia_init|jl_init_root_task|jl_init_stack_limits|jl_init_threadtls|ijl_"
     "atexit_hook"},
    /* The prompt works out hints on another thread, which may still be at it in a measurement. */
    {PART_NAME, FRAME_HARNESS, "*check_show_hint*|*check_for_hint*"},
    {PART_RUNTIME_NAME, FRAME_COLLECTOR,
     "ijl_gc_collect|jl_*gc*_threadfun|jl_safepoint_wait_gc|jl_gc_wait_for_the_world"},
    {PART_RUNTIME_NAME, FRAME_PROGRAM, "jl_toplevel_eval_flex|jl_interpret_toplevel_thunk"},
    {PART_FILE, FRAME_PROGRAM, "*/REPL/src/REPL.jl"},
    {PART_RUNTIME_NAME, FRAME_INTERPRETER, "ijl_toplevel_eval|ijl_toplevel_eval_in"},
    {0},
};

static const struct stage_rule stages[] = {
    {STAGE_FRONTEND, PART_RUNTIME_NAME,
     "ijl_expand*|jl_expand*|ijl_lower|jl_lower|jl_fl_lower|jl_frontend_lower|ijl_macroexpand*|"
     "ijl_parse*|jl_parse"},
    {STAGE_INFERENCE, PART_RUNTIME_NAME, "jl_type_infer"},
    {STAGE_LOWERING, PART_RUNTIME_NAME, "jl_emit_code*|emit_function"},
    {STAGE_OPT, PART_RUNTIME_NAME, "NewPM::*|*OptimizerT*::operator()", "[setting passes up]"},
    {STAGE_CODEGEN, PART_RUNTIME_NAME, "*CompilerT*::operator()", "[setting passes up]"},
    {STAGE_OTHER, PART_RUNTIME_NAME,
     "jl_compile_method_internal|jl_generate_fptr*|jl_compile_codeinst*"},
    {0},
};

/* The runtime's functions that are worth showing to a user. All its other functions are
 * machinery. */
#define TELLING_FUNCTIONS                                                                          \
    "ijl_box_*|ijl_array_grow_*|ijl_new_struct*|ijl_new_bits|jl_f_tuple|jl_f_getfield|jl_f_apply_" \
    "type|ijl_gc_collect|ijl_get_nth_field*"

/* Returns "push!" for "julia_push!_123", and for "julia_pushNOT._123.1" as a package image has it.
 * Returns NULL for a symbol that is not Julia's. */
static const char *name_in_symbol(const char *symbol) {
    /* The dot comes last, since it would complete the other escapes. */
    static const char *const escapes[][2] = {
        {"NOT.", "!"}, {"DQT.", "\""}, {"YY.", "#"},  {"REM.", "%"}, {"AND.", "&"}, {"SQT.", "'"},
        {"LPR.", "("}, {"RPR.", ")"},  {"MUL.", "*"}, {"SUM.", "+"}, {"SUB.", "-"}, {"DIV.", "/"},
        {"COL.", ":"}, {"LT.", "<"},   {"EQ.", "="},  {"GT.", ">"},  {"QQ.", "?"},  {"AT.", "@"},
        {"LBR.", "["}, {"RDV.", "\\"}, {"RBR.", "]"}, {"POW.", "^"}, {"TIC.", "`"}, {"LCR.", "{"},
        {"OR.", "|"},  {"RCR.", "}"},  {"TLD.", "~"}, {"DOT.", "."}};
    if (!patterns_match(
            "julia_*|japi1_*|japi3_*|jfptr_*|jlplt_*|jlcapi_*|tojlinvoke*|j1_*|j_*|jlsys_*",
            symbol))
        return NULL;
    const char *first = strchr(symbol, '_'), *last = strrchr(symbol, '_');
    if (!first || last == first || !g_ascii_isdigit(last[1]))
        return patterns_match("jlplt_*|tojlinvoke*", symbol) ? symbol : NULL;
    g_autoptr(GString) name = g_string_new_len(first + 1, last - first - 1);
    for (size_t i = 0; i < G_N_ELEMENTS(escapes); i++)
        g_string_replace(name, escapes[i][0], escapes[i][1], 0);
    return intern(name->str);
}

/* Removes Julia's marks from a name. An inlined function's name ends in ';', and the body of a
 * function with keywords is "#name#123". */
static const char *plain_name(const char *function) {
    g_autofree char *name = g_strndup(function, strlen(function) - g_str_has_suffix(function, ";"));
    char *mark = name[0] == '#' && !g_ascii_isdigit(name[1]) ? strchr(name + 1, '#') : NULL;
    if (!mark || mark == name + 1 || !mark[1] || mark[1 + strspn(mark + 1, G_CSET_DIGITS)])
        return intern(name);
    *mark = '\0';
    return intern(name + 1);
}

#define LIBRARY_FILES "*/share/julia/*|*/stdlib/v1.*|*/base/JuliaSyntax/*|*/.julia/packages/*"

/* The frames of the AllocTrace module are never shown. Its macros are inlined among the user's own
 * frames, where views of calls need them in place. */
static unsigned traits_in_our_module(const struct frame *frame, const char *from_symbol) {
    if (!frame->file && patterns_match("run_measured|measure_call", from_symbol))
        return FRAME_FOLDED;
    if (!patterns_match("*/AllocTrace/src/*", frame->file))
        return 0;
    bool is_harness = patterns_match("measure_call|*_measuring|conclude|announce", frame->name);
    return (frame->inlined ? FRAME_MACHINERY : FRAME_FOLDED) | (is_harness ? FRAME_HARNESS : 0) |
           (patterns_match("run_measured", frame->name) ? FRAME_COMPILED : 0);
}

static void classify_julia_code(struct frame *frame, const char *from_symbol) {
    bool has_debug_name = frame->function && frame->function != frame->symbol && frame->file;
    const char *name = has_debug_name || !from_symbol ? frame->function : from_symbol;
    frame->function = frame->name = name ? plain_name(name) : NULL;
    if (frame->file && g_str_has_prefix(frame->file, "./"))
        frame->file = intern(frame->file + 2);
    /* Code that a macro or eval made may have no line. It counts as a library's, so its caller is
     * charged. */
    if (frame->line > INT32_MAX || (!frame->line && g_strcmp0(frame->file, "none") == 0)) {
        frame->line = 0;
        frame->traits |= FRAME_LIBRARY;
    }
    /* Only Base's files are relative. What was typed or evaluated has no ".jl". */
    bool in_base = frame->file && frame->file[0] != '/' && g_str_has_suffix(frame->file, ".jl");
    if (in_base || patterns_match(LIBRARY_FILES, frame->file) || julia_is_installed(frame->file))
        frame->traits |= FRAME_LIBRARY;
    if (in_base && patterns_match("compiler/*|*/Compiler/src/*", frame->file))
        frame->traits |= FRAME_COMPILER;
    if (in_base && patterns_match("require|include_package_for_output", frame->name))
        frame->traits |= FRAME_STARTUP;
    frame->traits |= FRAME_LOSES_CALLERS | traits_in_our_module(frame, from_symbol);
    if (g_strcmp0(frame->name, "top-level scope") == 0)
        frame->traits |= FRAME_TOP_LEVEL;
    if (from_symbol && !frame->inlined && !patterns_match("julia_*|japi*", frame->symbol)) {
        frame->function = frame->name = frame->symbol;
        frame->traits |= FRAME_LIBRARY | FRAME_MACHINERY |
                         (g_str_has_prefix(frame->symbol, "jfptr_") ? FRAME_WRAPPER : 0);
    }
}

static const char *callee_name(const char *symbol) {
    const char *name = name_in_symbol(symbol);
    return name ? plain_name(name) : NULL;
}

static void classify(struct frame *frame) {
    if (frame->traits & FRAME_RUNTIME) {
        if (frame->inlined || !patterns_match(TELLING_FUNCTIONS, frame->name))
            frame->traits |= FRAME_MACHINERY;
        return;
    }
    /* A C function may be named like one of Julia's. */
    const char *from_symbol = patterns_match("*.c|*.h|*.cc|*.cpp|*.rs", frame->file)
                                  ? NULL
                                  : name_in_symbol(frame->symbol);
    if (from_symbol || patterns_match("*.jl", frame->file) || patterns_match("*;", frame->function))
        classify_julia_code(frame, from_symbol);
}

/* "PREFIX/lib/julia/libjulia-internal.so": all else under PREFIX/lib came with Julia. */
static char *library_folder(const char *module) {
    if (!patterns_match("*/lib/julia/libjulia-internal*", module))
        return NULL;
    g_autofree char *folder = g_path_get_dirname(module);
    return g_canonicalize_filename("..", folder);
}

const struct runtime julia_runtime = {
    .rules = rules,
    .calls = julia_calls,
    .stages = stages,
    .callee_name = callee_name,
    .classify = classify,
    .library_folder = library_folder,
    .package_of = julia_package_of,
    .definition = "\\bfunction\\s+(?:\\w+\\.)*NAME\\s*\\(|(?:^|;)\\s*(?:@\\w+\\s+)*(?:\\w+\\.)*"
                  "NAME\\(.*\\)(?:::\\S+)?\\s*(?:where\\b.*)?=(?!=)",
    .heap = "julia",
    .type_name = julia_type_name,
    .explain_allocator = julia_explain_allocator,
};
