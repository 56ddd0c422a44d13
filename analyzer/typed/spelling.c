#include "typed/spelling.h"

#include <string.h>

#include "base/intern.h"
#include "base/patterns.h"
#include "typed/names.h"

/* Bounds the walks along a Union's members and a UnionAll's variables. */
enum { LONGEST_CHAIN = 256 };

void spelling_append(GString *text, bool is_first, const char *part) {
    if (text->len <= LONGEST_SPELLING)
        g_string_append(g_string_append(text, is_first ? "" : ", "), part);
}

const char *spelling_finish(GString *text) {
    if (text->len > LONGEST_SPELLING) {
        const char *end = g_utf8_find_prev_char(text->str, text->str + LONGEST_SPELLING);
        g_string_append(g_string_truncate(text, end ? (size_t)(end - text->str) : 0), "…");
    }
    return intern(text->str);
}

static void append_parts(GString *text, const struct term *term, size_t first) {
    for (size_t i = first; i < term->count; i++)
        spelling_append(text, i == first, term->parts[i]->spelt);
}

/* ---- Types ---- */

static size_t parameter_count(const struct term *type) { return type->count ? type->count - 1 : 0; }

static const struct term *parameter(const struct term *type, size_t index) {
    return term_part(type, index + 1);
}

static bool is_named(const struct term *term, const char *module, const char *name) {
    return term->kind == TERM_DATATYPE && strcmp(term->text, name) == 0 &&
           strcmp(term_part(term, 0)->spelt, module) == 0;
}

const char *spelling_function_name(const struct term *type) {
    unsigned wanted = TERM_IS_FUNCTION | TERM_IS_SINGLETON;
    bool has_name = type->kind == TERM_DATATYPE && (type->number & wanted) == wanted &&
                    type->text[0] == '#' && type->text[1] && parameter_count(type) == 0;
    return has_name ? intern(type->text + 1) : NULL;
}

static bool is_visible(const struct term *type) {
    return type->number & TERM_IS_VISIBLE || strcmp(term_part(type, 0)->spelt, "Main") == 0;
}

static const char *qualified_name(const struct term *type, const char *name) {
    return is_visible(type)
               ? julia_spell_name(name)
               : intern_printf("%s.%s", term_part(type, 0)->spelt, julia_spell_name(name));
}

/* A type's name and the parameters that are printed after it, which an alias has fewer of. */
struct application {
    const char *name;
    size_t first, count;
};

static struct application application_of(const struct term *type) {
    static const struct {
        const char *name, *parameters[3], *alias; /* the parameter "" is the alias's own */
    } aliases[] = {
        {"Array", {"", "1"}, "Vector"},
        {"Array", {"", "2"}, "Matrix"},
        {"AbstractArray", {"", "1"}, "AbstractVector"},
        {"AbstractArray", {"", "2"}, "AbstractMatrix"},
        {"DenseArray", {"", "1"}, "DenseVector"},
        {"DenseArray", {"", "2"}, "DenseMatrix"},
        {"GenericMemory", {":not_atomic", "", "Core.AddrSpace{Core}(0x00)"}, "Memory"},
        {"GenericMemory", {":atomic", "", "Core.AddrSpace{Core}(0x00)"}, "AtomicMemory"},
        {"GenericMemoryRef", {":not_atomic", "", "Core.AddrSpace{Core}(0x00)"}, "MemoryRef"},
        {"BitArray", {"1"}, "BitVector"},
        {"BitArray", {"2"}, "BitMatrix"},
        {"Complex", {"Float64"}, "ComplexF64"},
        {"Complex", {"Float32"}, "ComplexF32"},
        {"GenericIOBuffer", {"Memory{UInt8}"}, "IOBuffer"},
    };
    const char *module = term_part(type, 0)->spelt;
    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++) {
        struct application found = {aliases[i].alias};
        bool fits = strcmp(type->text, aliases[i].name) == 0 && patterns_match("Core|Base", module);
        for (size_t n = 0; fits && n < 3 && aliases[i].parameters[n]; n++) {
            if (*aliases[i].parameters[n])
                fits = strcmp(parameter(type, n)->spelt, aliases[i].parameters[n]) == 0;
            else
                found = (struct application){aliases[i].alias, n, 1};
        }
        if (fits)
            return found;
    }
    return (struct application){qualified_name(type, type->text), 0, parameter_count(type)};
}

