/* The type of an object that is not known yet when the object is logged. Its event gets a slot of
 * fixed size, which is filled in while the segment is still in the ring. A lane awaits one type at
 * a time. */
#ifndef PRELOAD_LATE_TYPES_H
#define PRELOAD_LATE_TYPES_H

#include "unwind/walk.h"

enum type_source {
    TYPE_IS_GIVEN,
    TYPE_FROM_OBJECT, /* the runtime writes the type into the object after the hook has returned */
    TYPE_FROM_OWNER, /* it is a buffer, and takes the type of the object that is made next for it */
};

typedef uint32_t type_reader(const void *object);

struct late_type {
    uint8_t *slot;      /* NULL if no type is awaited */
    const void *object; /* NULL if the type is to come from an owner */
    type_reader *type_of;
    struct frame maker; /* for a buffer: the caller of the function that asked for it */
};

enum { LATE_TYPE_SIZE = 4 };

/* Writes a varint that is padded to the slot's size. */
INLINE void set_late_type(uint8_t *slot, uint32_t type) {
    uint32_t varint = (type & 0x7f) | (type << 1 & 0x7f00) | (type << 2 & 0x7f0000) |
                      (type << 3 & 0x7f000000) | 0x808080;
    memcpy(slot, &varint, LATE_TYPE_SIZE);
}

INLINE void late_type_expect(struct late_type *late, uint8_t *slot, const void *object,
                             type_reader *type_of) {
    late->type_of = type_of;
    STORE(late->object, object);
    STORE(late->slot, slot);
}

void late_type_note_maker(struct late_type *late, struct readable_pages *pages,
                          struct frame caller);

/* Fills the slot in from the object. Any thread may call this, one at a time. A buffer goes on
 * waiting for its owner, unless this is the last chance. */
INLINE void late_type_settle(struct late_type *late, bool is_last_chance) {
    uint8_t *slot = LOAD(late->slot);
    const void *object = LOAD(late->object);
    if (slot && object && slot == LOAD(late->slot))
        set_late_type(slot, late->type_of(object));
    if (object || is_last_chance)
        STORE(late->slot, NULL);
}

bool late_type_is_owner(const struct late_type *late, struct readable_pages *pages,
                        struct frame caller);

/* Before the lane's next object, which has the given type, or 0. */
INLINE void late_type_see_next(struct late_type *late, struct readable_pages *pages, uint32_t type,
                               struct frame caller) {
    if (!late->object && type && late_type_is_owner(late, pages, caller))
        set_late_type(late->slot, type);
    late_type_settle(late, true);
}

#endif
