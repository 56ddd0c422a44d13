#include "views/advice.h"

#include "base/intern.h"
#include "base/numbers.h"
#include "base/patterns.h"
#include "frames/names.h"
#include "views/columns.h"

/* Where several kinds of code are on the stacks, the last in this order decides the advice. */
enum language { NATIVE, C_FAMILY, RUST, OTHER_JIT, PYTHON, JAX, NUMBA, TVM, JULIA, LANGUAGES };

static enum language kind_of(const struct frame *frame) {
    bool is_jit = g_strcmp0(frame->module, JIT_MODULE) == 0;
    if (patterns_match("*.jl|REPL[*", frame->file) || patterns_match("*/libjulia*", frame->module))
        return JULIA;
    if (frame->traits & FRAME_KERNEL)
        return TVM;
    if (patterns_match("*/jaxlib/*", frame->module) || patterns_match("*/jax/*.py", frame->file))
        return JAX;
    if (frame->traits & FRAME_SCRIPT)
        return PYTHON;
    if (is_jit)
        return patterns_match("*.py|<*>", frame->file) ? NUMBA : OTHER_JIT;
    if (frame->traits & FRAME_LIBRARY)
        return NATIVE;
    return patterns_match("*.rs", frame->file)                        ? RUST
           : patterns_match("*.c|*.cc|*.cpp|*.cxx|*.h*", frame->file) ? C_FAMILY
                                                                      : NATIVE;
}

#define CLANG_ADVICE                                                                               \
    "repeat the compile with clang -g -S -emit-llvm and the same flags, or build with clang -g "   \
    "-fembed-bitcode."
#define RUSTC_ADVICE "build with rustc -g --emit=llvm-ir,link."

static const char *const ir_advice[LANGUAGES] = {
    [NATIVE] = "Pass it with --ir. For C or C++, " CLANG_ADVICE " For Rust, " RUSTC_ADVICE,
    [C_FAMILY] = "Pass it with --ir: " CLANG_ADVICE,
    [RUST] = "Pass it with --ir: " RUSTC_ADVICE,
    [OTHER_JIT] = "The trace keeps no IR from this JIT. If the JIT can save LLVM IR, pass that "
                  "with --ir. Otherwise try: alloctrace hidden.",
    [PYTHON] = "Python interprets its functions, so only those that Numba or TVM compiled have IR. "
               "Try: alloctrace source.",
    [JAX] = "The trace keeps no IR from JAX. Run with XLA_FLAGS=--xla_dump_to=FOLDER, and read its "
            "kernels with: alloctrace ir FOLDER. For Python's lines, try: alloctrace source.",
    [NUMBA] = "The trace has IR only for what Numba compiled in the run, and not for what it "
              "loaded from its cache. Record with NUMBA_CACHE_DIR set to an empty folder.",
    [TVM] = "The trace has IR only for modules that TVM built in the run. Save the module's "
            "inspect_source(\"ll\") and pass that with --ir.",
    [JULIA] = "The trace has IR only for what Julia compiled in the run, and not for what was "
              "precompiled. Record julia --pkgimages=no, or pipe @code_llvm into alloctrace ir -, "
              "or try: alloctrace hidden.",
};

/* The length of the command's first word, which may be quoted for a shell. */
static int program_length(const char *command) {
    bool is_quoted = false;
    const char *at = command;
    for (; *at && (is_quoted || *at != ' '); at++) {
        is_quoted ^= *at == '\'';
        at += !is_quoted && *at == '\\' && at[1];
    }
    return (int)(at - command);
}

const char *advice_for_julia_image(const struct profile *profile, const struct frame *frame) {
    const char *command = "julia SCRIPT";
    for (guint i = profile->processes->len; i-- > 0;) {
        const struct process *process = profile->processes->pdata[i];
        if (process->command &&
            patterns_match("julia|julia-debug|*/julia|*/julia-debug", process->program))
            command = process->command;
    }
    bool is_package = patterns_match("*/compiled/v1.*", frame->module);
    int length = program_length(command);
    return intern_printf("Its code came precompiled from %s. To have Julia compile it%s, run: "
                         "alloctrace record -- %.*s %s%s",
                         is_package ? "a package's image" : "the system image",
                         is_package ? "" : ", which is slow", length, command,
                         is_package ? "--pkgimages=no" : "--sysimage-native-code=no",
                         command + length);
}

