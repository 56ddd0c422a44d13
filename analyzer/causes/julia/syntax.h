/* Parses one line of Julia into a tree, so that a remedy can quote and rewrite the user's code.
 * A line is seldom a whole statement, so the parser accepts any text: it skips what it does not
 * know, and marks what the line leaves unfinished. Trees and their texts are interned. */
#ifndef ANALYZER_CAUSES_JULIA_SYNTAX_H
#define ANALYZER_CAUSES_JULIA_SYNTAX_H

#include <stdbool.h>
#include <stddef.h>

enum syntax_kind {
    SYNTAX_LINE,     /* the root */
    SYNTAX_NAME,     /* also an operator that is passed as a value, and a lone `:` */
    SYNTAX_NUMBER,   /* a literal */
    SYNTAX_QUOTED,   /* a character, a symbol, a command, or a string with a prefix */
    SYNTAX_STRING,   /* its children are what it interpolates */
    SYNTAX_OPERATOR, /* with one operand or two; assignments and `in` are operators too */
    SYNTAX_FIELD,    /* `first.name` */
    SYNTAX_CALL,     /* `first(...)`; its name is the callee's, without module or parameters */
    SYNTAX_INDEX,    /* `first[...]` */
    SYNTAX_CURLY,    /* `first{...}` */
    SYNTAX_BRACKETS, /* `[...]` */
    SYNTAX_PARENS,   /* `(...)` */
    SYNTAX_MACRO,    /* its name has no `@` */
    SYNTAX_KEYWORD,  /* such as `for` or `return`; its child is the expression after it */
};

struct syntax {
    enum syntax_kind kind;
    const char *name; /* an operator's name has no dot */
    const char *start, *end;
    struct syntax *parent, *first, *next;
    bool is_dotted;     /* a broadcast operator or call */
    bool is_juxtaposed; /* a product with no `*`, as in `2x` */
    bool is_open;       /* it goes on in the next line */
    bool has_commas, has_semicolons;
};

/* True if `word` is among `words`, which spaces separate. Unlike a pattern, they can hold `*`. */
bool words_have(const char *words, const char *word);

/* Returns an empty tree for NULL, and for a line that is too long to quote from. */
const struct syntax *syntax_parse(const char *line);

/* Returns the node after this one, parents before their children, or NULL at the end of `root`. */
const struct syntax *syntax_walk(const struct syntax *root, const struct syntax *node);

#define SYNTAX_EACH(node, root)                                                                    \
    for (const struct syntax *node = (root); node; node = syntax_walk(root, node))

/* The functions below take NULL for a node, and then return NULL or false. */

const char *syntax_text(const struct syntax *node);

/* Returns the text of a call's arguments, with their parentheses. */
const char *syntax_arguments(const struct syntax *call);

/* True if the node is of that kind, and its name is among `names`, which spaces separate. */
static inline bool syntax_is(const struct syntax *node, enum syntax_kind kind, const char *names) {
    return node && node->kind == kind && (!names || words_have(names, node->name));
}

const struct syntax *syntax_child(const struct syntax *node, size_t index);
size_t syntax_count(const struct syntax *node);

/* Returns the node that uses this one's value: its parent, beyond any parentheses. */
const struct syntax *syntax_user(const struct syntax *node);

/* True for a variable or a chain of fields, which can be evaluated twice. */
bool syntax_is_place(const struct syntax *node);

/* True for brackets or parentheses that hold a `for`. */
bool syntax_has_for(const struct syntax *node);

/* True for `=` and for the updating operators, with or without a dot. */
bool syntax_is_assignment(const struct syntax *node);

/* Counts the places in the node that are spelled like `place`. */
size_t syntax_mentions(const struct syntax *node, const char *place);

/* Returns the node's text, in which `rewrite` has replaced some nodes. That function returns NULL
 * to keep a node and be asked about its children. */
typedef const char *syntax_rewriter(const struct syntax *node, const void *context);
const char *syntax_rewrite(const struct syntax *node, syntax_rewriter *rewrite,
                           const void *context);

#endif
