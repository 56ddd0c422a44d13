/* Cleans IR text that has been through a terminal, a web page or another system. */
#ifndef ANALYZER_IR_PASTED_H
#define ANALYZER_IR_PASTED_H

#include <stddef.h>

/* Takes `text`, and returns it as UTF-8 with plain line ends and spaces, and no byte order mark or
 * colour codes. Lines keep their numbers. */
char *pasted_clean(char *text, size_t *size);

/* What to tell a user whose text has no IR in it. */
const char *pasted_advice(const char *text);

#endif
