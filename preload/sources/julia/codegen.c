/* Hooks the function in libjulia-codegen that turns typed code into LLVM IR, and records the typed
 * code that it is given. That function also tells the symbols that the machine code will have. */
#include "elf/patch.h"
#include "elf/symtab.h"
#include "sources/julia/code_objects.h"
#include "sources/julia/images.h"
#include "sources/julia/typed_code.h"
#include "sources/source.h"
#include "store/catalog.h"

/* jl_emit_code(ThreadSafeModule &, MethodInstance, CodeInfo, [a signature,] the return type,
 * jl_codegen_params_t &). The signature is there from Julia 1.12 on. */
#define EMIT_CODE(signature)                                                                       \
    "_Z12jl_emit_codeRN4llvm3orc16ThreadSafeModuleEP21_jl_method_instance_tP15_jl_code_info_t"     \
    "P11_jl_value_t" signature "R19jl_codegen_params_t"

/* libstdc++'s std::string. */
struct cxx_string {
    const char *text;
    size_t length;
    char short_text[16];
};

/* What jl_emit_code returns. */
struct symbols {
    struct cxx_string wrapper, function;
};

static struct symbols *(*real_emit)(struct symbols *result, void *module, uintptr_t instance,
                                    uintptr_t code, uintptr_t fifth, uintptr_t sixth,
                                    uintptr_t seventh);
static bool takes_signature;

/* NULL if the string is empty, as it is when Julia could not generate the code. */
static const char *text_of(const struct cxx_string *string) {
    uintptr_t end = (uintptr_t)string->text + string->length;
    bool is_sound = sys_readable((uintptr_t)string->text & -(uintptr_t)WORD) &&
                    sys_readable(end & -(uintptr_t)WORD) && !*(const char *)end;
    return is_sound && string->length ? string->text : NULL;
}

static struct symbols *emit(struct symbols *result, void *module, uintptr_t instance,
                            uintptr_t code, uintptr_t fifth, uintptr_t sixth, uintptr_t seventh) {
    result = real_emit(result, module, instance, code, fifth, sixth, seventh);
    struct machine_function machine = {text_of(&result->function), text_of(&result->wrapper)};
    if (machine.symbol && typed_code_is_wanted())
        typed_code_record(instance, code, takes_signature ? sixth : fifth, machine);
    return result;
}

static void attach(const struct link_map *module) {
    if (real_emit || !strstr(module->l_name, "libjulia-codegen"))
        return;
    void *found[2];
    symtab_find(module, (const char *[]){EMIT_CODE(""), EMIT_CODE("S8_")}, found, COUNT_OF(found));
    takes_signature = found[1];
    code_objects_find();
    images_follow(module);
    if (!found[takes_signature] ||
        !patch_function(found[takes_signature], emit, (void **)&real_emit))
        catalog_note("Julia's code generator could not be hooked, so the trace has no typed code. "
                     "Use a Julia that the manual lists, and that is not stripped of its symbols.");
}

const struct source julia_codegen_source = {.on_module = attach};
