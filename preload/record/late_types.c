#include "record/late_types.h"

/* All zeros if there is no way to the frame's caller. */
static struct frame outer_frame(struct readable_pages *pages, struct frame frame) {
    return frame.pc && step(pages, &frame, rules_find(frame.pc).rule) ? frame : (struct frame){0};
}

void late_type_note_maker(struct late_type *late, struct readable_pages *pages,
                          struct frame caller) {
    late->maker = outer_frame(pages, outer_frame(pages, caller));
}

/* An array's constructor asks for the buffer and then for the array, itself or through a helper. */
bool late_type_is_owner(const struct late_type *late, struct readable_pages *pages,
                        struct frame caller) {
    for (int i = 0; i < 2 && caller.pc; i++) {
        caller = outer_frame(pages, caller);
        if (caller.pc && frames_match(&late->maker, false, caller))
            return true;
    }
    return false;
}
