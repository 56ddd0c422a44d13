/* Parses a function's body into instructions. */
#include "base/intern.h"
#include "ir/scan.h"
#include "ir/throws.h"
#include "ir/wrapped.h"
#include "runtimes/julia_calls.h"

/* The opcodes, each between spaces. The last few words begin the later lines of one instruction. */
static const char opcodes[] =
    " load store getelementptr br icmp phi bitcast add ret select zext and extractvalue "
    "insertvalue "
    "sub mul shl lshr ashr or xor trunc sext ptrtoint inttoptr unreachable landingpad resume "
    "switch "
    "fadd fsub fmul fdiv frem fneg fcmp udiv sdiv urem srem fptrunc fpext fptoui fptosi uitofp "
    "sitofp addrspacecast ptrtoaddr freeze extractelement insertelement shufflevector fence "
    "cmpxchg "
    "atomicrmw va_arg indirectbr callbr catchswitch catchret catchpad cleanupret cleanuppad "
    "uselistorder cleanup catch filter to ";

struct parser {
    struct ir_function *function;
    const char *comment;
    GHashTable *loaded;  /* a value's name to the global that it was loaded from */
    GPtrArray *loads;    /* the loads from globals that are not in that table yet */
    const char *inlined; /* the comment that names the innermost inlined function, or NULL */
    bool in_switch;
};

static bool is_opcode(const char *at) {
    size_t length = strspn(at, G_CSET_a_2_z "_");
    if (length == 0)
        return false;
    for (const char *each = opcodes; (each = strchr(each + 1, *at));)
        if (each[-1] == ' ' && strncmp(each, at, length) == 0 && each[length] == ' ')
            return true;
    return false;
}

/* JITs call a foreign function through a global that holds its address. */
static const char *global_behind(struct parser *parser, const char *value) {
    for (guint i = 0; i < parser->loads->len; i++) {
        const char *load = parser->loads->pdata[i];
        g_hash_table_insert(parser->loaded, (gpointer)scan_interned_name(load + 1),
                            (gpointer)scan_interned_name(strchr(load, '@') + 1));
    }
    g_ptr_array_set_size(parser->loads, 0);
    return g_hash_table_lookup(parser->loaded, scan_interned_name(value));
}

/* Reads a callee that is a constant: a cast of a function, or of an address. */
static void read_constant_callee(struct ir_instruction *call, struct slice constant) {
    const char *name = scan_after(constant, "@");
    call->callee = name ? scan_interned_name(name) : NULL;
    call->address = name ? 0 : scan_number(scan_after(constant, "(i64 "));
    call->indirect = !name;
}

static bool follows_constant(const char *line, const char *at) {
    const char *word = at;
    while (word > line && word[-1] != ' ')
        word--;
    return at[-1] == ')' || STARTS(word, "null(") || STARTS(word, "undef(") ||
           STARTS(word, "poison(");
}

/* The callee is what stands just before a '(' outside all brackets. */
static bool read_callee(struct parser *parser, struct ir_instruction *call, const char *at) {
    const char *end = call->text.at + call->text.length, *group = at;
    for (int depth = 0; at < end;) {
        if (*at == '"') {
            at = scan_name(at);
        } else if (depth == 0 && (*at == '@' || *at == '%') && *scan_name(at + 1) == '(') {
            call->indirect = *at == '%';
            call->callee =
                call->indirect ? global_behind(parser, at + 1) : scan_interned_name(at + 1);
            return true;
        } else if (depth == 0 && STARTS(at, " asm ")) {
            call->kind = IR_OTHER;
            return true;
        } else if (depth == 0 && *at == '(' && follows_constant(call->text.at, at)) {
            read_constant_callee(call, (struct slice){group, (size_t)(at - group)});
            return true;
        } else {
            group = depth == 0 && *at == '(' ? at : group;
            depth += (*at == '(') - (*at == ')');
            at++;
        }
    }
    return false;
}

