/* The state of the screen of `top`, which keys.c changes and the files named *_page.c draw. */
#ifndef ANALYZER_LIVE_VIEW_H
#define ANALYZER_LIVE_VIEW_H

#include "live/canvas.h"
#include "live/items.h"
#include "live/screen.h"

enum page { PAGE_LIST, PAGE_STACK, PAGE_NOTES, PAGE_OUTPUT, PAGE_HELP };

/* What the bottom line is asking for. */
enum prompt { PROMPT_NONE, PROMPT_FILTER, PROMPT_QUIT };

struct view {
    struct watch *watch;
    const struct screen_options *options;
    enum page page;
    enum prompt prompt;
    enum figure order;
    GString *filter;
    char *failure; /* why the last refresh failed, or NULL */

    GArray *items;
    int item, first_item; /* the chosen one, and the first on the screen */
    /* Once the user has chosen an item, the choice follows this bucket as the order changes. */
    bool is_pinned;
    struct bucket_id pinned;

    GArray *stacks; /* of the chosen item, on PAGE_STACK; otherwise NULL */
    int stack;
    int frame; /* counted from the innermost; -1 stands for the charged frame */

    int scroll; /* how far a page of text is moved, in lines; the output's counts from its end */
    int page_lines; /* how far the Page Down key moves */
};

/* Lists the items anew, after a change of the watch, the order or the filter. */
void view_update(struct view *view);

/* `key` is a character, or one of ncurses's KEY_ codes if `is_code`. Returns true to quit, and
 * then sets `ending`. */
bool view_take_key(struct view *view, wint_t key, bool is_code, enum screen_ending *ending);

/* Each draws its page between the lines `top` and `bottom`, without the latter. */
void list_page_draw(struct view *view, int top, int bottom);
void stack_page_draw(struct view *view, int top, int bottom);
void text_page_draw(struct view *view, int top, int bottom);

#endif
