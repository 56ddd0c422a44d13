/* Julia's optimized typed code, which is what `@code_typed` prints. The preload records it for each
 * function that Julia compiles. A typed function is one specialization of a method.
 *
 * Texts are interned. All else belongs to the struct typed_code, and lasts as long as it does. A
 * record is decoded when a lookup first needs it, so a view that looks nothing up pays nothing. */
#ifndef ANALYZER_TYPED_TYPED_H
#define ANALYZER_TYPED_TYPED_H

#include <glib.h>

#include "frames/frame.h"

/* ---- Types ---- */

enum typed_type_flag {
    TYPED_CONCRETE = 1 << 0,   /* as `isconcretetype` */
    TYPED_BITS = 1 << 1,       /* as `isbitstype` */
    TYPED_MUTABLE = 1 << 2,    /* as `ismutabletype` */
    TYPED_UNION = 1 << 3,      /* a Union with members; `Union{}` is TYPED_BOTTOM instead */
    TYPED_BOTTOM = 1 << 4,     /* `Union{}`, the result of a statement that never returns */
    TYPED_VARARG = 1 << 5,     /* `Vararg{T}`, for any number of arguments; T is its parameter */
    TYPED_TYPE_OF = 1 << 6,    /* `Type{T}` for a known T, which is as exact as a concrete type */
    TYPED_NOT_A_TYPE = 1 << 7, /* a type's parameter that is a value or a type variable */
    TYPED_SINGLETON = 1 << 8,  /* it has one instance, which is never allocated */
    TYPED_BUILTIN_FUNCTION = 1 << 9, /* the type of a builtin or of an intrinsic */
    TYPED_UNKNOWN = 1 << 10,         /* in pasted code: only its name is known */
};

struct typed_type {
    const char *name;      /* as Julia prints it: "Vector{Float64}", "Core.Box", "typeof(sin)" */
    const char *bare_name; /* without module and parameters, and no alias: "Array", "Box", "#sin" */
    const char *module;    /* "Core", "Main.Shapes"; NULL for a Union and for what is not a type */
    unsigned flags;        /* enum typed_type_flag */
    /* A type's parameters, or a Union's members. `Vector` has the parameters T and 1. */
    const struct typed_type *const *parameters;
    size_t parameter_count;
};

/* True if a value of the type needs no check at run time before a call is chosen for it. */
static inline bool typed_type_is_exact(const struct typed_type *type) {
    return type->flags & (TYPED_CONCRETE | TYPED_TYPE_OF | TYPED_BOTTOM);
}

/* ---- Operands ---- */

enum typed_operand_kind {
    OPERAND_RESULT,   /* %N: the result of the statement with that number */
    OPERAND_ARGUMENT, /* the argument with that number, from 1; argument 1 is the function itself */
    OPERAND_GLOBAL,   /* a global variable or constant. A function is usually given as one. */
    OPERAND_SYMBOL,   /* such as a field's name. `name` has no colon. */
    OPERAND_LITERAL,  /* a number, a Bool, `nothing`, or another object with no data */
    OPERAND_TYPE,     /* `type` is `Type{T}`, and `named_type` is T */
    OPERAND_FUNCTION, /* a function itself, in place of a global that names it */
    OPERAND_OBJECT,   /* an embedded object. The trace holds only its type. */
    OPERAND_OTHER,    /* such as a static parameter, or an undefined input of a phi */
};

struct typed_operand {
    enum typed_operand_kind kind;
    uint32_t number;    /* of a result or an argument */
    const char *text;   /* as `@code_typed` prints it */
    const char *name;   /* of an argument, a global, a symbol or a function; or else NULL */
    const char *module; /* of a global or a function, such as "Main"; or else NULL */
    bool is_constant;   /* a global that is `const` */
    /* Never NULL. A constant has its value's type, and another global its declared type or Any. */
    const struct typed_type *type;
    const struct typed_type
        *named_type; /* set if the operand is a type, or a constant that is one */
};

/* ---- Statements ---- */

enum typed_kind {
    TYPED_BUILTIN,      /* a call of a builtin or an intrinsic, such as getfield or add_float */
    TYPED_DYNAMIC_CALL, /* any other call whose method is chosen at run time */
    TYPED_INVOKE,       /* a call of a known method, which was not inlined */
    TYPED_FOREIGN_CALL,
    TYPED_NEW,    /* `%new` or `%splatnew` */
    TYPED_PHI,    /* φ, and the φᶜ and ϒ nodes of a `try` block */
    TYPED_PI,     /* its operand, with a narrower type */
    TYPED_GLOBAL, /* reads the global that is its one operand */
    TYPED_RETURN, /* has no operand if it is `unreachable` */
    TYPED_OTHER,  /* a jump, a plain value, or a rarer expression */
};

