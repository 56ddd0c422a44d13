/* Any bytes as a trace. Run it with -close_fd_mask=1. */
#include "views.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    g_autofree uint8_t *mended = g_memdup2(bytes, size);
    mend_checksums(mended, size);
    view_file(mended, size, size);
    return 0;
}
