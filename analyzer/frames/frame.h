/* A frame as the user reads it: a function and a line. One site in the machine code gives several
 * frames if calls were inlined. Texts are interned, and NULL where they are not known. */
#ifndef ANALYZER_FRAMES_FRAME_H
#define ANALYZER_FRAMES_FRAME_H

#include <stdbool.h>
#include <stdint.h>

/* What the runtimes' tables say of a frame. "Below" a frame is all that it calls. */
enum frame_trait {
    FRAME_LIBRARY = 1 << 0,      /* not the user's own code */
    FRAME_FOLDED = 1 << 1,       /* the tracer's own, and never shown */
    FRAME_ALLOCATOR = 1 << 2,    /* left out if it is the innermost frame */
    FRAME_SYSTEM = 1 << 3,       /* in libc, the loader or a language's support library */
    FRAME_KEEPS_BUFFER = 1 << 4, /* what system code allocates below it is meant to stay */
    FRAME_CUT = 1 << 5,          /* stands for frames that are missing */
    FRAME_LOADER = 1 << 6,
    FRAME_RUNTIME = 1 << 7,   /* in a runtime's own C code */
    FRAME_MACHINERY = 1 << 8, /* a runtime's dispatch: shown only on request */
    FRAME_WRAPPER = 1 << 9,   /* adapts a function to dynamic calls, and may box its result */
    FRAME_COMPILER = 1 << 10, /* all below it is compilation */
    FRAME_STARTUP = 1 << 11,  /* all below it is start-up */
    /* An interpreter's C code; the script's frame belongs just below it. */
    FRAME_INTERPRETER = 1 << 12,
    FRAME_TOP_LEVEL = 1 << 13, /* the frame of a script's top level, as compiled code */
    FRAME_HOST = 1 << 14,      /* in a runtime's own executable, whose entry point starts it up */
    FRAME_PROGRAM = 1 << 23,   /* runs what the user wrote, and so ends the host's start-up */
    FRAME_SCRIPT = 1 << 15,    /* a script's frame, which an interpreter runs */
    FRAME_REPLACED = 1 << 16,  /* an interpreter's C code, which the script's frames replace */
    /* A wrapper; it is shown as the wrapped function, unless that one's frame is next. */
    FRAME_STAND_IN = 1 << 17,
    FRAME_KERNEL = 1 << 18,   /* compiled with no source lines: its caller's line is shown too */
    FRAME_COMPILED = 1 << 19, /* generated code: running it is not compilation, whoever called it */
    /* Not code, but a sign that the frames below ran as a task or on a worker. */
    FRAME_SPAWN = 1 << 20,
    FRAME_COLLECTOR = 1 << 21, /* all below it is garbage collection */
    /* In our Julia or Python module, or other work of the prompt around a measurement. Below it
     * only compilation counts, until a FRAME_COMPILED. */
    FRAME_HARNESS = 1 << 22,
    FRAME_LOSES_CALLERS = 1 << 27, /* its compiler may drop inlined frames from the debug data */
    FRAME_HANDS_OUT = 1 << 28, /* what system code allocates below it is for the caller to free */
    FRAME_UNNAMED = 1 << 29,   /* its name is lost with its file, or its JIT gave it none */
};

#define JIT_MODULE "[jit]"

/* The name of the FRAME_SPAWN between a worker's frames and the line that was inferred for them. */
#define INFERRED_WORKER "[worker, inferred]"

/* How the machine code makes the call. It is unknown if the code's bytes are not at hand. */
enum call_form { CALL_FORM_UNKNOWN, CALL_FORM_DIRECT, CALL_FORM_COMPUTED };

struct frame {
    const char *function;
    const char *name;   /* the function without its parameters and template arguments */
    const char *symbol; /* the symbol of the machine code that holds the frame */
    const char *file, *module;
    const char *label; /* the name to show for the file, if it was typed at a prompt */
    /* The version of the file that the line refers to, or NULL. */
    const struct file_version *version;
    const char *producer; /* the compiler */
    uint64_t offset;      /* in the module; with no module, an address */
    uint64_t ir_hash;     /* the hash of the IR that the code came from, or 0 */
    uint32_t line, column, discriminator;
    uint32_t foreign_line;  /* see has_foreign_line */
    uint32_t function_line; /* where the function begins */
    /* In a function with which a C++ or Rust container allocates: the size of one element, if the
     * debug data has it. Otherwise 0. */
    uint32_t element_size;
    unsigned traits;
    enum call_form call_form;
    const char *called; /* the symbol that a direct call goes to; NULL for a call through the PLT */
    bool has_foreign_line; /* the debug data gave foreign_line, a line of some other file */
    bool inlined;          /* true if it was inlined into the next frame outward */

    /* All frames on one line have the same line_key, and all in one function the same function_key,
     * so these pointers serve to group frames. */
    const struct frame *line_key, *function_key;
};

/* True if the frame only adapts a function that has code of its own. A TVM kernel's entry point is
 * a stand-in too, but does more than that. */
static inline bool frame_is_wrapper(const struct frame *frame) {
    return (frame->traits & (FRAME_STAND_IN | FRAME_COMPILED)) == FRAME_STAND_IN;
}

#endif
