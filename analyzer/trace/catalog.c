#include "trace/catalog.h"

#include "arch/machine.h"
#include "base/intern.h"
#include "trace/cursor.h"

struct parser {
    struct catalog *catalog;
    uint32_t machine;
};

/* Reads a last field that older writers leave out. Returns 0 if it is missing. */
static uint64_t read_optional(struct cursor *fields) {
    return cursor_left(fields) ? cursor_varint(fields) : 0;
}

static GBytes *read_bytes(struct cursor *fields) {
    struct cursor bytes = cursor_block(fields);
    return g_bytes_new(bytes.at, cursor_left(&bytes));
}

static const char *read_hexadecimal(struct cursor *fields) {
    g_autoptr(GString) text = g_string_new("");
    for (struct cursor bytes = cursor_block(fields); cursor_left(&bytes);)
        g_string_append_printf(text, "%02x", (unsigned)cursor_fixed(&bytes, 1));
    return intern(text->str);
}

static const char *read_command(struct cursor *fields) {
    g_autoptr(GString) text = g_string_new("");
    for (struct cursor bytes = cursor_block(fields); cursor_left(&bytes);) {
        char letter = (char)cursor_fixed(&bytes, 1);
        g_string_append_c(text, letter && letter != '\n' ? letter : ' ');
    }
    return intern(g_strchomp(text->str));
}

/* Reads an id, and returns its element in `array`. Returns NULL if the id is implausible. */
static void *read_slot(struct parser *parser, struct cursor *fields, GArray *array, uint32_t *id) {
    uint64_t wanted = cursor_varint(fields);
    uint64_t skipped = wanted > array->len ? wanted - array->len : 0;
    if (fields->failed || wanted == 0 || wanted >= TRACE_MAX_ID ||
        skipped > parser->catalog->next.spare_ids) {
        cursor_fail(fields);
        return NULL;
    }
    /* Threads may be recorded out of order, so each record allows one more id to be skipped. */
    parser->catalog->next.spare_ids = parser->catalog->next.spare_ids - skipped + 1;
    *id = (uint32_t)wanted;
    if (*id >= array->len)
        g_array_set_size(array, *id + 1);
    return array->data + (size_t)*id * g_array_get_element_size(array);
}

static void read_image(struct catalog *catalog, struct cursor *fields) {
    struct image image = {.stamp = cursor_varint(fields)};
    image.program = cursor_text(fields);
    image.command = read_command(fields);
    image.allocator = cursor_text(fields);
    image.is_forked = cursor_left(fields) && cursor_varint(fields);
    g_array_append_val(catalog->images, image);
}

static void read_thread(struct thread *thread, struct cursor *fields) {
    thread->tid = (uint32_t)cursor_varint(fields);
    thread->name = cursor_text(fields);
}

static void read_module(struct code *code, uint32_t machine, struct cursor *fields) {
    code->machine = machine;
    code->kind = CODE_MODULE;
    cursor_varint(fields); /* the stamp is not needed: each load has a code id of its own */
    code->bias = cursor_varint(fields);
    code->start = cursor_varint(fields);
    code->size = cursor_varint(fields);
    code->flags = (unsigned)cursor_varint(fields);
    code->path = cursor_text(fields);
    code->build_id = read_hexadecimal(fields);
    code->file_size = cursor_varint(fields);
    code->fingerprint = cursor_varint(fields);
}

static void read_code_bytes(struct code *code, enum code_kind kind, struct cursor *fields) {
    g_bytes_unref(code->bytes);
    code->bytes = read_bytes(fields);
    code->kind = kind;
}

static void read_object(const struct catalog *catalog, struct code *code, struct cursor *fields) {
    cursor_varint(fields);
    read_code_bytes(code, CODE_OBJECT, fields);
    code->ir_hash = read_optional(fields);
    code->extents_before = catalog->origins.extent_count;
}

static void read_symbol(struct code *code, struct cursor *fields) {
    cursor_varint(fields);
    code->start = cursor_varint(fields);
    code->size = cursor_varint(fields);
    code->name = cursor_text(fields);
    read_code_bytes(code, CODE_SYMBOL, fields);
}

static void read_script(const struct catalog *catalog, struct code *code, struct cursor *fields) {
    code->kind = CODE_SCRIPT;
    code->name = cursor_text(fields);
    code->path = cursor_text(fields);
    code->first_line = (uint32_t)read_optional(fields);
    code->version = origins_latest(&catalog->origins, code->path);
}

