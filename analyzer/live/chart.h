/* Draws live and resident memory over time. */
#ifndef ANALYZER_LIVE_CHART_H
#define ANALYZER_LIVE_CHART_H

#include "live/watch.h"

/* Fills `height` lines of the screen from the line `top`. The last of them is the axis of time. */
void chart_draw(const struct watch *watch, int top, int height);

#endif
