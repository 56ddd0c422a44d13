#include "causes/julia/lost_types.h"

#include "base/intern.h"
#include "base/patterns.h"
#include "causes/julia/struct_text.h"
#include "runtimes/julia_calls.h"

/* Matches where a statement can begin, and takes up no text. */
#define STATEMENT "(?:^\\s*|[;(]\\s*|\\b(?:const|global|local|begin|let)\\s+)\\K"
#define ARGUMENTS "(\\((?:[^()]++|(?-1))*\\))"

static const char *quoted_or(const char *name, const char *otherwise) {
    return name ? intern_printf("`%s`", name) : otherwise;
}

static const char *effect_of(struct origin origin) {
    if (origin.returner)
        return intern_printf("so the result of `%s` has no known type, and is boxed",
                             origin.returner);
    return origin.is_stored ? "so each value that goes there is boxed"
                            : "so calls on it are chosen at run time, with boxed values";
}

static const char *primitive_type(const struct evidence *evidence) {
    return patterns_match(JULIA_PRIMITIVE_TYPES, evidence->type) ? evidence->type : NULL;
}

static uint32_t first_line_of(struct origin origin) {
    enum { USUAL_LENGTH = 100 };
    bool is_in_function = origin.function && origin.function->file == origin.file &&
                          origin.function->line <= origin.line && !origin.function->is_closure;
    return is_in_function ? origin.function->line : origin.line - MIN(origin.line, USUAL_LENGTH);
}

static const struct cause *global_cause(const struct evidence *evidence, struct origin origin) {
    const char *name = origin.name ? origin.name : "";
    struct source_match set =
        definition_find(evidence, origin.file, "(?:^|^[^ \\t].*;\\s*)\\KNAME\\s*=(?!=)", name);
    struct source_match any =
        definition_find(evidence, origin.file,
                        "(?:^|;\\s*|\\bglobal\\s+)NAME\\s*[-+*/]?=(?!=)|\\bglobal\\s+NAME", name);
    const char *remedy =
        set.file && any.count == 1 && !origin.is_stored
            ? intern_printf("%s; or pass it as an argument",
                            definition_edit(set, intern_printf("const %s", set.groups[0])))
        : origin.is_stored
            ? intern_printf("work on a local variable inside a function, and assign `%s` once",
                            name)
            : intern_printf("pass `%s` as an argument; or declare it `const`, or with a concrete "
                            "type, as in `%s::T = …`",
                            name, name);
    return cause_new(origin.is_stored ? "an assignment to a global" : "an untyped global", name,
                     intern_printf("`%s` is a global%s, %s", name,
                                   origin.is_stored ? "" : " with no concrete type",
                                   effect_of(origin)),
                     remedy);
}

static const struct cause *field_cause(const struct evidence *evidence, struct origin origin) {
    const char *owner = origin.owner->bare_name;
    struct struct_text text = struct_text_read(evidence, origin.file, owner);
    const struct field_text *field = NULL;
    for (size_t i = 0; i < text.field_count; i++)
        if (text.fields[i].name == origin.name || i + 1 == origin.field_number)
            field = &text.fields[i];
    const char *name = field ? field->name : origin.name;
    const char *subject = name ? intern_printf("%s.%s", owner, name) : owner;
    const char *type = origin.type ? origin.type->name : field && *field->type ? field->type : NULL;
    const char *edit = field ? struct_text_parametrize(&text, field) : NULL;
    return cause_new(
        "a field that is not concrete", subject,
        intern_printf("%s `%s` %s, %s", name ? "the field" : "a field of", subject,
                      type ? intern_printf("has the type `%s`, which is not concrete", type)
                           : "has no concrete type",
                      effect_of(origin)),
        edit ? edit
             : intern_printf("declare the field with a concrete type, or with a "
                             "parameter of `%s`",
                             owner));
}