static void read_argument(struct argument *argument, struct cursor *fields) {
    argument->symbol = cursor_text(fields);
    argument->position = cursor_varint(fields);
    argument->ir_hash = cursor_varint(fields);
}

static void read_type(struct type *type, struct cursor *fields) {
    type->name = cursor_text(fields);
    type->heap = (uint32_t)cursor_varint(fields);
    type->prefix = cursor_left(fields) ? (uint32_t)cursor_varint(fields) : 0;
    type->field_bytes = cursor_left(fields) ? (uint32_t)cursor_varint(fields) : 0;
}

static void read_site(struct site *site, struct cursor *fields) {
    site->kind = (uint8_t)cursor_varint(fields);
    site->code = (uint32_t)cursor_varint(fields);
    site->offset = cursor_varint(fields);
    site->known = !fields->failed;
}

static void read_node(struct node *node, uint32_t id, struct cursor *fields) {
    uint64_t distance = cursor_varint(fields), site = cursor_varint(fields);
    if (distance == 0 || distance > id)
        cursor_fail(fields);
    else
        *node = (struct node){id - (uint32_t)distance, (uint32_t)site};
}

static void read_context(struct context *context, uint32_t id, struct cursor *fields) {
    uint64_t distance = cursor_varint(fields), kind = cursor_varint(fields);
    if (distance == 0 || distance > id)
        cursor_fail(fields);
    else
        *context =
            (struct context){cursor_text(fields), id - (uint32_t)distance, kind == CONTEXT_REGION};
    context->stamp = read_optional(fields);
}

static void read_source(struct catalog *catalog, struct cursor *fields) {
    struct typed_source source = {.stamp = cursor_varint(fields)};
    source.file = cursor_text(fields);
    source.label = cursor_text(fields);
    source.text = cursor_text(fields);
    g_array_append_val(catalog->typed, source);
}

/* The first release wrote no kind with its notes, so those that are gaps are known by their words.
 */
static enum gap_kind gap_in_words(const char *text) {
    static const struct note known[] = {
        {"is traced at the malloc level only", GAP_RUNTIME},
        {"which has an allocator of its own", GAP_ALLOCATOR},
        {" malloc itself, so", GAP_ALLOCATOR},
        {"comes before the tracer", GAP_ALLOCATOR},
        {"has a malloc of its own", GAP_ALLOCATOR},
        {"RTLD_DEEPBIND", GAP_ALLOCATOR},
        {"Not traced: ", GAP_PROCESS},
        {" no names", GAP_UNNAMED},
        {"no Python lines", GAP_UNNAMED},
    };
    for (size_t i = 0; text && i < G_N_ELEMENTS(known); i++)
        if (strstr(text, known[i].text))
            return known[i].gap;
    return GAP_NONE;
}

static void read_note(struct catalog *catalog, struct cursor *fields) {
    const char *text = cursor_text(fields);
    uint64_t kind = cursor_left(fields) ? cursor_varint(fields) : gap_in_words(text);
    /* A kind from a later release is read as a gap that could change any figure. */
    struct note note = {text, kind < GAP_KINDS ? (enum gap_kind)kind : GAP_LOST};
    if (!fields->failed)
        g_array_append_val(catalog->notes, note);
}

static void read_counter(struct catalog *catalog, struct cursor *fields) {
    struct counter_reading reading = {.heap = cursor_text(fields), .image = catalog->images->len};
    reading.region = (uint32_t)cursor_varint(fields);
    reading.is_end = cursor_varint(fields) == MARK_END;
    reading.before = cursor_varint(fields);
    reading.after = cursor_varint(fields);
    if (!fields->failed)
        g_array_append_val(catalog->readings, reading);
}

static void read_heap(struct heap *heap, struct cursor *fields) {
    heap->flags = (unsigned)cursor_varint(fields);
    heap->name = cursor_text(fields);
}

struct memory_usage memory_usage_read(struct cursor *fields) {
    struct memory_usage usage = {.stamp = cursor_varint(fields)};
    usage.ns = cursor_varint(fields);
    usage.anonymous = cursor_varint(fields);
    usage.file = cursor_varint(fields);
    usage.peak = cursor_varint(fields);
    usage.tracer = cursor_varint(fields);
    return usage;
}

static void read_memory(struct catalog *catalog, struct cursor *fields) {
    struct memory_usage usage = memory_usage_read(fields);
    if (!fields->failed)
        g_array_append_val(catalog->memory, usage);
}

