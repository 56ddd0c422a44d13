/* What is known of each language and runtime. A new one is a file here and a line in runtimes.c. */
#ifndef ANALYZER_RUNTIMES_RUNTIMES_H
#define ANALYZER_RUNTIMES_RUNTIMES_H

#include "frames/frame.h"
#include "trace/catalog.h"

enum frame_part {
    PART_NAME,
    PART_NAME_WITHOUT_FILE, /* the name, if there is no file to go by */
    PART_SYSTEM_NAME,       /* the name, if an earlier rule gave FRAME_SYSTEM */
    PART_RUNTIME_NAME,      /* the same for FRAME_RUNTIME */
    PART_FILE,
    PART_MODULE,
};

/* A frame gets `traits` if that part of it matches any of the patterns, which are separated by
 * '|'. In a pattern, '*' is any text. */
struct frame_rule {
    enum frame_part part;
    unsigned traits;
    const char *patterns;
};

enum call_kind {
    CALL_UNKNOWN,
    CALL_BY_NAME, /* stands for the function of the same name, whose symbol is another */
    CALL_HARMLESS,
    CALL_THROWS, /* if it does not return; it allocates for that if it has a meaning */
    CALL_MAY_ALLOCATE,
    CALL_DISPATCHES,
    CALL_ALLOCATES,
};

/* What a call in IR does, by its callee's symbol. The first rule that matches holds. */
struct call_rule {
    enum call_kind kind;
    const char *meaning;
    const char *patterns;
    size_t size_argument; /* from 1, where calls with no lines can be told apart by it; or 0 */
};

/* The phases of compilation. The last three are LLVM's. */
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

/* All below a frame that matches is in that stage, until the next that does. The first rule holds.
 */
struct stage_rule {
    enum stage stage;
    enum frame_part part;
    const char *patterns;
    const char *activity; /* what LLVM is doing where no pass has a name; "" for the frame's name */
    bool yields;          /* to a stage of LLVM's that has begun further out */
};

/* What is known of an allocation, to say why it happened. */
struct evidence {
    const struct frame *const *frames; /* those inside the charged frame, outermost first */
    size_t count;
    const struct frame *wrapper; /* if an entry wrapper made it */
    const char *type;
};

/* Any function may be NULL. */
struct runtime {
    const struct frame_rule *rules;  /* ends with one that has no patterns */
    const struct call_rule *calls;   /* the same */
    const struct stage_rule *stages; /* the same */
    bool stages_need_no_jit;         /* they hold outside the compile phase too */
    const char *(*pass_name)(const struct frame *frame); /* NULL unless the frame is a pass's */
    const char *(*demangle)(const char *symbol);         /* NULL for a symbol that is not its own */
    const char *(*callee_name)(const char *symbol);      /* the same */
    void (*classify)(struct frame *frame);       /* after all rules; may rename the frame too */
    char *(*library_folder)(const char *module); /* if the module shows where the runtime lies */
    const char *(*package_of)(const char *file); /* NULL for a file of no package */

    const char *definition; /* a regular expression for the text that defines the function NAME */
    const char *lineless_producer; /* a compiler whose files and lines are made up */

    /* What these programs need in their environment, where the preload cannot see that itself. */
    const char *programs, *variable, *value;

    const char *heap; /* the one whose types and causes these are */
    bool keeps_sizes; /* for a size_argument */
    const char *(*type_name)(const char *recorded);
    const char *(*explain)(const struct evidence *evidence);
    /* A call of one of its allocators, from its text and its measured type, which may be NULL. */
    char *(*explain_allocator)(const char *callee, const char *text, const char *type);
};

extern const struct runtime native_runtime, rust_runtime, julia_runtime, node_runtime,
    python_runtime, numba_runtime, tvm_runtime, llvm_runtime;

/* Sets the frame's traits, and its names as its language has them. */
void runtimes_classify(struct frame *frame, unsigned module_flags);

/* Sets the variables that the program needs, unless the user has. */
void runtimes_prepare(const char *program);

/* Never NULL. `symbol` is interned, or NULL. */
const struct call_rule *runtimes_call(const char *symbol);

char *runtimes_explain_allocator(const char *symbol, const char *text, const char *type);

/* Matches a text that defines that function, in any language; or NULL. */
GRegex *runtimes_definition_of(const char *function);
bool runtimes_lack_lines(const char *producer);
bool runtimes_keep_sizes(const char *heap);

/* NULL if the frame begins no stage. `proves` is set if it does so outside the compile phase too.
 */
const struct stage_rule *runtimes_stage(const struct frame *frame, bool *proves);

/* As far as its symbol tells. */
struct frame runtimes_frame_of(const char *symbol);

/* The rest return interned texts. */

/* Demangles by a runtime's own scheme if one fits the symbol, and otherwise as name_demangle does.
 */
const char *runtimes_demangle(const char *symbol);

const char *runtimes_function_of(const char *symbol);

/* The same, but a wrapper or a stub goes by the function that it stands for. */
const char *runtimes_callee_name(const char *symbol);

/* With a slash at its end; or NULL. */
const char *runtimes_library_folder(const char *module);

/* The name of the package that a source file belongs to; or NULL. */
const char *runtimes_package_of(const char *file);

const char *runtimes_pass_name(const struct frame *frame);

/* The short name of a function that is being compiled, from its symbol or its name. */
const char *runtimes_job_name(const char *recorded);

const char *runtimes_type_name(const char *heap, const char *recorded);

/* NULL unless the evidence proves a cause. */
const char *runtimes_explain(const char *heap, const struct evidence *evidence);

#endif