static bool spell_named_tuple(GString *text, const struct term *type) {
    const struct term *names = parameter(type, 0), *types = parameter(type, 1);
    if (!is_named(type, "Core", "NamedTuple") || names->kind != TERM_TUPLE ||
        !is_named(types, "Core", "Tuple") || parameter_count(types) != names->count)
        return false;
    g_string_append(text, "@NamedTuple{");
    for (size_t i = 0; i < names->count; i++) {
        spelling_append(text, i == 0, julia_spell_name(names->parts[i]->text));
        if (!is_named(parameter(types, i), "Core", "Any"))
            spelling_append(g_string_append(text, "::"), true, parameter(types, i)->spelt);
    }
    g_string_append_c(text, '}');
    return true;
}

/* Julia abbreviates a tuple of more than three equal types. */
static bool spell_tuple_type(GString *text, const struct term *type) {
    enum { LONGEST_SPELT_OUT = 3 };
    if (!is_named(type, "Core", "Tuple"))
        return false;
    size_t count = parameter_count(type), equal = 0;
    while (equal < count && parameter(type, equal) == parameter(type, 0))
        equal++;
    if (count == 1 && strcmp(parameter(type, 0)->spelt, "Vararg{Any}") == 0)
        g_string_append(text, "Tuple");
    else if (count > LONGEST_SPELT_OUT && equal == count)
        g_string_printf(text, "NTuple{%zu, %s}", count, parameter(type, 0)->spelt);
    else if (count == 0)
        g_string_append(text, "Tuple{}");
    return text->len;
}

static void spell_datatype(GString *text, const struct term *type) {
    const char *function = spelling_function_name(type);
    if (function && !strpbrk(function, "#@")) {
        g_string_printf(text, "typeof(%s)",
                        is_visible(type) ? function
                                         : julia_spell_global(term_part(type, 0)->spelt, function));
        return;
    }
    if (spell_named_tuple(text, type) || spell_tuple_type(text, type))
        return;
    struct application application = application_of(type);
    g_string_append(g_string_append(text, application.name), application.count ? "{" : "");
    for (size_t i = 0; i < application.count; i++)
        spelling_append(text, i == 0, parameter(type, application.first + i)->spelt);
    g_string_append(text, application.count ? "}" : "");
}

/* The bounds as they follow a variable's name, or stand for a variable that is used once. */
static const char *bounds_of(const struct term *variable) {
    const struct term *lower = term_part(variable, 0), *upper = term_part(variable, 1);
    if (!is_named(upper, "Core", "Any"))
        return intern_printf(
            upper->kind == TERM_UNIONALL && strstr(upper->spelt, " where ") ? "<:(%s)" : "<:%s",
            upper->spelt);
    return lower->kind == TERM_BOTTOM ? "" : intern_printf(">:%s", lower->spelt);
}

/* True if the variable's name is a whole word of the text. */
static bool mentions(const char *text, const struct term *variable) {
    size_t length = strlen(variable->spelt);
    for (const char *at = text; length && (at = strstr(at, variable->spelt)); at++)
        if ((at == text || strchr("{ :(", at[-1])) && strchr("},) ", at[length]))
            return true;
    return false;
}

/* The index of the one parameter that is the variable, if nothing else mentions it; or else -1. */
static int only_use(const char *const *parameters, size_t count, const struct term *variable) {
    int use = -1;
    for (size_t i = 0; i < count; i++) {
        if (!mentions(parameters[i], variable))
            continue;
        if (use >= 0 || parameters[i] != variable->spelt)
            return -1;
        use = (int)i;
    }
    return use;
}

/* As Julia does, this leaves out the last parameters while they are open, and writes the bound in
 * place of a variable that is used once. Returns how many variables are left for a `where`. */
