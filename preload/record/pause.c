#include "record/pause.h"

#include "base/after_fork.h"
#include "base/settings.h"
#include "record/contexts.h"
#include "record/events.h"
#include "store/file.h"
#include "store/tracer.h"

static const uint32_t never = false, always = true;

const uint32_t *pause_of_all = &never, *pause_of_most = &never;

uint64_t pause_sample_bytes;
static bool is_child;

bool pause_at_start(void) { return is_child ? all_paused() : setting_is_on(SETTING_PAUSED); }

void pause_forget_parent(void) { is_child = false; }

static void add_modes(uint32_t modes) {
    __atomic_or_fetch(&file_header->modes, modes, __ATOMIC_SEQ_CST);
}

void pause_start(bool for_good) {
    static uint32_t modes;
    if (!is_child && setting_is_on(SETTING_CPU_ONLY))
        modes = MODE_CPU | MODE_CPU_ONLY;
    else if (!is_child && setting_is_on(SETTING_CPU))
        modes = MODE_CPU;
    /* After exec the trace may have had a pause from outside already. */
    add_modes(file_header->modes & MODE_WAS_PAUSED ? 0 : MODE_MARKS_PAUSES);
    add_modes(modes | (file_header->paused ? MODE_WAS_PAUSED : 0));
    pause_sample_bytes = modes & MODE_CPU_ONLY ? 0 : file_header->sample_bytes;
    STORE(pause_of_all, for_good ? &always : &file_header->paused);
    STORE(pause_of_most,
          for_good || modes & MODE_CPU_ONLY || pause_sample_bytes ? &always : &file_header->paused);
}

/* The switch lies in the parent's header, which is about to go. */
AFTER_FORK(keep_parents_setting) {
    is_child = true;
    STORE(pause_of_most, allocations_thinned() ? &always : &never);
    STORE(pause_of_all, all_paused() ? &always : &never);
}

void pause_set(bool paused) {
    if (!tracer_start())
        return;
    add_modes(paused ? MODE_WAS_PAUSED : 0);
    if (paused && !all_paused())
        log_mark(MARK_PAUSE, CALLER_FRAME);
    STORE(file_header->paused, paused);
    if (!paused)
        context_owe_marks();
}
