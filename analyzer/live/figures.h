/* Puts the figures of a watch into words, for both the screen and the printed reports. */
#ifndef ANALYZER_LIVE_FIGURES_H
#define ANALYZER_LIVE_FIGURES_H

#include "live/watch.h"

struct figure_info {
    const char *name;  /* in --sort */
    const char *title; /* of its column */
    const char *key;   /* in JSON */
    char letter;       /* the key that sorts by it */
    bool needs_frees;
};

extern const struct figure_info figure_infos[FIGURE_COUNT];

enum { FIGURE_WIDTH = 12 };

bool figure_is_known(const struct figures *figures, enum figure figure);

/* "1.2 MiB", "+4.0 KiB" or "12,000"; "?" if the figure is not known. */
struct formatted figure_text(const struct figures *figures, enum figure figure);

/* "12.3 s", "4m05s", "3h07m" or "2d05h". */
struct formatted figure_duration(double seconds);

/* These return one line each, which the caller frees: what is watched and in which state, the
 * totals, and which span of time the figures cover. */
char *figures_state(const struct watch *watch);
char *figures_totals(const struct watch *watch);
char *figures_span(const struct watch *watch);

#endif
