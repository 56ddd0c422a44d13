#include "runtimes/runtimes.h"

static const struct frame_rule rules[] = {
    {PART_FILE, FRAME_LIBRARY,
     "/rustc/*|/rust/deps/*|/usr/src/rustc-*|*/rustlib/src/*|*/library/std/src/*|"
     "*/library/alloc/src/*|*/library/core/src/*|library/*|*/.cargo/registry/*|*/.cargo/git/*"},
    {PART_NAME_WITHOUT_FILE, FRAME_LIBRARY,
     "alloc::*|core::*|hashbrown::*|<alloc::*|<core::*|<std::*|<hashbrown::*|<T as alloc::*"},
    {PART_NAME, FRAME_LIBRARY | FRAME_ALLOCATOR,
     "__rust_alloc*|__rust_realloc|__rdl_*|__rg_*|__rustc::*"},
    {0},
};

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

const struct runtime rust_runtime = {.rules = rules, .calls = calls};