const char *advice_for_missing_ir(const struct profile *profile, const char *wanted) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    enum language of_program = NATIVE, of_function = NATIVE;
    const struct frame *in_image = NULL;
    bool is_on_stacks = false;
    for (guint i = 1; profile && i < profile->paths->len; i++) {
        const struct frame *frame = path_at(profile->paths, i)->frame;
        if (!g_hash_table_add(seen, (gpointer)frame->function_key))
            continue;
        enum language kind = kind_of(frame);
        of_program = MAX(of_program, kind);
        if (wanted && frame->function && name_matches(frame->function, wanted)) {
            of_function = MAX(of_function, kind);
            is_on_stacks = true;
            if (patterns_match("*.jl", frame->file) && g_strcmp0(frame->module, JIT_MODULE) != 0)
                in_image = frame;
        }
    }
    if (in_image)
        return advice_for_julia_image(profile, in_image);
    bool is_jax_function = of_function == PYTHON && of_program == JAX;
    enum language language = is_on_stacks && !is_jax_function ? of_function : of_program;
    bool has_machine_code = language != PYTHON && language != JAX;
    return intern_printf("%s%s", ir_advice[language],
                         has_machine_code ? " Machine code needs no IR: add --asm." : "");
}

static const char *reason_for_zero(const struct profile *profile, enum metric metric) {
    const struct counts *totals = &profile->totals;
    if (metric == METRIC_CPU)
        return profile->has_cpu_samples
                   ? "no CPU sample passes the filters."
                   : "the trace has no CPU samples. Record with --cpu or --cpu-only.";
    if (metric == METRIC_BYTES)
        return "every block has a size of 0. --metric allocations counts them.";
    if (metric == METRIC_LOST && (totals->leaked_bytes || !totals->suppressed_bytes))
        return "no block is lost. alloctrace holders shows what keeps the live ones.";
    if (totals->frees_unknown)
        return "a garbage collector frees these blocks unseen. --metric bytes counts them, and "
               "--heap malloc shows the blocks whose frees are known.";
    if (metric == METRIC_TEMPORARY)
        return totals->is_estimate
                   ? "a sample cannot tell which blocks are temporary. Record without "
                     "--sample-bytes."
                   : "no block was freed before its thread allocated again. --metric allocations "
                     "counts all blocks.";
    if (metric == METRIC_PEAK)
        return "none of these blocks was live at the process's peak. --metric bytes counts them "
               "all.";
    if (totals->uncollected_bytes)
        return intern_printf("%s was made since the last collection, and none of the rest "
                             "survived. --metric peak counts that too.",
                             format_size(totals->uncollected_bytes).text);
    if (totals->suppressed_bytes)
        return intern_printf("%s was live at the end, but is suppressed. Leave out --suppressions "
                             "to count it.",
                             format_size(totals->suppressed_bytes).text);
    if (totals->kept_bytes)
        return intern_printf("the %s that was live at the end is in buffers that libraries mean to "
                             "keep. --metric peak counts those.",
                             format_size(totals->kept_bytes).text);
    return "all of these blocks were freed. --metric peak shows which were live at the peak.";
}

const char *advice_for_empty_metric(const struct profile *profile, const struct query *query) {
    enum metric metric = profile->metric;
    g_autoptr(GString) text = g_string_new("");
    g_string_printf(text, "Nothing counts by this metric: %s", reason_for_zero(profile, metric));
    for (int phase = PHASE_STARTUP; phase < PHASE_COUNT; phase++) {
        double amount = counts_get(&profile->folded[phase], metric);
        if (amount)
            g_string_append_printf(text, " --phase %s would count %s.", phase_name(phase),
                                   metric_format(metric)(amount).text);
    }
    if (metric != METRIC_CPU && g_hash_table_size(profile->other_heaps))
        g_string_append(text, " --heap all adds the other heaps.");
    if (query->filter.focus || query->filter.ignore)
        g_string_append_printf(text, " %s may leave out stacks that count.",
                               query->filter.focus ? "--focus" : "--ignore");
    return intern(text->str);
}
