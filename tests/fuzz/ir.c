/* Any bytes as IR, through to both of its views. Run it with -close_fd_mask=1. */
#include "views/ir.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    struct ir *ir = ir_new();
    char *text = g_string_free(g_string_new_len((const char *)bytes, (gssize)size), false);
    g_autoptr(GError) error = NULL;
    if (ir_add_text(ir, "input", text, size, &error)) {
        struct mapping mapping;
        if (mapping_init(&mapping, ir, NULL, NULL, &error))
            (size % 2 ? view_ir_json : view_ir_text)(
                NULL, &(struct ir_view){&mapping, NULL, &(struct query){0}, size % 4 < 2}, 1);
        mapping_deinit(&mapping);
    }
    ir_free(ir);
    return 0;
}
