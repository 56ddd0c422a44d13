/* Records TVM's heap: kernels' workspaces, and tensors. TVM takes workspaces from a pool. The
 * pool's own blocks are allocated inside the hooked calls, and so are not counted. */
#include <stdlib.h>

#include "elf/patch.h"
#include "record/heap.h"
#include "record/workers.h"
#include "sources/libc/blocks.h"
#include "sources/source.h"
#include "sources/tvm/tvm.h"
#include "store/catalog.h"

/* The alignment is fixed when TVM is built, and a kernel cannot ask for another. */
enum { DEVICE_CPU = 1, WORKSPACE_ALIGNMENT = 64 };

enum { TYPE_WORKSPACE, TYPE_TENSOR };
static struct heap heap = {"tvm", HEAP_FREES_KNOWN, {"workspace", "tensor"}};

typedef int task(int number, void *environment, void *data);

static struct {
    void *(*allocate)(int device, int device_number, uint64_t size, int type_code, int type_bits);
    int (*release)(int device, int device_number, void *block);
    int (*launch)(task *body, void *data, int count);
    __typeof__(posix_memalign) *posix_memalign;
    __typeof__(free) *free;
} real;

static bool knows_sizes;

static void *allocate_workspace(int device, int device_number, uint64_t size, int type_code,
                                int type_bits) {
    if (device != DEVICE_CPU)
        return real.allocate(device, device_number, size, type_code, type_bits);
    struct call call = call_begin(CALLER_FRAME);
    void *block = real.allocate(device, device_number, size, type_code, type_bits);
    if (call_end(call) && block && heap_ready(&heap))
        heap_allocate_rarely(block, size,
                             (struct attributes){.heap = heap.id,
                                                 .type = heap.types[TYPE_WORKSPACE],
                                                 .alignment = WORKSPACE_ALIGNMENT},
                             CALLER_FRAME);
    return block;
}

static void log_release(const void *block, struct frame caller) {
    if (block && heap_ready(&heap))
        heap_free(block, (struct attributes){.heap = heap.id}, caller);
}

static int release_workspace(int device, int device_number, void *block) {
    if (device != DEVICE_CPU)
        return real.release(device, device_number, block);
    log_release(block, CALLER_FRAME);
    struct call call = call_begin(CALLER_FRAME);
    int status = real.release(device, device_number, block);
    call_end(call);
    return status;
}

/* Tensors are the only thing that TVM's runtime asks aligned memory for. */
static int allocate_tensor(void **block, size_t alignment, size_t size) {
    struct call call = call_begin(CALLER_FRAME);
    int error = real.posix_memalign(block, alignment, size);
    if (call_end(call) && !error && heap_ready(&heap))
        heap_allocate_rarely(
            *block, size,
            (struct attributes){.heap = heap.id,
                                .type = heap.types[TYPE_TENSOR],
                                .alignment = alignment,
                                .padding = knows_sizes ? blocks_padding(*block, size) : 0},
            CALLER_FRAME);
    return error;
}

/* A block that is no tensor is unknown in this heap, so the analyzer ignores this free, and takes
 * that of the malloc heap. */
static void release_tensor(void *block) {
    log_release(block, CALLER_FRAME);
    real.free(block);
}

struct loop {
    task *body;
    void *data;
    struct launch launch;
};

static int run_share(int number, void *environment, void *data) {
    const struct loop *loop = data;
    struct launch outer = workers_begin(&loop->launch);
    int result = loop->body(number, environment, loop->data);
    workers_end(outer);
    return result;
}

static int launch_loop(task *body, void *data, int count) {
    return real.launch(run_share, &(struct loop){body, data, workers_launch(CALLER_FRAME)}, count);
}

/* The functions themselves are patched, since their addresses may have been handed out already. */
void tvm_attach_runtime(const struct link_map *module) {
    if (!dynamic_find_in(module, "TVMBackendAllocWorkspace").address)
        return;
    if (!patch_named(module, "TVMBackendFreeWorkspace", release_workspace,
                     (void **)&real.release) ||
        !patch_named(module, "TVMBackendAllocWorkspace", allocate_workspace,
                     (void **)&real.allocate) ||
        !patch_import(module, "free", release_tensor, (void **)&real.free) ||
        !patch_import(module, "posix_memalign", allocate_tensor, (void **)&real.posix_memalign))
        catalog_note("The allocators of %s could not all be hooked, so TVM's tensors and the pool "
                     "of its workspaces may count as malloc.",
                     module->l_name);
    knows_sizes = blocks_are_from(real.posix_memalign, "posix_memalign");
    if (!patch_named(module, "TVMBackendParallelLaunch", launch_loop, (void **)&real.launch))
        catalog_note("TVM's parallel loops could not be hooked, so their workers' stacks have no "
                     "Python line.");
}

static void attach(const struct link_map *module) {
    tvm_attach_runtime(module);
    tvm_attach_registry(module);
}

const struct source tvm_source = {.on_module = attach};
