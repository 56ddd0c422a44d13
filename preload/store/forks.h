/* How a forked child learns that it is one: it finds `struct tracer` zeroed. Linux does that for a
 * page with MADV_WIPEONFORK. gVisor refuses that advice, and qemu-user accepts it and does nothing;
 * there, libc's ways to fork are patched to zero the page. */
#ifndef PRELOAD_FORKS_H
#define PRELOAD_FORKS_H

/* Call once at the start of each program, before the tracer has any state that a child could
 * inherit. */
void forks_watch(void);

#endif
