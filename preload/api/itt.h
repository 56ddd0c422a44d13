/* The collector for programs that are marked with Intel's ITT. Their static half loads the library
 * that a variable names, and has it fill in a table of functions. */
#ifndef PRELOAD_ITT_H
#define PRELOAD_ITT_H

/* Names this library in that variable, unless it names another. */
void itt_offer(void);

#endif
