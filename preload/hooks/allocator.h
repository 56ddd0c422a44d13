/* ALLOCTRACE_ALLOCATOR, where the user set LD_PRELOAD and `alloctrace record` did not. */
#ifndef PRELOAD_ALLOCATOR_H
#define PRELOAD_ALLOCATOR_H

/* An allocator cannot be loaded late, so this starts the program anew with it, before main. */
void allocator_switch(void);

#endif
