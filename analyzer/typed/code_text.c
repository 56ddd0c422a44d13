#include "typed/code_text.h"

#include <inttypes.h>
#include <string.h>

#include "base/intern.h"
#include "base/patterns.h"
#include "typed/names.h"
#include "typed/spelling.h"

/* Optimized code nests an expression only in an assignment or as a static parameter. */
enum { DEEPEST = 2 };

struct writer {
    const struct code_context *context;
    GString *text;
    int depth;
};

static void add_code(struct writer writer, const struct term *code);

static void add(struct writer writer, const char *text) {
    spelling_append(writer.text, true, text);
}

static void add_list(struct writer writer, const struct term *code, size_t first) {
    for (size_t i = first; i < code->count; i++) {
        add(writer, i > first ? ", " : "");
        add_code(writer, code->parts[i]);
    }
}

static void add_enclosed(struct writer writer, const char *opening, const struct term *code,
                         size_t first) {
    add(writer, opening);
    add_list(writer, code, first);
    add(writer, ")");
}

static void add_block(struct writer writer, uint64_t statement) {
    const struct code_context *context = writer.context;
    bool is_known = statement >= 1 && statement <= context->statement_count;
    g_string_append_printf(writer.text, "#%u",
                           is_known ? context->statements[statement - 1].block : 0);
}

/* A name that several slots share, or an empty one, gets the slot's number. */
static void add_slot(struct writer writer, uint64_t number) {
    enum { MOST_COMPARED = 1024 };
    const struct term *names = writer.context->slot_names, *name = term_part(names, number - 1);
    bool is_unused = strcmp(name->text, "#unused#") == 0, is_shared = !*name->text;
    for (size_t i = 0; i < MIN(names->count, MOST_COMPARED); i++)
        is_shared |= names->parts[i] == name && i != number - 1;
    add(writer, is_unused ? "_" : name->text);
    if (is_shared && !is_unused)
        g_string_append_printf(writer.text, "%s_%" PRIu64, name->kind ? "@" : "", number);
}

static void add_call(struct writer writer, const struct term *call) {
    const struct term *callee = term_part(call, 0);
    const char *name = callee->kind == TERM_GLOBAL ? callee->text : "";
    bool is_chain =
        call->count > 3 && g_strv_contains((const char *[]){"+", "++", "*", NULL}, name);
    if (call->count == 2 && julia_is_prefix(name)) {
        add(writer, name);
        add_code(writer, call->parts[1]);
    } else if (julia_is_infix(name) && (call->count == 3 || is_chain)) {
        const char *between = strcmp(name, ":") == 0 ? name : intern_printf(" %s ", name);
        for (size_t i = 1; i < call->count; i++) {
            add(writer, i == 1 ? "(" : between);
            add_code(writer, call->parts[i]);
        }
        add(writer, ")");
    } else if (julia_is_infix(name)) {
        add_enclosed(writer, intern_printf("(%s)(", name), call, 1);
    } else {
        add(writer, *name ? "" : "(");
        add_code(writer, callee);
        add_enclosed(writer, *name ? "(" : ")(", call, 1);
    }
}

static void add_invoke(struct writer writer, const struct term *invoke) {
    const struct typed_type *signature = &term_part(term_part(invoke, 0), 0)->type;
    add(writer, "invoke ");
    add_code(writer, term_part(invoke, 1));
    add(writer, "(");
    for (size_t i = 2; i < invoke->count; i++) {
        add(writer, i > 2 ? ", " : "");
        add_code(writer, invoke->parts[i]);
        if (i - 1 < signature->parameter_count) {
            add(writer, "::");
            add(writer, signature->parameters[i - 1]->name);
        }
    }
    add(writer, ")");
}

