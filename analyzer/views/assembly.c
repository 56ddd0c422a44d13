#include "views/assembly.h"

#include "base/intern.h"
#include "base/patterns.h"
#include "frames/names.h"
#include "runtimes/runtimes.h"
#include "views/text.h"

/* Returns the symbol without its version. In a Julia image, a call of the runtime goes through a
 * variable that is named after its function, and this returns that function's symbol. */
static const char *callee_symbol(const struct reference *reference) {
    if (!reference->symbol)
        return NULL;
    g_autofree char *bare = g_strndup(reference->symbol, strcspn(reference->symbol, "@"));
    if (reference->route != ROUTE_POINTER)
        return intern(bare);
    if (!patterns_match("jlplt_*_*_got*", bare))
        return NULL;
    *g_strrstr(bare, "_got") = '\0';
    char *number = strrchr(bare, '_');
    *(number >= bare + strlen("jlplt_") ? number : number + strlen(number)) = '\0';
    return intern(bare + strlen("jlplt_"));
}

static const char *name_of(const struct assembly_line *line, const struct module_code *code) {
    const struct reference *reference = line->reference;
    const char *symbol = callee_symbol(reference);
    if (symbol)
        return name_shorten(runtimes_callee_name(symbol));
    if (reference->symbol)
        return intern_printf("[%s]", name_shorten(runtimes_demangle(reference->symbol)));
    if (!reference->address || !line->is_call)
        return NULL;
    g_autofree char *name =
        text_function(&(struct frame){.module = code->name, .offset = reference->address});
    return intern(name);
}

static const char *list_targets(const GPtrArray *targets) {
    enum { MOST = 3 };
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < targets->len; i++) {
        const struct frame *target = targets->pdata[i];
        g_autofree char *name = target->traits & FRAME_WRAPPER
                                    ? g_strdup(name_shorten(call_target_name(target)))
                                    : text_function(target);
        if (!g_ptr_array_find(names, intern(name), NULL))
            g_ptr_array_add(names, (gpointer)intern(name));
    }
    g_autoptr(GString) list = g_string_new("");
    for (guint i = 0; i < MIN(names->len, MOST); i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "", (const char *)names->pdata[i]);
    if (names->len > MOST)
        g_string_append_printf(list, " and %u more", names->len - MOST);
    return intern(list->str);
}

static void judge_measured(struct assembly_line *line, const char *symbol) {
    const struct call_rule *rule = runtimes_call(symbol);
    const struct tally_at *tally = line->tally;
    bool is_direct = !tally->leaders_call.target;
    bool is_allocator = rule->kind == CALL_ALLOCATES || (is_direct && !symbol);
    line->class = is_allocator ? CLASS_HEAP : CLASS_HIDDEN;
    if (is_allocator)
        line->explanation = rule->meaning ? rule->meaning : "reaches an allocator";
    else if (rule->kind == CALL_DISPATCHES && !is_direct)
        line->explanation = intern_printf("a dynamic call of %s", list_targets(tally->targets));
    else if (rule->meaning)
        line->explanation = rule->meaning;
    else if (symbol)
        line->explanation = intern_printf("a call of %s", line->name);
    else
        line->explanation = intern_printf("a call that went to %s", list_targets(tally->targets));
}

static void judge_call(struct assembly_line *line) {
    const char *symbol = callee_symbol(line->reference);
    const struct call_rule *rule = runtimes_call(symbol);
    if (line->tally->leader)
        return judge_measured(line, symbol);
    if (rule->kind == CALL_HARMLESS || (rule->kind == CALL_THROWS && !rule->meaning))
        return;
    line->only_throwing = rule->kind == CALL_THROWS;
    line->class = rule->kind == CALL_ALLOCATES ? CLASS_HEAP
                  : rule->meaning              ? CLASS_MAY_ALLOCATE
                                               : CLASS_UNKNOWN;
    line->explanation = rule->meaning;
    if (line->is_tail_call)
        line->explanation =
            "a tail call, so what it allocates is counted at this function's caller";
    else if (!symbol && line->tally->targets)
        line->explanation =
            intern_printf("a call that went to %s", list_targets(line->tally->targets));
}

static bool leaves(const struct routine *routine, const struct assembly_line *line) {
    const struct instruction *jump = line->instruction;
    if (jump->flow != FLOW_JUMP && jump->flow != FLOW_BRANCH)
        return false;
    if (line->reference->address)
        return routine_find(routine, line->reference->address) < 0 &&
               !binary_has_frame_at(routine->code->binary, jump->address);
    return line->reference->symbol;
}

GArray *assembly_lines(const struct listing *listing, const struct listed_function *function) {
    const struct routine *routine = &function->routine;
    const struct span *main_part = &g_array_index(routine->parts, struct span, 0);
    GArray *lines = g_array_new(false, false, sizeof(struct assembly_line));
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct frame));
    for (guint i = 0; i < routine->instructions->len; i++) {
        const struct instruction *instruction =
            &g_array_index(routine->instructions, struct instruction, i);
        module_code_frames(routine->code, instruction->address, frames);
        const struct frame *all = (const void *)frames->data,
                           *wanted = listing_wanted_frame(listing, all, frames->len);
        struct assembly_line line = {instruction,
                                     &routine->references[i],
                                     &function->tallies[i],
                                     .is_cold = instruction->address < main_part->start ||
                                                instruction->address >= main_part->end,
                                     .is_wanted = !function->inlined || wanted ||
                                                  function->tallies[i].is_wanted,
                                     .place = wanted ? *wanted : *all,
                                     .innermost = all[frames->len - 1]};
        line.is_tail_call = leaves(routine, &line);
        line.is_call = instruction->flow == FLOW_CALL || line.is_tail_call;
        if (line.is_call || instruction->flow == FLOW_NEXT)
            line.name = name_of(&line, routine->code);
        if (line.is_call || line.tally->leader) {
            judge_call(&line);
        } else if (instruction->stack_bytes) {
            line.class = CLASS_STACK;
            line.explanation = intern_printf("%s on the stack, no allocation",
                                             format_bytes(instruction->stack_bytes).text);
        }
        g_array_append_val(lines, line);
    }
    return lines;
}

char *assembly_warning(const struct listed_function *function, const GArray *lines,
                       const struct query *query) {
    if (function->entry.traits & FRAME_REPLACED && !query->show.all_frames)
        return g_strdup("The script's frames take the place of this function's, so its figures are "
                        "left out. Add --all-frames.");
    if (function->entry.traits & FRAME_ALLOCATOR)
        return g_strdup("This function is an allocator, so what it allocates itself is counted at "
                        "the calls of it.");
    for (guint i = 0; i < lines->len; i++) {
        const struct instruction *instruction =
            g_array_index(lines, struct assembly_line, i).instruction;
        if (instruction->is_lost)
            return g_strdup_printf("The bytes at %" G_GINT64_MODIFIER "x are no instruction that "
                                   "Capstone knows, so the next few may be wrong. Compare with "
                                   "objdump -d.",
                                   instruction->address);
    }
    return NULL;
}