#define ABSTRACT "(?:Any|Real|Number|Integer|AbstractFloat)"
#define ABSTRACT_ARRAY "(\\[\\]|" ABSTRACT "\\[|(?:Vector|Matrix|Array|Ref)\\{" ABSTRACT "\\})"

static const char *container_edit(const struct evidence *evidence, struct origin *origin) {
    struct source_match made =
        origin->name
            ? definition_above(evidence, origin->file, first_line_of(*origin), origin->line,
                               STATEMENT "(NAME\\s*=\\s*)" ABSTRACT_ARRAY, origin->name)
            : definition_on_line(evidence, origin->file, origin->line,
                                 STATEMENT "(\\w+\\s*=\\s*)" ABSTRACT_ARRAY, NULL);
    if (!made.file)
        return NULL;
    origin->name = intern_printf("%.*s", (int)strcspn(made.groups[1], " ="), made.groups[1]);
    const char *type = origin->is_stored ? evidence->type : NULL, *old = made.groups[2];
    if (!type)
        return NULL;
    const char *new = strchr(old, '{')
                          ? intern_printf("%.*s{%s}", (int)strcspn(old, "{"), old, type)
                          : intern_printf("%s%s", type, *old == '[' ? old : "[");
    return intern_printf("%s, if it holds nothing else",
                         definition_edit(made, intern_printf("%s%s", made.groups[1], new)));
}

/* Returns the name of the container's first parameter that is not concrete. */
static const char *element_of(const struct typed_type *container) {
    for (size_t i = 0; i < container->parameter_count; i++)
        if (!typed_type_is_exact(container->parameters[i]) &&
            !(container->parameters[i]->flags & TYPED_NOT_A_TYPE))
            return container->parameters[i]->bare_name;
    return "Any";
}

static const struct cause *container_cause(const struct evidence *evidence, struct origin origin) {
    const char *edit = origin.file ? container_edit(evidence, &origin) : NULL;
    if (!origin.name && origin.file) {
        struct source_match made =
            definition_on_line(evidence, origin.file, origin.line,
                               STATEMENT "(\\w+)\\s*=\\s*(?:(?:Dict|Set)\\(|[\\w{, ]*NAME[\\[},])",
                               element_of(origin.owner));
        origin.name = made.file ? made.groups[1] : NULL;
    }
    const char *it = quoted_or(origin.name, "the container");
    return cause_new(
        "an abstract container", origin.name ? origin.name : origin.owner->name,
        intern_printf("%s has the type `%s`, whose elements are not concrete, %s", it,
                      origin.owner->name,
                      origin.is_stored || origin.returner
                          ? effect_of(origin)
                          : "so calls on them are chosen at run time, with boxed values"),
        edit ? edit
             : intern_printf("give %s a concrete element type where it is made; if the "
                             "elements differ, keep one container for each type",
                             it));
}

static const struct cause *capture_cause(const struct evidence *evidence, struct origin origin) {
    struct source_match set = {0};
    /* The first assignment declares the variable, so the search goes on upward. */
    for (uint32_t line = origin.line; origin.file && origin.name && line;) {
        struct source_match above = definition_above(
            evidence, origin.file, first_line_of(origin), line,
            STATEMENT "NAME\\s*=\\s*(-?\\d+(\\.\\d+)?\\b(?![.\\w]))?(?!=)", origin.name);
        set = above.file ? above : set;
        line = above.file && !*above.groups[1] ? above.line - 1 : 0;
    }
    const char *name = origin.name ? origin.name : "x";
    const char *type = !set.file || !*set.groups[1] ? NULL : *set.groups[2] ? "Float64" : "Int";
    bool fits = type && (!primitive_type(evidence) || g_str_has_prefix(evidence->type, type));
    const char *cure = intern_printf("assign %s only once: keep a changing value in a `Ref`, or "
                                     "wrap the closure in `let %s = %s`",
                                     quoted_or(origin.name, "the variable"), name, name);
    return cause_new(
        "a captured variable", origin.name,
        intern_printf("%s is captured by a closure and assigned more than once, so it lives in a "
                      "`Core.Box` and its type is not known",
                      quoted_or(origin.name, "a variable")),
        fits ? intern_printf(
                   "%s; to be rid of the box too, %s",
                   definition_edit(set, intern_printf("%s::%s = %s", name, type, set.groups[1])),
                   cure)
             : cure);
}

