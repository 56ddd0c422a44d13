/* Any bytes as a trace, through to the report. Run it with -close_fd_mask=1.
 *
 * Checksums would keep a fuzzer out of the parsers, so those that it has spoilt are put right. */
#include <sys/mman.h>
#include <unistd.h>

#include "profile/load.h"
#include "views/views.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void mend_checksums(uint8_t *bytes, size_t size) {
    struct trace_header *header = (struct trace_header *)bytes;
    if (size < sizeof *header)
        return;
    header->checksum = trace_header_checksum(header);
    for (size_t at = sizeof *header; at + sizeof(struct trace_chunk) <= size;) {
        struct trace_chunk *chunk = (struct trace_chunk *)(bytes + at);
        if (chunk->stored_size <= size - at - sizeof *chunk)
            chunk->payload_checksum = trace_checksum(chunk + 1, chunk->stored_size);
        chunk->checksum = trace_chunk_checksum(chunk);
        at += trace_chunk_span(chunk);
    }
}

static void ignore_progress(const char *activity, double fraction) {}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    g_autofree uint8_t *mended = g_memdup2(bytes, size);
    mend_checksums(mended, size);
    int fd = memfd_create("trace", 0);
    if (write(fd, mended, size) != (ssize_t)size)
        abort();
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    struct query query = {
        .heaps = (char *[]){"all", NULL}, .keys = BY_STACK | BY_TYPE, .limit = LIMIT_UNSET};
    struct profile *profile = profile_load((char *[]){path, NULL}, &query, ignore_progress, NULL);
    if (profile) {
        view_report_text(profile, &query);
        view_report_json(profile, &query);
        view_tree(profile, &query, size % 2);
        profile_free(profile);
    }
    close(fd);
    return 0;
}
