/* The run that this process belongs to, and from that the name of its trace. A run is a first
 * process and its descendants; it passes through exec in TRACE_RUN_VARIABLE. */
#ifndef PRELOAD_RUN_H
#define PRELOAD_RUN_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/* Joins the inherited run, or begins one. */
void run_init(void);

/* Hands the run, and the start_unix_ns of this process's trace, on to later images. Call it from
 * the constructor, since a hook may be inside setenv. */
void run_publish(uint64_t start_unix_ns);

/* Only the first of a line of processes says that it cannot create a trace. */
bool run_has_complained(void);
void run_note_complaint(void);

/* True in the first image of a run that is traced. */
bool run_is_new(void);

uint64_t run_id(void);
/* See struct trace_header. */
uint64_t run_ancestor(void);
bool run_is_first_process(void);
/* Whether its processes after the first are traced. */
bool run_has_children(void);
/* 1 + the MPI rank, or 0. */
uint32_t run_rank(void);
const char *run_program(void);
const char *run_host(void);

/* The image that ran before this one, in this process or in its parent; NULL in a new run. */
const char *run_previous_program(void);
/* What the host was called when that image began. */
const char *run_previous_host(void);

/* The names that a trace may get, in the order in which they are tried. */
enum trace_name {
    NAME_USUAL,
    NAME_WITH_HOST,  /* FILE.HOST.PID */
    NAME_WITH_BIRTH, /* FILE.HOST.PID.TAG, with a tag that the process can work out again after exec
                      */
    NAME_UNIQUE,     /* the same, with a new tag each time */
};

/* The absolute path of this process's trace if it runs `program` on `host`. False if it is too
 * long. */
bool run_trace_path(char path[PATH_MAX], const char *program, const char *host,
                    enum trace_name name);

/* The path as seen from the folder where the run began. */
const char *run_shorten(const char *path);

#endif