static void read_process(struct catalog *catalog, struct cursor *fields) {
    struct process_record record = {cursor_varint(fields), .images = catalog->images->len};
    record.event = (uint32_t)cursor_varint(fields);
    record.pid = (uint32_t)cursor_varint(fields);
    record.value = (uint32_t)cursor_varint(fields);
    record.text = cursor_text(fields);
    if (!fields->failed)
        g_array_append_val(catalog->processes, record);
}

static void read_allocator(struct allocator_figures *figures, struct cursor *fields) {
    figures->allocated = cursor_varint(fields);
    figures->active = cursor_varint(fields);
    figures->resident = cursor_varint(fields);
}

/* The array that holds records of this kind by id; NULL for the other kinds. */
static GArray *array_for(const struct catalog *catalog, uint64_t kind) {
    switch (kind) {
    case RECORD_NODE:
        return catalog->nodes;
    case RECORD_SITE:
        return catalog->sites;
    case RECORD_THREAD:
        return catalog->threads;
    case RECORD_MODULE:
    case RECORD_OBJECT:
    case RECORD_SYMBOL:
    case RECORD_SCRIPT:
        return catalog->codes;
    case RECORD_HEAP:
        return catalog->heaps;
    case RECORD_TYPE:
        return catalog->types;
    case RECORD_ARGUMENT:
        return catalog->arguments;
    case RECORD_CONTEXT:
        return catalog->contexts;
    default:
        return NULL;
    }
}

static void read_record(struct parser *parser, uint64_t kind, struct cursor *fields) {
    struct catalog *catalog = parser->catalog;
    GArray *array = array_for(catalog, kind);
    uint32_t id = 0;
    void *slot = array ? read_slot(parser, fields, array, &id) : catalog;
    if (!slot)
        return;
    switch (kind) {
    case RECORD_NODE:
        return read_node(slot, id, fields);
    case RECORD_SITE:
        return read_site(slot, fields);
    case RECORD_THREAD:
        return read_thread(slot, fields);
    case RECORD_MODULE:
        return read_module(slot, parser->machine, fields);
    case RECORD_HEAP:
        return read_heap(slot, fields);
    case RECORD_TYPE:
        return read_type(slot, fields);
    case RECORD_OBJECT:
        return read_object(catalog, slot, fields);
    case RECORD_SYMBOL:
        return read_symbol(slot, fields);
    case RECORD_SCRIPT:
        return read_script(catalog, slot, fields);
    case RECORD_ARGUMENT:
        return read_argument(slot, fields);
    case RECORD_CONTEXT:
        return read_context(slot, id, fields);
    case RECORD_IR:
        return g_ptr_array_add(catalog->ir_texts, read_bytes(fields));
    case RECORD_TYPED:
        return g_ptr_array_add(catalog->typed_code, g_bytes_new(fields->at, cursor_left(fields)));
    case RECORD_SOURCE:
        return read_source(catalog, fields);
    case RECORD_VERSION:
        return origins_read_version(&catalog->origins, fields);
    case RECORD_EXTENT:
        return origins_read_extent(&catalog->origins, fields);
    case RECORD_TIMER:
    case RECORD_TIMER_CALL:
    case RECORD_TIMER_SOURCE:
        return timers_read(&catalog->timers, (enum record_kind)kind, fields);
    case RECORD_COLLECTION:
        return collections_read(catalog->collections, fields);
    case RECORD_IMAGE:
        return read_image(catalog, fields);
    case RECORD_MEMORY:
        return read_memory(catalog, fields);
    case RECORD_ALLOCATOR:
        return read_allocator(&catalog->allocator, fields);
    case RECORD_PROCESS:
        return read_process(catalog, fields);
    case RECORD_COUNTER:
        return read_counter(catalog, fields);
    case RECORD_NOTE:
        return read_note(catalog, fields);
    default:
        return;
    }
}

static void read_segment(struct parser *parser, struct trace *trace,
                         const struct segment *segment) {
    typeof(parser->catalog->next) *next = &parser->catalog->next;
    uint64_t place = (uint64_t)segment->chunk.stream << 32 | segment->chunk.sequence;
    uint64_t next_place = (uint64_t)next->stream << 32 | next->sequence;
    g_autoptr(GBytes) bytes = place < next_place ? NULL : trace_load(trace, segment);
    if (!bytes)
        return;
    struct cursor cursor = cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    cursor_take(&cursor, place == next_place ? next->offset : 0);
    next->stream = segment->chunk.stream;
    next->sequence = segment->chunk.sequence + !segment->ring;
    next->offset = segment->ring ? segment->chunk.size : 0;
    bool damaged = false;
    while (cursor_left(&cursor)) {
        uint64_t kind = cursor_varint(&cursor);
        struct cursor fields = cursor_block(&cursor);
        if (!cursor.failed)
            read_record(parser, kind, &fields);
        damaged |= fields.failed;
    }
    if (damaged)
        trace_count_damage(trace, segment->offset);
}

