/* What the analyzer knows of each language and runtime, mostly as tables. A new runtime is a file
 * in this folder and a line in runtimes.c. */
#ifndef ANALYZER_RUNTIMES_RUNTIMES_H
#define ANALYZER_RUNTIMES_RUNTIMES_H

#include "frames/frame.h"
#include "trace/catalog.h"

enum frame_part {
    PART_NAME,
    PART_NAME_WITHOUT_FILE, /* the name, if there is no file to go by */
    PART_SYSTEM_NAME,       /* the name, if an earlier rule gave FRAME_SYSTEM */
    PART_RUNTIME_NAME,      /* the name, if an earlier rule gave FRAME_RUNTIME */
    PART_FILE,
    PART_MODULE,
};

/* A frame gets `traits` if its `part` matches any of the patterns; see base/patterns.h. */
struct frame_rule {
    enum frame_part part;
    unsigned traits;
    const char *patterns;
};

enum call_kind {
    CALL_UNKNOWN,
    CALL_BY_NAME, /* a stub for the function of the same name, which has another symbol */
    CALL_HARMLESS,
    CALL_THROWS, /* it never returns; if the rule has a meaning, it allocates the error too */
    CALL_MAY_ALLOCATE,
    CALL_DISPATCHES,
    CALL_ALLOCATES,
};

/* What a call in IR does, by its callee's symbol. The first rule that matches holds. */
struct call_rule {
    enum call_kind kind;
    const char *meaning;
    const char *patterns;
    /* The argument, from 1, that holds the size and tells calls with no lines apart; or 0. */
    size_t size_argument;
};

/* The stages of compilation. The last three are LLVM's. */
enum stage {
    STAGE_NONE,
    STAGE_OTHER,
    STAGE_FRONTEND,
    STAGE_INFERENCE,
    STAGE_LOWERING,
    STAGE_OPT,
    STAGE_CODEGEN,
    STAGE_LINK,
    STAGE_COUNT
};

/* All that a matching frame calls is in this stage, down to the next frame that matches a rule. The
 * first rule that matches holds. */
struct stage_rule {
    enum stage stage;
    enum frame_part part;
    const char *patterns;
    const char *activity; /* what LLVM is doing where no pass has a name; "" for the frame's name */
    bool yields; /* the rule does not apply inside a stage of LLVM's that began further out */
};

/* Describes one runtime. Any member may be NULL. Each list of rules ends with a rule that has no
 * patterns. */
struct runtime {
    const struct frame_rule *rules;
    const struct call_rule *calls;
    const struct stage_rule *stages;
    bool stages_need_no_jit; /* its stages prove compilation even outside the compile phase */
    /* NULL unless the frame is that of a compiler's pass. */
    const char *(*pass_name)(const struct frame *frame);
    const char *(*demangle)(const char *symbol);    /* NULL for a symbol of another runtime */
    const char *(*callee_name)(const char *symbol); /* as demangle, for a stub or a wrapper */
    void (*classify)(struct frame *frame); /* runs after all rules, and may rename the frame */
    /* The folder of the runtime's own libraries, if the module's path shows it. */
    char *(*library_folder)(const char *module);
    const char *(*package_of)(const char *file); /* NULL for a file of no package */

    const char *definition; /* a regular expression for the text that defines the function NAME */
    const char *lineless_producer; /* a compiler whose files and lines are made up */

    /* Programs that match `programs` need `variable` set to `value`, which the preload cannot do
     * for them. */
    const char *programs, *variable, *value;

    const char *heap; /* the heap that type_name is for */
    bool keeps_sizes; /* the replay groups that heap by size, for a size_argument */
    const char *(*type_name)(const char *recorded);
    /* Explains a call of one of its allocators, from the call's text and its measured type, which
     * may be NULL. */
    char *(*explain_allocator)(const char *callee, const char *text, const char *type);
};

extern const struct runtime native_runtime, rust_runtime, julia_runtime, node_runtime,
    python_runtime, numba_runtime, tvm_runtime, llvm_runtime;

/* Sets the frame's traits, and its names as its language has them. */
void runtimes_classify(struct frame *frame, unsigned module_flags);

/* Sets the variables that the program needs, unless the user has. */
void runtimes_prepare(const char *program);

/* Returns the rule for a call of `symbol`, which is interned or NULL. The result is never NULL. */
const struct call_rule *runtimes_call(const char *symbol);

char *runtimes_explain_allocator(const char *symbol, const char *text, const char *type);

/* Returns a regular expression for a text that defines the function, in any language; or NULL. */
GRegex *runtimes_definition_of(const char *function);
bool runtimes_lack_lines(const char *producer);
bool runtimes_keep_sizes(const char *heap);

/* Returns the rule of the stage that the frame begins, or NULL. `proves` is set if the frame proves
 * compilation even outside the compile phase. */
const struct stage_rule *runtimes_stage(const struct frame *frame, bool *proves);

/* Returns a frame with the names and traits that the symbol alone gives. */
struct frame runtimes_frame_of(const char *symbol);

/* ---- The functions below return interned texts. ---- */

/* Demangles by a runtime's own scheme if one fits the symbol, and otherwise as name_demangle does.
 */
const char *runtimes_demangle(const char *symbol);

const char *runtimes_function_of(const char *symbol);

/* As runtimes_function_of, but a wrapper or a stub gets the name of the function that it stands
 * for. */
const char *runtimes_callee_name(const char *symbol);

/* Returns the folder of a runtime's own libraries with a final slash, if the module shows it; or
 * NULL. */
const char *runtimes_library_folder(const char *module);

/* The name of the package that a source file belongs to; or NULL. */
const char *runtimes_package_of(const char *file);

const char *runtimes_pass_name(const struct frame *frame);

/* The short name of a function that is being compiled, from its symbol or its job's name. */
const char *runtimes_job_name(const char *recorded);

const char *runtimes_type_name(const char *heap, const char *recorded);

#endif
