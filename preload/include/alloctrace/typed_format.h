/* The terms in a RECORD_TYPED, which holds Julia's typed code for one function.
 *
 * Terms are numbered from 1 in the order of the record. Each is a varint kind, a varint number, a
 * text, a varint count, and that many varint numbers of earlier terms, its parts. The part 0 is
 * absent. The last term is a TERM_FUNCTION. Later versions may add kinds, and parts at the end. */
#ifndef ALLOCTRACE_TYPED_FORMAT_H
#define ALLOCTRACE_TYPED_FORMAT_H

/* Each comment gives the term's number and text where it has them, and then its parts. */
enum term_kind {
    TERM_SYMBOL = 1, /* text */
    TERM_MODULE,     /* text name; the parent, absent for a root */
    TERM_LIST,       /* the items */

    TERM_DATATYPE, /* enum term_flag, text name; the module, and then the parameters */
    TERM_UNION,    /* a member, and the rest */
    TERM_UNIONALL, /* TERM_IS_WRAPPER or 0; the variable, and the body */
    TERM_TYPEVAR,  /* text name; the lower and the upper bound */
    TERM_VARARG,   /* the type and the count */
    TERM_BOTTOM,

    TERM_NUMBER,    /* its bits; its type, which is Bool, Char, an integer or a float */
    TERM_TUPLE,     /* the items of a tuple that is a type's parameter */
    TERM_OBJECT,    /* its type, which is all that is recorded of any other value */
    TERM_INTRINSIC, /* text name; its type */
    TERM_INSTANCE,  /* an id that is unique in the process, text name; the signature */

    TERM_RESULT,     /* the N of %N */
    TERM_SLOT,       /* the number of an argument or of a local variable */
    TERM_GLOBAL,     /* 1 if constant, text name; the module, and the value or the declared type */
    TERM_QUOTE,      /* the value */
    TERM_EXPRESSION, /* text head; the arguments */
    TERM_PHI,        /* a TERM_EDGE for each way in */
    TERM_EDGE,       /* the statement that it comes from; the value */
    TERM_CATCH_PHI,  /* the values */
    TERM_UPSILON,    /* the value */
    TERM_PI,         /* the value, and its type */
    TERM_GOTO,       /* the statement to go to; the condition for not going */
    TERM_RETURN,     /* the value, absent for `unreachable` */
    TERM_ENTER,      /* the first statement of the `catch`; the scope */

    TERM_PLACE,     /* the line; the function's symbol, the file's, and the place of the call */
    TERM_STATEMENT, /* the code, its type, and its innermost place */
    /* The count of arguments; then the parts that enum function_part lists. */
    TERM_FUNCTION,
};

enum term_flag {
    TERM_IS_CONCRETE = 1 << 0,
    TERM_IS_BITS = 1 << 1,
    TERM_IS_MUTABLE = 1 << 2,
    TERM_IS_FUNCTION = 1 << 3,
    TERM_IS_BUILTIN = 1 << 4,
    TERM_IS_SINGLETON = 1 << 5,
    TERM_IS_VISIBLE = 1 << 6, /* Main knows it by its bare name */
    TERM_IS_WRAPPER = 1 << 7, /* a type with all its parameters left open */
};

enum function_part {
    FUNCTION_INSTANCE,
    FUNCTION_MODULE,
    FUNCTION_PLACE,
    FUNCTION_REST, /* the slot of a `name...` argument, or absent */
    FUNCTION_RETURN_TYPE,
    FUNCTION_SLOT_NAMES, /* a list of symbols */
    FUNCTION_STATEMENTS, /* a list */
};

#endif
