/* Takes CPU samples. Each thread has a timer on its own CPU clock. The timer's signal is delivered
 * on an alternate stack (see record/signal_stack.h), and the sample goes to a lane of its own. The
 * signal is that of record/own_signal.h. */
#ifndef PRELOAD_SAMPLER_H
#define PRELOAD_SAMPLER_H

#include <stdbool.h>

bool sampler_is_wanted(void);

void sampler_start_thread(void);

#endif
