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

const struct runtime rust_runtime = {.rules = rules};
