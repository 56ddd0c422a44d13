#include "cli/ir_typed.h"

#include "frames/names.h"
#include "typed/pasted.h"
#include "typed/records.h"
#include "views/typed.h"

static bool check_for_typed_code(const struct typed_mapping *mapping, const char *wanted,
                                 GError **error) {
    const struct frame *code = NULL;
    for (guint i = 0; i < mapping->functions->len; i++) {
        const struct typed_mapped *function = mapping->functions->pdata[i];
        if (function->typed)
            return true;
        code = code ? code : function->code;
    }
    return (!wanted && typed_code_count(mapping->profile->typed_code)) ||
           FAIL(error, "there is no typed code for %s. %s", wanted ? wanted : "this trace",
                typed_advice(mapping->profile, code));
}

bool ir_show_typed(const struct profile *profile, const struct query *query, const char *wanted,
                   bool full, GError **error) {
    g_autoptr(GPtrArray) parts = profile_split(profile, query->show.keys, profile->metric);
    g_autofree struct typed_mapping *mappings = g_new(struct typed_mapping, parts->len);
    g_autofree struct typed_view *views = g_new(struct typed_view, parts->len);
    guint mapped = 0;
    bool fine = true;
    for (; fine && mapped < parts->len; mapped++) {
        views[mapped] = (struct typed_view){&mappings[mapped], query, full};
        fine = typed_mapping_init(&mappings[mapped], parts->pdata[mapped], wanted, error) &&
               (mapped || check_for_typed_code(mappings, wanted, error));
    }
    if (fine)
        (query->show.json ? view_typed_json : view_typed_text)(profile, views, parts->len);
    while (mapped)
        typed_mapping_deinit(&mappings[--mapped]);
    return fine;
}

bool ir_show_pasted_typed(const struct ir *ir, const struct query *query, const char *wanted,
                          bool full, GError **error) {
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    for (guint i = 0; i < ir->modules->len; i++) {
        const struct ir_module *module = ir->modules->pdata[i];
        if (!module->is_typed_code)
            return FAIL(error,
                        "%s is LLVM IR, and not the output of @code_typed. Read it by itself, "
                        "without --typed.",
                        module->name);
        if (!typed_read_pasted(module->name, module->text, functions, owned, error))
            return false;
    }
    /* The text does not always name its function, and one with no name may be the wanted one. */
    for (guint i = functions->len; wanted && i-- > 0;) {
        const char *name = ((const struct typed_function *)functions->pdata[i])->name;
        if (name && !name_matches(name, wanted))
            g_ptr_array_remove_index(functions, i);
    }
    if (!functions->len)
        return FAIL(error, "the text has no typed code%s%s. Paste all that @code_typed printed.",
                    wanted ? " of " : "", wanted ? wanted : "");
    struct typed_mapping mapping;
    typed_mapping_init_unmeasured(&mapping, functions);
    (query->show.json ? view_typed_json
                      : view_typed_text)(NULL, &(struct typed_view){&mapping, query, full}, 1);
    typed_mapping_deinit(&mapping);
    return true;
}
