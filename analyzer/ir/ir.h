/* Reads LLVM IR as text. No LLVM library reads the IR of both older and newer versions, and the
 * little that matters here has been stable: calls, allocas, branches and debug locations. A module
 * is only indexed. A function's body is parsed, and metadata decoded, when needed. */
#ifndef ANALYZER_IR_IR_H
#define ANALYZER_IR_IR_H

#include <stdint.h>

#include "base/fail.h"

/* A part of a module's text. */
struct slice {
    const char *at;
    size_t length;
};

#define SLICE_FORMAT "%.*s"
#define SLICE_ARGUMENTS(slice) (int)(slice).length, (slice).at

enum { NO_METADATA = -1 };

enum ir_kind { IR_OTHER, IR_LABEL, IR_ALLOCA, IR_CALL };

struct ir_instruction {
    struct slice text;
    const char *callee; /* the symbol; in an indirect call, the global that it came from, if any */
    /* In the output of Julia's @code_llvm, the last comment that gave a place. */
    const char *comment;
    uint64_t address; /* the address of a callee that has no name */
    int32_t location; /* the number of its metadata node */
    uint8_t kind;     /* enum ir_kind */
    bool indirect;
    bool leads_to_throw; /* every way on from here ends in a throw */
};

struct ir_function {
    struct ir_module *module;
    const char *symbol;
    struct slice head, body;
    const char *comment;             /* as in an instruction */
    int32_t subprogram;              /* the number of its metadata node */
    GArray *instructions;            /* NULL until it is parsed */
    struct assumptions *assumptions; /* NULL until they are needed */
    struct ir_function *namesake;    /* the next function with this symbol, in another module */
};

struct ir_module {
    const char *name;
    char *text;
    GArray *metadata;       /* of uint32_t: by a node's number, its offset in the text, or 0 */
    GHashTable *types;      /* an interned name to its definition */
    GArray *removed_breaks; /* of size_t: an offset for each line break; see ir/wrapped.h */
    const char *producer;
    uint64_t hash;      /* 0 unless the module is from a trace */
    bool is_typed_code; /* the text is the output of Julia's @code_typed, and has no functions */
};

/* All the IR that is at hand. Symbols are interned. */
struct ir {
    GPtrArray *modules, *functions;
    GHashTable *by_symbol;
    bool takes_typed_code; /* without this, the output of @code_typed is refused */
};

struct ir *ir_new(void);
void ir_free(struct ir *ir);

/* Adds a module. It takes `text` over, which must have a NUL after its `size` bytes. The text may
 * have been pasted from a terminal. */
bool ir_add_text(struct ir *ir, const char *name, char *text, size_t size, GError **error);

/* The function of that symbol in the module with that hash; or NULL. */
struct ir_function *ir_find_exactly(const struct ir *ir, const char *symbol, uint64_t hash);

/* True if the function's linkage lets other modules hold copies of it. */
bool ir_is_copy(const struct ir_function *function);

bool ir_parse(struct ir_function *function, GError **error);

/* Sets an error that names the module and the line of `at`, and returns false. */
bool ir_fail_at(const struct ir_module *module, const char *at, const char *problem,
                GError **error);

#endif