/* Returns the declaration that makes Julia specialize, and sets the bound of its type variable. */
static const char *specializing(const char *name, const char *declared, bool is_rest,
                                const char **variable) {
    bool is_plain = !*declared || strcmp(declared, "Any") == 0;
    if (is_rest) {
        *variable = "N";
        return intern_printf("%s::Vararg{%s,N}", name, is_plain ? "Any" : declared);
    }
    if (patterns_match("Type|DataType", declared)) {
        *variable = "TT";
        return intern_printf("%s::Type{TT}", name);
    }
    *variable = is_plain ? "F" : intern_printf("F<:%s", declared);
    return intern_printf("%s::F", name);
}

static const char *argument_edit(const struct evidence *evidence, struct origin origin) {
    struct source_match head = definition_on_line(
        evidence, origin.file, origin.line, "NAME" ARGUMENTS "(?!\\s*::)", origin.function->name);
    g_autofree char *escaped = g_regex_escape_string(origin.name, -1);
    g_autofree char *pattern =
        g_strdup_printf("(?<=[(,; ])%s(?:::([\\w.]+))?(\\.\\.\\.)?(?=\\s*[,;)=])", escaped);
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int start, end;
    if (!head.file || !regex || !g_regex_match(regex, head.groups[0], 0, &match) ||
        !g_match_info_fetch_pos(match, 0, &start, &end))
        return NULL;
    g_autofree char *declared = g_match_info_fetch(match, 1), *dots = g_match_info_fetch(match, 2);
    bool is_type = patterns_match("Type|DataType", origin.type->bare_name);
    const char *variable, *argument = specializing(origin.name,
                                                   is_type    ? "Type"
                                                   : declared ? declared
                                                              : "",
                                                   dots && *dots, &variable);
    return definition_edit(head, intern_printf("%.*s%s%s where {%s}", start, head.groups[0],
                                               argument, head.groups[0] + end, variable));
}

static const struct cause *argument_cause(const struct evidence *evidence, struct origin origin) {
    const char *function = origin.function->name;
    bool is_heuristic = patterns_match("Function|Type|DataType|Tuple", origin.type->bare_name);
    const char *edit = origin.file && is_heuristic ? argument_edit(evidence, origin) : NULL;
    return cause_new(
        "an argument that is not specialized", origin.name,
        intern_printf("`%s` is compiled for any `%s::%s`%s, %s", function, origin.name,
                      origin.type->name,
                      is_heuristic ? ", as Julia does for an argument that is only passed on" : "",
                      effect_of(origin)),
        edit ? edit
        : is_heuristic
            ? intern_printf("give `%s` a type parameter in `%s`, as in `%s::F` with "
                            "`where {F}`",
                            origin.name, function, origin.name)
            : intern_printf("take any `@nospecialize` off `%s` in `%s`", origin.name, function));
}

/* Returns the member of a Union of numbers that the others convert to, or NULL. */
static const char *common_number(const struct typed_type *type) {
    const char *common = NULL;
    for (size_t i = 0; type->flags & TYPED_UNION && i < type->parameter_count; i++) {
        const char *member = type->parameters[i]->bare_name;
        if (!patterns_match("Int*|UInt*|Float*|Rational|Bool", member))
            return NULL;
        common = strcmp(member, "Float64") == 0 ? member : common;
    }
    return common;
}

