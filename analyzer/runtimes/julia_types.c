#include "runtimes/julia_types.h"

#include "base/intern.h"
#include "base/patterns.h"
#include "runtimes/runtimes.h"

enum { DEEPEST = 32 };

/* The types that Base and Core export, which need no module before them. */
static const char exported[] =
    "Abstract*|Any|ArgumentError|Array|AssertionError|BigFloat|BigInt|BitArray|BitSet|Bool|"
    "BoundsError|CapturedException|CartesianIndex|CartesianIndices|Channel|Char|Cmd|Colon|Complex|"
    "ComposedFunction|CompositeException|Cstring|DataType|DenseArray|Dict|DimensionMismatch|"
    "DivideError|DomainError|EOFError|ErrorException|Exception|Expr|FieldError|Float16|Float32|"
    "Float64|Function|GenericMemory|GenericMemoryRef|GlobalRef|IO|IOContext|IOStream|IdDict|IdSet|"
    "InexactError|Int128|Int16|Int32|Int64|Int8|Integer|InvalidStateException|Irrational|KeyError|"
    "LazyString|LinRange|LineNumberNode|LinearIndices|LoadError|MIME|Method|MethodError|Missing|"
    "Module|NamedTuple|Nothing|Number|OverflowError|Pair|PermutedDimsArray|Pipe|Ptr|QuoteNode|"
    "Rational|Real|ReentrantLock|Ref|Regex|RegexMatch|Returns|Set|Signed|Slices|Some|StepRange|"
    "StepRangeLen|String|StringIndexError|SubArray|SubString|Symbol|SystemError|Task|"
    "TaskFailedException|Timer|Tuple|Type|TypeError|TypeVar|UInt128|UInt16|UInt32|UInt64|UInt8|"
    "UndefVarError|Union|UnionAll|UnitRange|Unsigned|Val|VecElement|VersionNumber|WeakKeyDict|"
    "WeakRef";

bool julia_type_is_exported(const char *name) { return patterns_match(exported, name); }

/* In a pattern, $ stands for any one parameter, which then replaces the $ in the alias. */
static const char *const aliases[][2] = {
    {"Array{$, 1}", "Vector{$}"},
    {"Array{$, 2}", "Matrix{$}"},
    {"GenericMemory{:not_atomic, $, …}", "Memory{$}"},
    {"GenericMemory{:atomic, $, …}", "AtomicMemory{$}"},
    {"GenericMemoryRef{:not_atomic, $, …}", "MemoryRef{$}"},
    {"BitArray{1}", "BitVector"},
    {"BitArray{2}", "BitMatrix"},
    {"Complex{Float64}", "ComplexF64"},
    {"Complex{Float32}", "ComplexF32"},
    {"Base.GenericIOBuffer{Memory{UInt8}}", "IOBuffer"},
};

static void apply_alias(GString *type) {
    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++) {
        const char *pattern = aliases[i][0], *hole = strchr(pattern, '$');
        size_t head = hole ? (size_t)(hole - pattern) : 0, tail = hole ? strlen(hole + 1) : 0;
        if (hole ? type->len < head + tail || strncmp(type->str, pattern, head) != 0 ||
                       !g_str_has_suffix(type->str, hole + 1)
                 : strcmp(type->str, pattern) != 0)
            continue;
        g_autofree char *parameter =
            hole ? g_strndup(type->str + head, type->len - head - tail) : NULL;
        g_string_replace(g_string_assign(type, aliases[i][1]), "$", hole ? parameter : "", 1);
        return;
    }
}

static void add_name(GString *type, const char *text, size_t length) {
    g_autofree char *name = g_strndup(text, length);
    const char *quote = strstr(name, "var\""), *dot = strrchr(name, '.');
    const char *bare = quote ? quote : dot ? dot + 1 : name;
    /* A named function's type is "#name". */
    if (quote && bare[4] == '#' && !g_ascii_isdigit(bare[5]) && !strchr(bare + 5, '#'))
        g_string_append_printf(type, "typeof(%.*s)", (int)strcspn(bare + 5, "\""), bare + 5);
    else if (patterns_match("Base.*|Core.*", name) && patterns_match(exported, bare))
        g_string_append(type, bare);
    else
        g_string_append(type, name + (g_str_has_prefix(name, "Main.") && bare == name + 5 ? 5 : 0));
}

/* Appends one name with its parameters, and returns what follows them. */
static const char *add_type(GString *whole, const char *at, int depth) {
    g_autoptr(GString) type = g_string_new("");
    size_t length = strcspn(at, "{}(), ");
    add_name(type, at, length);
    at += length;
    if (*at == '{' && depth < DEEPEST) {
        while (*at && *at != '}')
            at = add_type(g_string_append_c(type, *at), at + 1, depth + 1);
        g_string_append_len(type, "}", *at == '}');
        at += *at == '}';
        apply_alias(type);
    }
    g_string_append(whole, type->str);
    return at;
}

const char *julia_type_name(const char *recorded) {
    g_autoptr(GString) name = g_string_new("");
    const char *rest = add_type(name, recorded, 0);
    g_string_replace(g_string_append(name, rest), "Vector{T} where T", "Vector", 0);
    g_string_replace(name, "Matrix{T} where T", "Matrix", 0);
    return intern(name->str);
}