static size_t spell_open_datatype(GString *text, const struct term *body,
                                  const struct term *const *variables, size_t count) {
    struct application application = application_of(body);
    const char *parameters[LONGEST_CHAIN];
    size_t shown = MIN(application.count, LONGEST_CHAIN);
    for (size_t i = 0; i < shown; i++)
        parameters[i] = parameter(body, application.first + i)->spelt;
    for (; count; count--) {
        int use = only_use(parameters, shown, variables[count - 1]);
        const char *bounds = bounds_of(variables[count - 1]);
        if (use < 0 || (!*bounds && (size_t)use != shown - 1))
            break;
        parameters[use] = bounds;
        shown -= !*bounds;
    }
    g_string_append(g_string_append(text, application.name), shown ? "{" : "");
    for (size_t i = 0; i < shown; i++)
        spelling_append(text, i == 0, parameters[i]);
    g_string_append(text, shown ? "}" : "");
    return count;
}

static const struct term *body_of(const struct term *type) {
    for (int i = 0; i < LONGEST_CHAIN && type->kind == TERM_UNIONALL; i++)
        type = term_part(type, 1);
    return type;
}

static void spell_unionall(GString *text, const struct term *type) {
    const struct term *variables[LONGEST_CHAIN], *body = type;
    size_t count = 0;
    for (; count < LONGEST_CHAIN && body->kind == TERM_UNIONALL; body = term_part(body, 1))
        variables[count++] = term_part(body, 0);
    if (type->number & TERM_IS_WRAPPER) {
        g_string_append(text, qualified_name(body, body->text));
        return;
    }
    if (body->kind == TERM_DATATYPE && !is_named(body, "Core", "Tuple"))
        count = spell_open_datatype(text, body, variables, count);
    else
        g_string_append(text, body->spelt);
    g_string_append(text, count > 1 ? " where {" : count ? " where " : "");
    for (size_t i = 0; i < count; i++) {
        spelling_append(text, i == 0, variables[i]->spelt);
        spelling_append(text, true, bounds_of(variables[i]));
    }
    g_string_append(text, count > 1 ? "}" : "");
}

static void set_members(struct term *term, GPtrArray *owned) {
    const struct typed_type *rest = &term_part(term, 1)->type;
    size_t others =
        term_part(term, 1)->kind == TERM_UNION ? MIN(rest->parameter_count, LONGEST_CHAIN) : 1;
    const struct typed_type **members = OWNED_NEW(owned, const struct typed_type *, others + 1);
    members[0] = &term_part(term, 0)->type;
    for (size_t i = 0; i < others; i++)
        members[i + 1] = term_part(term, 1)->kind == TERM_UNION ? rest->parameters[i] : rest;
    term->type = (struct typed_type){
        .bare_name = intern("Union"), .flags = TYPED_UNION, .parameters = members, others + 1};
}

static void set_parameters(struct term *term, size_t first, GPtrArray *owned) {
    if (term->count <= first)
        return;
    const struct typed_type **all = OWNED_NEW(owned, const struct typed_type *, term->count);
    for (size_t i = first; i < term->count; i++)
        all[term->type.parameter_count++] = &term->parts[i]->type;
    term->type.parameters = all;
}

static void set_type(struct term *term, GPtrArray *owned) {
    struct typed_type *type = &term->type;
    if (term->kind == TERM_DATATYPE) {
        bool is_type_of =
            is_named(term, "Core", "Type") && parameter(term, 0)->kind != TERM_TYPEVAR;
        *type = (struct typed_type){.bare_name = term->text, .module = term_part(term, 0)->spelt};
        type->flags = (term->number & TERM_IS_CONCRETE ? TYPED_CONCRETE : 0) |
                      (term->number & TERM_IS_BITS ? TYPED_BITS : 0) |
                      (term->number & TERM_IS_MUTABLE ? TYPED_MUTABLE : 0) |
                      (term->number & TERM_IS_SINGLETON ? TYPED_SINGLETON : 0) |
                      (term->number & TERM_IS_BUILTIN ? TYPED_BUILTIN_FUNCTION : 0) |
                      (is_type_of ? TYPED_TYPE_OF : 0);
        set_parameters(term, 1, owned);
    } else if (term->kind == TERM_UNIONALL) {
        *type = body_of(term)->type;
        type->flags &= TYPED_MUTABLE | TYPED_UNION;
    } else if (term->kind == TERM_UNION) {
        set_members(term, owned);
    } else if (term->kind == TERM_VARARG) {
        *type = (struct typed_type){.bare_name = intern("Vararg"), .flags = TYPED_VARARG};
        set_parameters(term, 0, owned);
        type->parameter_count = MIN(type->parameter_count, 1);
    } else {
        type->flags = term->kind == TERM_BOTTOM ? TYPED_BOTTOM : TYPED_NOT_A_TYPE;
    }
}