static const struct cause *return_cause(const struct evidence *evidence, struct origin origin) {
    const char *common = common_number(origin.type), *name = origin.name ? origin.name : "it";
    struct source_match head = {0};
    if (common && origin.function && origin.file)
        head = definition_on_line(evidence, origin.file, origin.line,
                                  "NAME" ARGUMENTS "(?!\\s*(?:::|where))", name);
    return cause_new(
        "an unstable return type", origin.name,
        intern_printf("the type that `%s` returns is known only as `%s`, so the result is boxed",
                      name, origin.type->name),
        head.file         ? definition_edit(head, intern_printf("%s::%s", head.groups[0], common))
        : origin.function ? intern_printf("make `%s` return one type on all its paths", name)
                          : intern_printf("assert the type of the result, as in `%s(…)::T`", name));
}

static const struct cause *variable_cause(const struct evidence *evidence, struct origin origin) {
    struct source_match set = {0};
    if (origin.file)
        set = definition_on_line(evidence, origin.file, origin.line,
                                 STATEMENT "(\\w+)\\s*[-+*/]?=(?!=)", NULL);
    const char *name = set.file ? set.groups[1] : NULL;
    return cause_new(
        name ? "a variable that changes its type" : "a value whose type varies", name,
        intern_printf("%s can be any `%s`, so its values are boxed", quoted_or(name, "a value"),
                      origin.type->name),
        intern_printf(
            "give %s values of one type on all paths, from "
            "its first assignment on; or move the code that uses it into a function of its own",
            quoted_or(name, "it")));
}

/* Returns "v[1], v[2]" for a function that the source defines once, with plain arguments. */
static const char *spelled_out(const struct evidence *evidence, const char *file,
                               const char *function, const char *collection) {
    struct source_match head = definition_find(
        evidence, file, "\\bfunction\\s+NAME\\(([\\w:, ]+)\\)|NAME\\(([\\w:, ]+)\\)\\s*=(?!=)",
        function);
    if (head.count != 1)
        return NULL;
    g_auto(GStrv) names = g_strsplit(head.groups[*head.groups[1] ? 1 : 2], ",", 0);
    g_autoptr(GString) text = g_string_new("");
    for (guint i = 0; names[i]; i++)
        g_string_append_printf(text, "%s%s[%u]", i ? ", " : "", collection, i + 1);
    return intern_printf("%s(%s)", function, text->str);
}

static const char *splat_edit(const struct evidence *evidence, struct origin origin,
                              struct source_match call) {
    static const char *const reductions[][2] = {
        {"max", "maximum("},       {"min", "minimum("},       {"+", "sum("},      {"*", "prod("},
        {"vcat", "reduce(vcat, "}, {"hcat", "reduce(hcat, "}, {"string", "join("}};
    for (size_t i = 0; i < G_N_ELEMENTS(reductions); i++)
        if (strcmp(call.groups[1], reductions[i][0]) == 0)
            return definition_edit(call, intern_printf("%s%s)", reductions[i][1], call.groups[2]));
    const char *spelled = spelled_out(evidence, origin.file, call.groups[1], call.groups[2]);
    return spelled ? definition_edit(call, spelled) : NULL;
}

static const struct cause *splat_cause(const struct evidence *evidence, struct origin origin) {
    struct source_match call = definition_on_line(
        evidence, origin.file, origin.line, "([\\w!]+|[+*])\\(([\\w.]*\\w)\\.\\.\\.\\)", NULL);
    struct source_match any =
        definition_on_line(evidence, origin.file, origin.line, "([\\w.]*\\w)\\.\\.\\.", NULL);
    const char *name = call.file ? call.groups[2] : any.file ? any.groups[1] : origin.name;
    const char *edit = call.file ? splat_edit(evidence, origin, call) : NULL;
    return cause_new(
        "splatting", name,
        intern_printf(
            "the length of %s%s is not part of its type, so each element is boxed and the "
            "call is chosen at run time",
            quoted_or(name, "what is splatted"),
            origin.owner && strcmp(origin.owner->bare_name, "SimpleVector") != 0
                ? intern_printf(", a `%s`,", origin.owner->name)
                : ""),
        edit ? edit : "pass the collection itself, or a tuple in its place");
}