static const char *after_call_keyword(const char *at) {
    if (STARTS(at, "tail ") || STARTS(at, "musttail ") || STARTS(at, "notail "))
        at = strchr(at, ' ') + 1;
    return STARTS(at, "call ")     ? at + strlen("call")
           : STARTS(at, "invoke ") ? at + strlen("invoke")
                                   : NULL;
}

/* Extends an invoke over the next line, which holds its destinations. */
static void take_destinations(struct ir_instruction *instruction) {
    const char *end = instruction->text.at + instruction->text.length;
    if (*end && STARTS(scan_spaces(end + 1), "to label "))
        instruction->text.length = (size_t)(scan_line_end(end + 1) - instruction->text.at);
}

/* Julia 1.10's @code_llvm calls the runtime by bare addresses, but its comments say from where. */
static void name_callee_by_comment(struct ir_instruction *call, const char *comment) {
    g_autofree char *text = g_strndup(comment, scan_line(comment).length);
    call->callee = intern(julia_callee_within(g_strchomp(text)));
    call->indirect = !call->callee;
}

/* Returns the problem, or NULL. */
static const char *read_instruction(struct parser *parser, struct ir_instruction *instruction) {
    const char *first = instruction->text.at, *at = first, *call;
    if (*scan_name(at) == ':') {
        instruction->kind = IR_LABEL;
        return NULL;
    }
    if (*at == '%') {
        at = scan_spaces(scan_name(at + 1));
        if (*at != '=')
            return "a value's name must be followed by '='.";
        at = scan_spaces(at + 1);
    }
    if (parser->in_switch || STARTS(at, "switch ")) {
        parser->in_switch = !scan_after(instruction->text, "]");
    } else if ((call = after_call_keyword(at))) {
        instruction->kind = IR_CALL;
        take_destinations(instruction);
        if (!read_callee(parser, instruction, call))
            return "this call has no callee. Check that its line is whole.";
        if (instruction->address && parser->inlined)
            name_callee_by_comment(instruction, parser->inlined);
    } else if (STARTS(at, "alloca ")) {
        instruction->kind = IR_ALLOCA;
    } else if (*first == '%' && STARTS(at, "load ") &&
               memchr(first, '@', instruction->text.length)) {
        g_ptr_array_add(parser->loads, (gpointer)first);
    } else if (!is_opcode(at)) {
        return "this is not an LLVM instruction. Check that the function was copied whole.";
    }
    if (instruction->kind != IR_OTHER)
        instruction->location = scan_metadata(scan_after(instruction->text, "!dbg !"));
    return NULL;
}

static bool is_debug_record(const char *at) {
    const char *call = *at == 'c' || *at == 't' ? after_call_keyword(at) : NULL;
    return *at == '#' || (call && STARTS(call, " void @llvm.dbg."));
}

bool ir_parse(struct ir_function *function, GError **error) {
    if (function->instructions)
        return true;
    g_autoptr(GArray) instructions = g_array_new(false, false, sizeof(struct ir_instruction));
    g_autoptr(GHashTable) loaded = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) loads = g_ptr_array_new();
    struct parser parser = {function, function->comment, loaded, loads};
    wrapped_join_body(function->module, function->body);
    const char *end = function->body.at + function->body.length;
    for (const char *at = function->body.at; at < end;) {
        at = scan_spaces(at + 1);
        struct ir_instruction instruction = {scan_line(at), .location = NO_METADATA};
        bool is_code = instruction.text.length && *at != ';' && *at != '{' && !is_debug_record(at);
        if (scan_is_place_comment(at))
            parser.comment = at;
        if (*at == ';')
            parser.inlined = scan_after(instruction.text, " within ") ? at : NULL;
        instruction.comment = parser.comment;
        const char *problem = is_code ? read_instruction(&parser, &instruction) : NULL;
        if (problem)
            return ir_fail_at(function->module, at, problem, error);
        if (is_code)
            g_array_append_val(instructions, instruction);
        at += instruction.text.length;
    }
    throws_mark(instructions);
    function->instructions = g_steal_pointer(&instructions);
    return true;
}