/* A line of a function, which may have been inlined. Names and files are spelt as in frames. */
struct typed_place {
    const char *function, *file;
    uint32_t line;
};

struct typed_function;

struct typed_statement {
    enum typed_kind kind;
    uint32_t number;                       /* the N of %N, from 1 */
    const struct typed_function *function; /* that holds it */
    const char *text;                      /* as `@code_typed` prints it, without "%N =" and type */
    const struct typed_type *type;         /* of its result; never NULL */

    /* The called function's bare name, such as "getfield", "+" or "jl_alloc_string". It is NULL if
     * the callee is known only at run time. A TYPED_OTHER expression has its head here. */
    const char *callee;
    const struct typed_operand *called; /* the callee of a call or an invoke; a new object's type */
    /* A call's arguments without the callee; a new object's fields without its type; or the inputs
     * of any other statement. */
    const struct typed_operand *operands;
    size_t operand_count;

    /* For an invoke: the method's own name, such as "#sort!#23" for a keyword body, and the Tuple
     * type of the specialization, whose first parameter is the function's type. */
    const char *target_method;
    const struct typed_type *target_signature;
    uint64_t target_id; /* for typed_target_of */

    uint32_t block; /* the N of #N, from 1 */
    uint32_t jump;  /* the statement that it may go to in place of the next; or 0 */
    bool always_jumps;
    bool leads_to_throw; /* every way on from here ends in a throw */
    bool is_used;        /* another statement has its result as an operand */
    bool shows_type;     /* `@code_typed` prints its type */

    /* The function's own line, and then each function that was inlined there. There may be none. */
    const struct typed_place *places;
    size_t place_count;
};

/* ---- Functions ---- */

struct typed_argument {
    const char *name; /* "#self#" for the function itself; "" or "#unused#" if it has none */
    /* As the method was specialized. It is `Function`, `Type`, `DataType`, `Any` or the like where
     * Julia did not specialize. For `rest...` it is a Tuple, which may end in a Vararg. */
    const struct typed_type *type;
    bool is_rest; /* declared as `name...` */
};

struct typed_function {
    const char *name;   /* as frames have it: "sort!" for the keyword body "#sort!#23" */
    const char *method; /* the method's own name */
    const char *module, *file;
    const char *symbol; /* of its machine code, or NULL if that is in an image */
    uint32_t line;
    bool is_keyword_body; /* its arguments are itself, the keywords, the function, and the rest */
    bool is_closure;      /* argument 1 has the captured variables as its fields */
    const struct typed_type *signature, *return_type;
    const struct typed_argument *arguments; /* arguments[0] is argument 1, the function itself */
    size_t argument_count;
    const struct typed_statement *statements; /* statements[0] is %1 */
    size_t statement_count;
};

/* Returns the statement whose result the operand is, or NULL for any other kind of operand. */
static inline const struct typed_statement *typed_definition(const struct typed_function *function,
                                                             const struct typed_operand *operand) {
    return operand->kind == OPERAND_RESULT ? &function->statements[operand->number - 1] : NULL;
}

/* ---- Lookups ---- */

/* All the typed code of a profile's traces. A profile has one as `typed_code`. */
struct typed_code;

/* Returns the specialization whose machine code holds the frame, or NULL if none was recorded. For
 * an inlined frame that is the function it was inlined into. For an entry wrapper it is the wrapped
 * function. */
const struct typed_function *typed_function_of(struct typed_code *code, const struct frame *frame);

/* Returns the specialization that an invoke calls, or NULL if none was recorded. */
const struct typed_function *typed_target_of(struct typed_code *code,
                                             const struct typed_statement *invoke);

/* Says how well the statement's places agree with those of one machine frame: more is better, and 0
 * is not at all. `frames` are as for typed_statements_at. */
unsigned typed_statement_fit(const struct typed_statement *statement, const struct frame *frames,
                             size_t count);

/* Returns the statements, in order, that are at the place of one machine frame. `frames` are that
 * frame's `count` frames, outermost first. Debug data may lack some of a statement's places, so if
 * no statement has exactly these, the closest ones are returned. The caller frees the array. */
GPtrArray *typed_statements_at(const struct typed_function *function, const struct frame *frames,
                               size_t count);

#endif
