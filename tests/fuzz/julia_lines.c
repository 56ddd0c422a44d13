/* Any text as a Julia source file, each line of which is blamed for each kind of operation. */
#include "base/intern.h"
#include "causes/causes.h"
#include "typed/records.h"

/* Each is the allocated type, and then the frames inside the charged one. */
static const char *const operations[] = {
    "Vector{Int64} getindex similar",
    "Vector{Int64} getindex Array",
    "Vector{Int64} vect Array",
    "BitVector materialize BitArray",
    "Vector{Int64} materialize",
    "Vector{Int64} + materialize",
    "Vector{Int64} * materialize",
    "Vector{Int64} * similar",
    "Vector{Int64} unaliascopy",
    "Vector{Int64} vcat",
    "Vector{Int64} collect",
    "Vector{Int64} filter",
    "Vector{Int64} diff",
    "Vector{Int64} sort",
    "Vector{Int64} findall",
    "Vector{Int64} zeros",
    "Vector{Int64} copy",
    "Vector{Int64} push!",
    "Vector{Int64} setindex! rehash!",
    "Vector{Int64} get! rehash!",
    "Vector{Int64} Dict",
    "Vector{Int64} setproperty! convert Array",
    "String IOBuffer",
    "String string",
    "String * string",
    "String getindex",
    "String split",
    "String match",
    "String iterate readline",
    "BigInt + add BigInt",
};

static const char *read_line(void *lines, const char *file, const struct file_version *version,
                             uint32_t line) {
    (void)file, (void)version;
    return line <= g_strv_length(lines) ? ((char **)lines)[line - 1] : NULL;
}

static void explain(char **lines, uint32_t line, const char *operation) {
    g_auto(GStrv) words = g_strsplit(operation, " ", 0);
    struct frame frames[4] = {{.name = "f", .file = "/a.jl", .line = line}};
    const struct frame *stack[] = {frames, frames + 1, frames + 2, frames + 3};
    size_t depth = g_strv_length(words);
    for (size_t i = 1; i < depth; i++)
        frames[i] = (struct frame){.name = intern(words[i]), .file = "regex.jl"};
    static struct typed_code *no_typed_code;
    no_typed_code = no_typed_code ? no_typed_code : typed_code_new();
    struct evidence evidence = {
        .stack = stack,
        .depth = depth,
        .charged = frames,
        .frames = stack + 1,
        .count = depth - 1,
        .heap = "julia",
        .typed_code = no_typed_code,
        .type = words[0],
        .counts = &(struct counts){.allocations = 1},
        .sizes = &(struct sizes){.greatest = 1000},
        .read_line = read_line,
        .reader = lines,
    };
    const struct cause *cause = julia_cause(&evidence);
    g_assert(cause && cause->reason && cause->remedy && g_utf8_validate(cause->remedy, -1, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    g_autofree char *text = g_utf8_make_valid((const char *)bytes, (gssize)size);
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    for (uint32_t line = 1; lines[line - 1]; line++)
        for (size_t i = 0; i < G_N_ELEMENTS(operations); i++)
            explain(lines, line, operations[i]);
    return 0;
}
