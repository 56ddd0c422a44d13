#include "store/tracer.h"

#include <errno.h>

#include "base/message.h"
#include "store/file.h"
#include "store/run.h"

struct tracer tracer;

/* This counter is not zeroed by fork, so a child's epochs differ from any that its thread saw in
 * the parent. */
static uint32_t last_epoch;

void tracer_new_epoch(void) { STORE(tracer.epoch, ADD(last_epoch, 1)); }

static const char *describe(int error) {
    return error == STOP_AT_MAX_SIZE ? "it has reached ALLOCTRACE_MAX_SIZE"
                                     : message_for_error(error);
}

void tracer_stop(int error) {
    if (__atomic_exchange_n(&tracer.state, TRACER_OFF, __ATOMIC_SEQ_CST) == TRACER_OFF)
        return;
    tracer_new_epoch();
    if (!file_header) {
        if (!run_has_complained())
            message("cannot create %s: %s. The program runs untraced; set ALLOCTRACE_OUTPUT to a "
                    "place that can be written.",
                    file_path(), describe(error));
        run_note_complaint();
        return;
    }
    STORE(file_header->stop_errno, (uint32_t)error);
    message("tracing stopped: cannot add to %s: %s. The program goes on, and what was written "
            "can be read.",
            file_path(), describe(error));
}

bool tracer_owns_trace(void) {
    return tracer_state() != TRACER_UNSTARTED && file_header && file_header->pid == sys_pid();
}
