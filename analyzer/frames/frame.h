/* A frame as the user reads it. One site in the machine code gives several if calls were inlined.
 * Texts are interned, and NULL where they are not known. */
#ifndef ANALYZER_FRAMES_FRAME_H
#define ANALYZER_FRAMES_FRAME_H

#include <stdbool.h>
#include <stdint.h>

/* What the runtimes' tables say of a frame. */
enum frame_trait {
    FRAME_LIBRARY = 1 << 0,      /* not the user's own code */
    FRAME_FOLDED = 1 << 1,       /* the tracer's: never shown */
    FRAME_ALLOCATOR = 1 << 2,    /* left out where it is innermost */
    FRAME_SYSTEM = 1 << 3,       /* in libc, the loader or a language's support library */
    FRAME_KEEPS_BUFFER = 1 << 4, /* what system code allocates below it is meant to stay */
    FRAME_CUT = 1 << 5,          /* stands for frames that are missing */
    FRAME_LOADER = 1 << 6,
    FRAME_RUNTIME = 1 << 7,      /* in a runtime's own C */
    FRAME_MACHINERY = 1 << 8,    /* a runtime's dispatch: shown only on request */
    FRAME_WRAPPER = 1 << 9,      /* adapts a function to dynamic calls, and may box its result */
    FRAME_COMPILER = 1 << 10,    /* all below it is compilation */
    FRAME_STARTUP = 1 << 11,     /* all below it is start-up */
    FRAME_INTERPRETER = 1 << 12, /* the script's own frame belongs just inside it */
    FRAME_TOP_LEVEL = 1 << 13,   /* is that frame, compiled */
    FRAME_HOST = 1 << 14,        /* in a runtime's own executable, whose entry point starts it up */
    FRAME_PROGRAM = 1 << 23,     /* runs what the user wrote, and so ends the host's start-up */
    FRAME_SCRIPT = 1 << 15,      /* an interpreter runs it */
    FRAME_REPLACED = 1 << 16,    /* in an interpreter whose own frames the trace has */
    FRAME_STAND_IN = 1 << 17,    /* a wrapper, shown as its function unless that comes next */
    FRAME_KERNEL = 1 << 18,      /* compiled with no source lines: its caller's line is shown too */
    FRAME_COMPILED = 1 << 19,    /* is no compilation, whichever library called it */
    FRAME_SPAWN = 1 << 20,       /* no code: what follows ran as a task, or on a worker */
    FRAME_COLLECTOR = 1 << 21,   /* all below it is garbage collection */
    FRAME_HARNESS =
        1 << 22, /* our module's: until FRAME_COMPILED, only compiling counts below it */
    FRAME_LOSES_CALLERS = 1 << 27, /* its compiler may drop inlined frames from the debug data */
    FRAME_HANDS_OUT = 1 << 28, /* what system code allocates below it is for the caller to free */
    FRAME_UNNAMED = 1 << 29,   /* its name is lost with its file, or its JIT gave it none */
};

#define JIT_MODULE "[jit]"

/* How the machine code makes the call, where its bytes are at hand. */
enum call_form { CALL_FORM_UNKNOWN, CALL_FORM_DIRECT, CALL_FORM_COMPUTED };

struct frame {
    const char *function;
    const char *name;   /* the function without its parameters and template arguments */
    const char *symbol; /* of the machine code that the frame is in, or is inlined in */
    const char *file, *module;
    const char *label;                  /* what users know the file as, if it was typed */
    const struct file_version *version; /* that its line refers to; NULL if the trace cannot say */
    const char *producer;               /* the compiler */
    uint64_t offset;                    /* in the module; an address if there is none */
    uint64_t ir_hash;                   /* of the IR that its code came from, or 0 */
    uint32_t line, column, discriminator;
    uint32_t foreign_line;  /* see has_foreign_line */
    uint32_t function_line; /* where the function begins */
    unsigned traits;
    enum call_form call_form;
    const char *called;    /* the symbol that a direct call goes to, unless that is a PLT entry */
    bool has_foreign_line; /* the debug data gave foreign_line, a line of some other file */
    bool inlined;          /* into the next frame outward */

    /* The one frame that stands for all of this line, and of this function. */
    const struct frame *line_key, *function_key;
};

/* Whether it only adapts a function that has code of its own. A kernel's entry point does more. */
static inline bool frame_is_wrapper(const struct frame *frame) {
    return (frame->traits & (FRAME_STAND_IN | FRAME_COMPILED)) == FRAME_STAND_IN;
}

#endif
