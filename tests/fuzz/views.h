/* Takes a file's bytes through to the views.
 *
 * Checksums would keep a fuzzer out of the parsers, so those that it has spoilt are put right. */
#include <sys/mman.h>
#include <unistd.h>

#include "exports/exports.h"
#include "loading/ir_input.h"
#include "loading/load.h"
#include "page/page.h"
#include "views/holders.h"
#include "views/resident.h"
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

static void show(struct profile *profile, struct query *query, const struct holders *holders) {
    view_report_text(profile, query);
    view_report_json(profile, query);
    view_tree(profile, query, query->show.json);
    view_source(profile, query, "main", NULL);
    view_hidden(profile, query, "main", NULL);
    view_holders(holders, profile, query);
    struct ir *ir = ir_new();
    if (query->show.keys & BY_JOB && ir_input_add_profile(ir, profile, true, NULL))
        view_compile_time(profile, query, ir);
    if (query->show.keys & BY_JOB)
        page_write(profile, query, ir, holders, NULL);
    else
        export_pprof(profile, query);
    ir_free(ir);
}

/* `variant` chooses among queries. */
static void view_file(const uint8_t *bytes, size_t size, size_t variant) {
    int fd = memfd_create("trace", 0);
    if (write(fd, bytes, size) != (ssize_t)size)
        abort();
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    struct query query = {
        /* A checkpoint answers only for the heaps that are shown by default. */
        .filter.heaps = variant & 8 ? NULL : (char *[]){"all", NULL},
        .show = {.keys = variant & 2 ? BY_STACK | BY_TYPE : BY_LINE | BY_REGION | BY_JOB,
                 .limit = LIMIT_UNSET,
                 .json = variant & 1}};
    struct accounts accounts;
    accounts_init(&accounts);
    struct load_options needs = {.keeps_both = true, .keeps_cells = true};
    struct holders holders;
    holders_init(&holders, &needs);
    if (variant & 4) {
        needs.inspect = accounts_inspect;
        needs.inspect_context = &accounts;
        needs.inspects_only_snapshots = false;
    }
    struct profile *profile =
        profile_load((char *[]){path, NULL}, &query, needs, ignore_progress, NULL);
    if (profile && variant & 4) {
        accounts_finish(&accounts, profile);
        (query.show.json ? view_resident_json : view_resident_text)(profile, &query, &accounts);
    }
    if (profile) {
        show(profile, &query, &holders);
        profile_free(profile);
    }
    holders_deinit(&holders);
    accounts_deinit(&accounts);
    close(fd);
}
