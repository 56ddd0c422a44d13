#include "base/patterns.h"
#include "runtimes/runtimes.h"

static const struct frame_rule rules[] = {
    {PART_FILE, FRAME_LIBRARY,
     "/rustc/*|/rust/deps/*|/usr/src/rustc-*|*/rustlib/src/*|*/library/std/src/*|"
     "*/library/alloc/src/*|*/library/core/src/*|library/*|*/.cargo/registry/*|*/.cargo/git/*"},
    {PART_NAME_WITHOUT_FILE, FRAME_LIBRARY,
     "alloc::*|core::*|hashbrown::*|<alloc::*|<core::*|<std::*|<hashbrown::*|<T as alloc::*"},
    {PART_NAME, FRAME_LIBRARY | FRAME_ALLOCATOR,
     "__rust_alloc*|__rust_realloc|__rdl_*|__rg_*|__rustc::*"},
    /* A program's own global allocator is called for all of its code. */
    {PART_NAME, FRAME_LIBRARY | FRAME_ALLOCATOR, "*GlobalAlloc>::*|*GlobalAlloc for *"},
    {PART_FILE, FRAME_SYSTEM, "/rustc/*|/usr/src/rustc-*|*/rustlib/src/*|library/*"},
    {PART_NAME_WITHOUT_FILE, FRAME_SYSTEM, "alloc::*|core::*|<alloc::*|<core::*|<std::*"},
    {PART_NAME, FRAME_SYSTEM, "__rust_alloc*|__rust_realloc|__rdl_*|__rustc::*"},
    /* The standard library keeps its records of threads, and the standard streams. */
    {PART_NAME, FRAME_KEEPS_BUFFER,
     "std::rt::lang_start_internal|std::sys*::stack_overflow::*|std::thread::current::init_current|"
     "std::io::stdio::stdin|std::io::stdio::stdout|std::sys*::thread_local::destructors::*|"
     "std::thread::*::spawn_unchecked|<std::thread::thread::Thread>::new|"
     "std::sync::mpmc::context::Context::new|<std::sync::mpmc::context::Context>::new"},
    {0},
};

static void classify(struct frame *frame) {
    if (!frame->file && patterns_match("std::*", frame->name) && frame->symbol &&
        patterns_match("_R*|_ZN*17h*E|_ZN*17h*E.*", frame->symbol))
        frame->traits |= FRAME_SYSTEM;
    /* The user's main may be inlined into this one, and have no frame of its own. */
    if (patterns_match("std::*::__rust_begin_short_backtrace*", frame->name))
        frame->traits &= ~(unsigned)FRAME_SYSTEM;
}

/* Newer compilers mangle the allocator's names too. */
static const struct call_rule calls[] = {
    {CALL_ALLOCATES, "allocates from Rust's global allocator",
     "*__rust_alloc|*__rust_alloc_zeroed"},
    {CALL_ALLOCATES, "grows or shrinks a block of Rust's global allocator", "*__rust_realloc"},
    {CALL_HARMLESS, NULL, "*__rust_dealloc|*__rust_no_alloc_shim*"},
    {CALL_MAY_ALLOCATE, "builds a String", "_*5alloc3fmt6format*"},
    {CALL_THROWS, "panics",
     "_*9panicking*|_*handle_alloc_error*|_*7raw_vec*handle_error*|_*capacity_overflow*|"
     "_*4core*_fail*"},
    {0},
};

const struct runtime rust_runtime = {.rules = rules, .calls = calls, .classify = classify};
