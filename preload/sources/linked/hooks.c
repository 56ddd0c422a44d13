#include "sources/linked/hooks.h"

#include "arch/thunks.h"
#include "elf/patch.h"
#include "sources/libc/blocks.h"
#include "store/catalog.h"

/* Copies of one allocator share a heap, since their blocks have different addresses. */
static struct heap *const heaps[FAMILIES] = {
    [FAMILY_JEMALLOC] = &(struct heap){"jemalloc", HEAP_FREES_KNOWN | HEAP_CARVED},
    [FAMILY_MIMALLOC] = &(struct heap){"mimalloc", HEAP_FREES_KNOWN | HEAP_CARVED},
    [FAMILY_TCMALLOC] = &(struct heap){"tcmalloc", HEAP_FREES_KNOWN | HEAP_CARVED},
    [FAMILY_MALLOC] = &(struct heap){"malloc"},
    [FAMILY_RUST] = &(struct heap){"rust", HEAP_FREES_KNOWN | HEAP_CARVED},
};

enum state {
    STATE_OFF,
    STATE_PROBING, /* Rust's allocator has so far passed every request to a hooked one */
    STATE_COUNTING,
};

/* Each hook has the thunk of the same index. */
static struct hook {
    const struct link_map *module; /* NULL if the hook is free */
    void *real;
    struct hook *leader; /* the one whose `state` holds for all hooks of this module and heap */
    struct callee callee;
    struct signature signature;
    uint8_t heap;  /* enum family */
    uint8_t state; /* enum state */
} hooks[THUNK_COUNT];
static size_t hook_count;

const char *linked_heap_name(enum family heap) { return heaps[heap]->name; }

/* One call of a hooked function. */
struct request {
    const struct hook *hook;
    struct thunk_call *registers;
    struct frame caller;
    uint32_t heap;
};

INLINE uintptr_t argument(const struct request *request, uint8_t position) {
    return position ? request->registers->arguments[position - 1] : 0;
}

INLINE void *given_block(const struct request *request) {
    return (void *)argument(request, request->hook->signature.block);
}

INLINE size_t given_size(const struct request *request) {
    struct signature signature = request->hook->signature;
    size_t size = argument(request, signature.size);
    bool overflows =
        signature.count && __builtin_mul_overflow(size, argument(request, signature.count), &size);
    return overflows ? SIZE_MAX : size;
}

INLINE struct attributes in_heap(const struct request *request) {
    return (struct attributes){.heap = request->heap};
}

static void log_allocation(const struct request *request, const void *block, size_t size) {
    enum { LOG_ALIGNMENT_MASK = 63 };
    struct signature signature = request->hook->signature;
    unsigned shift = argument(request, signature.flags) & LOG_ALIGNMENT_MASK;
    size_t alignment = shift ? (size_t)1 << shift : argument(request, signature.alignment);
    heap_allocate(block, size, (struct attributes){.heap = request->heap, .alignment = alignment},
                  request->caller);
}

/* Calls the real function. The hooks that it reaches log nothing, except below Rust's allocator.
 * The blocks that that one divides stay in their own heap, since the compiler may have inlined some
 * of its calls, which then reach the lower allocator alone. */
INLINE uintptr_t forward(const struct request *request, struct call call,
                         const struct callee *callee) {
    call_enter(request->hook->heap == FAMILY_RUST ? NULL : callee);
    uintptr_t result = thunk_forward(request->registers, request->hook->real);
    call_end(call);
    return result;
}

static uintptr_t allocate(const struct request *request, struct call call) {
    enum action action = request->hook->signature.action;
    heap_forget_last_block();
    uintptr_t result =
        forward(request, call, action == ACTION_NEW ? &request->hook->callee : &callee_allocator);
    const void *block = (void *)result;
    if (action == ACTION_ALLOCATE_INTO)
        block = (int)result == 0 ? *(void **)given_block(request) : NULL;
    /* If operator new called a helper, the helper's malloc was logged already. */
    if (block && !(action == ACTION_NEW && block == heap_last_block()))
        log_allocation(request, block,
                       action == ACTION_COPY_TEXT ? strlen(block) + 1 : given_size(request));
    return result;
}

static uintptr_t resize(const struct request *request, struct call call) {
    enum action action = request->hook->signature.action;
    const void *old = given_block(request);
    size_t size = given_size(request);
    /* A late free takes the stamp of the thread's last event, which a lower hook would change. */
    bool frees_first = old && request->hook->heap == FAMILY_RUST;
    if (frees_first)
        heap_free(old, in_heap(request), request->caller);
    else if (old)
        heap_begin_resize(request->heap, old, request->caller);
    uintptr_t result = forward(request, call, &callee_allocator);
    const void *block = (void *)result;
    if (action == ACTION_RESIZE_IN_PLACE) {
        size_t extra = argument(request, request->hook->signature.extra);
        block = result >= size ? old : NULL;
        size = result - size < extra ? result : size + extra;
    }
    if (old && block && !frees_first)
        heap_free_resized(old, in_heap(request), request->caller);
    else if (old && (action == ACTION_RESIZE_OR_FREE || (action == ACTION_RESIZE && size == 0)))
        heap_free_afterwards(old, in_heap(request), request->caller);
    if (frees_first)
        heap_expect_resized();
    if (block)
        log_allocation(request, block, size);
    return result;
}