static const struct cause *keywords_cause(const struct evidence *evidence, struct origin origin) {
    struct source_match made = {0};
    if (origin.name)
        made = definition_find(evidence, origin.file, "(NAME\\s*=\\s*)Dict\\((?=:)", origin.name);
    return cause_new(
        "keywords splatted from a dictionary", origin.name,
        intern_printf("the keys of %s are not part of its type, so each call builds a `NamedTuple` "
                      "and is chosen at run time",
                      quoted_or(origin.name, "the dictionary")),
        made.count == 1
            ? intern_printf("%s, which makes it a `NamedTuple`",
                            definition_edit(made, intern_printf("%s(; ", made.groups[1])))
            : intern_printf("pass a `NamedTuple` in place of %s, or name the keywords",
                            quoted_or(origin.name, "the dictionary")));
}

static const struct cause *value_cause(const struct evidence *evidence, struct origin origin) {
    return cause_new(
        "a type that depends on a value", origin.name,
        intern_printf("the type that `%s` makes depends on a value that is known only at run time, "
                      "%s",
                      origin.name, effect_of(origin)),
        strstr(origin.name, "uple")
            ? "use a generator or a view in place of the tuple, or pass a constant length as "
              "`Val(n)`"
            : intern_printf("make the `%s` once outside the loop and pass it to the function that "
                            "loops, or use the plain value",
                            origin.name));
}

static const struct cause *tuple_index_cause(const struct evidence *evidence,
                                             struct origin origin) {
    const char *it = quoted_or(origin.name, "it");
    return cause_new(
        "a field that is chosen at run time", origin.name ? origin.name : origin.owner->name,
        intern_printf("the fields of %s differ in type, and which one is read is known only at run "
                      "time, so it is boxed",
                      origin.name ? intern_printf("%s, a `%s`,", it, origin.owner->name)
                                  : intern_printf("a `%s`", origin.owner->name)),
        strstr(origin.owner->bare_name, "Tuple")
            ? intern_printf("go through %s with `map`, `foreach` or `sum`, which are unrolled for "
                            "a tuple; or give its elements one type",
                            it)
            : "name each field in the code, or assert the type of the one that is read");
}

const struct cause *lost_type_cause(const struct evidence *evidence, struct origin origin) {
    static const struct cause *(*const words[])(const struct evidence *, struct origin) = {
        [ORIGIN_GLOBAL] = global_cause,          [ORIGIN_FIELD] = field_cause,
        [ORIGIN_CONTAINER] = container_cause,    [ORIGIN_CAPTURE] = capture_cause,
        [ORIGIN_ARGUMENT] = argument_cause,      [ORIGIN_RETURN] = return_cause,
        [ORIGIN_VARIABLE] = variable_cause,      [ORIGIN_SPLAT] = splat_cause,
        [ORIGIN_KEYWORDS] = keywords_cause,      [ORIGIN_VALUE] = value_cause,
        [ORIGIN_TUPLE_INDEX] = tuple_index_cause};
    const struct cause *cause = origin.kind ? words[origin.kind](evidence, origin) : NULL;
    if (!cause)
        return NULL;
    /* A captured variable needs no place to be proved, so the stack says whose it is. */
    const struct frame *maker = activation_before(evidence, evidence->depth).innermost;
    bool is_own = origin.file ||
                  (origin.kind == ORIGIN_CAPTURE && maker && !julia_file_is_builtin(maker->file));
    if (!is_own)
        return cause_new(cause->name, cause->subject,
                         intern_printf("in Julia's own code, %s", cause->reason), NULL,
                         origin.is_likely);
    const char *remedy =
        origin.returner
            ? intern_printf("%s; or, if that result is not used, let `%s` return `nothing`",
                            cause->remedy, origin.returner)
            : cause->remedy;
    return cause_new(cause->name, cause->subject, cause->reason, remedy, origin.is_likely);
}