/* An expression with no syntax of its own is printed as the call that would make it. */
static void add_raw_expression(struct writer writer, const struct term *code) {
    add(writer, "$(Expr(");
    add(writer, julia_spell_symbol(code->text));
    for (size_t i = 0; i < code->count; i++) {
        const struct term *part = code->parts[i];
        bool is_quoted = part->kind == TERM_RESULT || part->kind == TERM_GLOBAL ||
                         part->kind == TERM_QUOTE || part->kind == TERM_EXPRESSION;
        add(writer, is_quoted ? ", :(" : ", ");
        if (part->kind == TERM_SLOT)
            g_string_append_printf(writer.text, "Core.Argument(%" PRIu64 ")", part->number);
        else if (code_has_head(code, "enter"))
            add_block(writer, part->number);
        else
            add_code(writer, part);
        add(writer, is_quoted ? ")" : "");
    }
    add(writer, "))");
}

static void add_expression(struct writer writer, const struct term *code) {
    if (code_has_head(code, "call")) {
        add_call(writer, code);
    } else if (code_has_head(code, "invoke")) {
        add_invoke(writer, code);
    } else if (code_has_head(code, "new") || code_has_head(code, "splatnew")) {
        add_enclosed(writer, intern_printf("%%%s(", code->text), code, 0);
    } else if (code_has_head(code, "=")) {
        add(writer, "(");
        add_code(writer, term_part(code, 0));
        add_enclosed(writer, " = ", code, 1);
    } else {
        add_raw_expression(writer, code);
    }
}

static void add_phi(struct writer writer, const struct term *phi) {
    add(writer, "φ (");
    for (size_t i = 0; i < phi->count && writer.text->len < LONGEST_SPELLING; i++) {
        add(writer, i ? ", " : "");
        add_block(writer, phi->parts[i]->number);
        add(writer, " => ");
        add_code(writer, term_part(phi->parts[i], 0));
    }
    add(writer, ")");
}

static void add_jump(struct writer writer, const struct term *code, const char *verb,
                     const char *before_operand) {
    add(writer, verb);
    add_block(writer, code->number);
    if (term_part(code, 0)->kind) {
        add(writer, before_operand);
        add_code(writer, code->parts[0]);
    }
}

static void add_code(struct writer writer, const struct term *code) {
    const struct term *first = term_part(code, 0);
    if (writer.depth++ > DEEPEST || writer.text->len > LONGEST_SPELLING)
        return add(writer, "…");
    switch (code->kind) {
    case 0:
        return add(writer, "#undef");
    case TERM_RESULT:
        return g_string_append_printf(writer.text, "%%%" PRIu64, code->number);
    case TERM_SLOT:
        return add_slot(writer, code->number);
    case TERM_GLOBAL:
        return add(writer, julia_spell_global(first->spelt, code->text));
    case TERM_QUOTE:
        return add(writer, first->kind == TERM_SYMBOL && first->spelt[0] == ':'
                               ? first->spelt
                               : intern_printf("$(QuoteNode(%s))", first->spelt));
    case TERM_EXPRESSION:
        return add_expression(writer, code);
    case TERM_PHI:
        return add_phi(writer, code);
    case TERM_CATCH_PHI:
        return add_enclosed(writer, "φᶜ (", code, 0);
    case TERM_UPSILON:
        return add_enclosed(writer, "ϒ (", code, 0);
    case TERM_PI:
        return add_enclosed(writer, "π (", code, 0);
    case TERM_GOTO:
        return add_jump(writer, code, "goto ", " if not ");
    case TERM_ENTER:
        return add_jump(writer, code, "enter ", " with scope ");
    case TERM_RETURN:
        add(writer, first->kind ? "return " : "unreachable");
        return first->kind ? add_code(writer, first) : (void)0;
    default:
        return add(writer, code->spelt);
    }
}

const char *code_text(const struct code_context *context, const struct term *code) {
    g_autoptr(GString) text = g_string_new("");
    add_code((struct writer){context, text}, code);
    return spelling_finish(text);
}

bool code_shows_type(const struct term *code) {
    if (code->kind == TERM_EXPRESSION)
        return !patterns_match("gc_preserve_begin|gc_preserve_end|meta|enter|leave", code->text);
    return code->kind != TERM_PI && code->kind != TERM_GOTO && code->kind != TERM_RETURN &&
           code->kind != TERM_QUOTE && code->kind != TERM_ENTER;
}