static void release(const struct request *request, struct call call) {
    const void *block = given_block(request);
    if (unlikely(image_contains(&loader_image, request->caller.pc)))
        modules_loader_frees(block);
    if (block)
        heap_free(block, in_heap(request), request->caller);
    forward(request, call, &callee_allocator);
}

static uintptr_t destroy_heap(const struct request *request, struct call call) {
    static uint32_t generation_told;
    if (__atomic_exchange_n(&generation_told, tracer.generation, __ATOMIC_RELAXED) !=
        tracer.generation)
        catalog_gap(GAP_ALLOCATOR,
                    "The program called mi_heap_destroy, whose frees are not traced, so the blocks "
                    "of that heap count as live until their addresses are used again. Free them "
                    "with mi_free first.");
    return forward(request, call, &callee_allocator);
}

/* Rust's allocator gets a heap once it hands out a block without asking a hooked allocator. */
static uintptr_t probe(struct request *request, struct call call) {
    call_enter(&callee_probe);
    uintptr_t block = thunk_forward(request->registers, request->hook->real);
    bool is_own = self.callee == &callee_probe;
    call_end(call);
    if (is_own && block && heap_ready(heaps[FAMILY_RUST])) {
        STORE(request->hook->leader->state, STATE_COUNTING);
        request->heap = heaps[FAMILY_RUST]->id;
        log_allocation(request, (void *)block, given_size(request));
    }
    return block;
}

INLINE bool find_heap(struct request *request) {
    struct heap *heap = heaps[request->hook->heap];
    if (request->hook->heap != FAMILY_MALLOC && !heap_ready(heap))
        return false;
    request->heap = heap->id;
    return true;
}

INLINE uintptr_t serve(struct request *request) {
    enum action action = request->hook->signature.action;
    enum state state = LOAD(request->hook->leader->state);
    struct call call = state == STATE_OFF ? (struct call){0} : call_prepare(request->caller);
    if (call.counted && state == STATE_PROBING && action == ACTION_ALLOCATE)
        return probe(request, call);
    if (!call.counted || state != STATE_COUNTING || !find_heap(request))
        return thunk_forward(request->registers, request->hook->real);
    switch (action) {
    case ACTION_FREE:
        release(request, call);
        return 0;
    case ACTION_ALLOCATE:
    case ACTION_ALLOCATE_INTO:
    case ACTION_NEW:
    case ACTION_COPY_TEXT:
        return allocate(request, call);
    case ACTION_DESTROY_HEAP:
        return destroy_heap(request, call);
    default:
        return resize(request, call);
    }
}

/* Only the thunks' assembly refers to this function. */
__attribute__((used)) void thunk_handle(struct thunk_call *call) {
    struct request request = {&hooks[call->number], call, thunk_caller(call)};
    uintptr_t result = serve(&request);
    if (request.hook->signature.action != ACTION_FREE)
        call->result = result;
}

static struct hook *take_hook(const struct link_map *module) {
    size_t number = 0;
    while (number < hook_count && LOAD(hooks[number].module))
        number++;
    if (number == THUNK_COUNT)
        return NULL;
    hooks[number] = (struct hook){module};
    STORE(hook_count, hook_count + (number == hook_count));
    return &hooks[number];
}

const struct linked_function *linked_hook(const struct link_map *module,
                                          const struct linked_function *functions, size_t count) {
    struct hook *leader = NULL;
    for (const struct linked_function *each = functions; each < functions + count; each++) {
        struct hook *hook = take_hook(module);
        if (!hook)
            return each;
        hook->leader = leader = leader ? leader : hook;
        hook->callee = (struct callee){(uintptr_t)each->address, each->size + 1};
        hook->signature = each->signature;
        hook->heap = (uint8_t)each->heap;
        if (!patch_function(each->address, arch_thunk((size_t)(hook - hooks)), &hook->real))
            return each;
    }
    if (leader)
        STORE(leader->state, leader->heap == FAMILY_RUST ? STATE_PROBING : STATE_COUNTING);
    return NULL;
}

void linked_unhook(const void *module) {
    for (size_t i = 0; i < LOAD(hook_count); i++)
        if (LOAD(hooks[i].module) == module)
            STORE(hooks[i].module, NULL);
}