static void mark_loops(GArray *sites) {
    struct site *all = (struct site *)sites->data;
    for (guint i = 0; i < sites->len; i++)
        if (all[i].kind == SITE_LOOP && all[i].offset < sites->len)
            all[all[i].offset].in_loop = true;
}

static void read_segments(struct catalog *catalog, struct trace *trace) {
    const struct segment *segments = (const void *)trace->catalog_segments->data;
    struct parser parser = {catalog, machine_of(&trace->header)};
    for (guint i = 0; i < trace->catalog_segments->len; i++)
        read_segment(&parser, trace, &segments[i]);
    mark_loops(catalog->sites);

    struct memory_usage last =
        CATALOG_GET(catalog->memory, struct memory_usage, catalog->memory->len - 1);
    if (last.stamp > catalog->start_stamp && last.ns > trace->header.start_ns)
        catalog->seconds_per_stamp = (double)(last.ns - trace->header.start_ns) * 1e-9 /
                                     (double)(last.stamp - catalog->start_stamp);
}

#define ARRAY_OF(type) g_array_new(false, true, sizeof(type))

void catalog_init(struct catalog *catalog, struct trace *trace) {
    *catalog = (struct catalog){
        .threads = ARRAY_OF(struct thread),
        .codes = ARRAY_OF(struct code),
        .sites = ARRAY_OF(struct site),
        .nodes = ARRAY_OF(struct node),
        .heaps = ARRAY_OF(struct heap),
        .types = ARRAY_OF(struct type),
        .arguments = ARRAY_OF(struct argument),
        .contexts = ARRAY_OF(struct context),
        .images = ARRAY_OF(struct image),
        .memory = ARRAY_OF(struct memory_usage),
        .processes = ARRAY_OF(struct process_record),
        .collections = ARRAY_OF(struct collection),
        .typed = ARRAY_OF(struct typed_source),
        .notes = ARRAY_OF(struct note),
        .readings = ARRAY_OF(struct counter_reading),
        .typed_code = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
        .ir_texts = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
        .start_stamp = trace->header.start_stamp,
    };
    origins_init(&catalog->origins, trace->header.start_unix_ns);
    timers_init(&catalog->timers);
    const struct heap built_in[HEAP_FIRST_DECLARED] = {
        [HEAP_MALLOC] = {intern("malloc"), HEAP_FREES_KNOWN},
        [HEAP_MMAP] = {intern("mmap"), HEAP_FREES_KNOWN | HEAP_RANGES | HEAP_ON_REQUEST},
    };
    g_array_append_vals(catalog->heaps, built_in, HEAP_FIRST_DECLARED);

    catalog->next.spare_ids = 1 << 18;
    read_segments(catalog, trace);
}

void catalog_read_more(struct catalog *catalog, struct trace *trace) {
    read_segments(catalog, trace);
    g_array_set_size(trace->catalog_segments, 0);
}

void catalog_deinit(struct catalog *catalog) {
    for (guint i = 0; i < catalog->codes->len; i++)
        g_bytes_unref(g_array_index(catalog->codes, struct code, i).bytes);
    GArray *arrays[] = {catalog->threads,   catalog->codes,    catalog->sites,  catalog->nodes,
                        catalog->heaps,     catalog->types,    catalog->images, catalog->memory,
                        catalog->arguments, catalog->contexts, catalog->typed,  catalog->notes,
                        catalog->readings};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_array_unref(catalog->processes);
    g_array_unref(catalog->collections);
    g_ptr_array_unref(catalog->ir_texts);
    g_ptr_array_unref(catalog->typed_code);
    origins_deinit(&catalog->origins);
    timers_deinit(&catalog->timers);
}

uint64_t catalog_stamp_at(const struct catalog *catalog, double seconds) {
    if (seconds <= 0)
        return 0;
    double stamps = catalog->seconds_per_stamp > 0 ? seconds / catalog->seconds_per_stamp : 1e30;
    return stamps < (double)(UINT64_MAX / 2) ? catalog->start_stamp + (uint64_t)stamps : UINT64_MAX;
}

struct image catalog_image_at(const struct catalog *catalog, uint64_t stamp) {
    guint count = catalog->images->len;
    while (count > 1 && g_array_index(catalog->images, struct image, count - 1).stamp > stamp)
        count--;
    return CATALOG_GET(catalog->images, struct image, count - 1);
}
