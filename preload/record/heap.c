#include "record/heap.h"

#include "store/catalog.h"
#include "store/file.h"

SLOW bool heap_declare(struct declared_heap *heap) {
    if (!tracer_start() || !catalog_lock())
        return false;
    if (heap->generation != tracer.generation) {
        heap->id = catalog_declare_heap(heap->name, HEAP_FREES_KNOWN);
        for (size_t i = 0; i < HEAP_TYPES_MAX && heap->type_names[i]; i++) {
            heap->types[i] = file_next_id(ID_TYPE);
            CATALOG_WRITE(RECORD_TYPE, NUMBER(heap->types[i]), TEXT(heap->type_names[i]),
                          NUMBER(heap->id));
        }
        STORE(heap->generation, tracer.generation);
    }
    catalog_unlock();
    return true;
}