/* ---- Values ---- */

static void spell_object(GString *text, const struct term *type) {
    const char *function = spelling_function_name(type);
    if (function)
        g_string_append(text, type->number & TERM_IS_VISIBLE
                                  ? julia_spell_name(function)
                                  : intern_printf("%s.%s", term_part(type, 0)->spelt,
                                                  julia_spell_name(function)));
    else if (is_named(type, "Core", "Nothing") || is_named(type, "Base", "Missing"))
        g_string_append(text, type->text[0] == 'N' ? "nothing" : "missing");
    else if (is_named(type, "Core", "Tuple") && parameter_count(type) == 0)
        g_string_append(text, "()");
    else if (strcmp(type->spelt, "Core.AddrSpace{Core}") == 0) /* the only one is the CPU's */
        g_string_printf(text, "%s(0x00)", type->spelt);
    else
        g_string_printf(
            text, type->kind == TERM_DATATYPE && type->number & TERM_IS_SINGLETON ? "%s()" : "<%s>",
            type->spelt);
}

static void spell(GString *text, const struct term *term) {
    const struct term *first = term_part(term, 0);
    switch (term->kind) {
    case TERM_DATATYPE:
        return spell_datatype(text, term);
    case TERM_UNIONALL:
        return spell_unionall(text, term);
    case TERM_OBJECT:
        return spell_object(text, first);
    case TERM_UNION:
        g_string_append(text, "Union{");
        for (size_t i = 0; i < term->type.parameter_count; i++)
            spelling_append(text, i == 0, term->type.parameters[i]->name);
        return spelling_append(text, true, "}");
    case TERM_VARARG:
        g_string_append(text, first->kind ? "Vararg{" : "Vararg");
        for (size_t i = 0; term_part(term, i)->kind; i++)
            spelling_append(text, i == 0, term->parts[i]->spelt);
        return spelling_append(text, true, first->kind ? "}" : "");
    case TERM_TUPLE:
        append_parts(g_string_append_c(text, '('), term, 0);
        return spelling_append(text, true, term->count == 1 ? ",)" : ")");
    case TERM_LIST:
        append_parts(g_string_append(text, "svec("), term, 0);
        return spelling_append(text, true, ")");
    case TERM_MODULE:
        return g_string_printf(text, "%s%s%s", first->kind ? first->spelt : "",
                               first->kind ? "." : "", term->text);
    case TERM_BOTTOM:
        return spelling_append(text, true, "Union{}");
    case TERM_TYPEVAR:
        return spelling_append(text, true, julia_spell_name(term->text));
    case TERM_SYMBOL:
        return spelling_append(text, true, julia_spell_symbol(term->text));
    case TERM_NUMBER:
        return spelling_append(text, true, julia_spell_number(first->text, term->number));
    case TERM_INTRINSIC:
        return g_string_printf(text, "Core.Intrinsics.%s", term->text);
    case TERM_INSTANCE:
        return g_string_printf(text, "MethodInstance for %s", term->text);
    default:
        return spelling_append(text, true, "…");
    }
}

void spelling_add(struct term *term, GPtrArray *owned) {
    g_autoptr(GString) text = g_string_new("");
    set_type(term, owned);
    spell(text, term);
    term->type.name = term->spelt = spelling_finish(text);
    term->type.bare_name = term->type.bare_name ? term->type.bare_name : term->spelt;
}
