/* Finds the run that this process belongs to, and from that the name of its trace. A run is a first
 * process and its descendants. Its facts pass through exec in the variable TRACE_RUN_VARIABLE. An
 * image is one program that a process runs, from one exec to the next. */
#ifndef PRELOAD_RUN_H
#define PRELOAD_RUN_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/* Joins the inherited run, or begins one. */
void run_init(void);

/* Puts the run, and the start_unix_ns of this process's trace, into the environment for later
 * images. Call it only from the constructor, since a hook may have been called from inside
 * setenv. */
void run_publish(uint64_t start_unix_ns);

/* Whether this process or an ancestor has said that it cannot create a trace. Descendants do not
 * repeat that message. */
bool run_has_complained(void);
void run_note_complaint(void);

/* True if no traced image came before this one in the run. */
bool run_is_new(void);

uint64_t run_id(void);
/* The value for `ancestor` in struct trace_header. */
uint64_t run_ancestor(void);
bool run_is_first_process(void);
/* True if the run's other processes are traced too, and not only its first. */
bool run_has_children(void);
/* 1 + the MPI rank, or 0. */
uint32_t run_rank(void);
const char *run_program(void);
const char *run_host(void);

/* The name of the program that ran before this one, in this process or in its parent; NULL in a new
 * run. */
const char *run_previous_program(void);
/* The host's name when that previous program began. */
const char *run_previous_host(void);

/* The names that a trace may get, in the order in which they are tried. */
enum trace_name {
    NAME_USUAL,
    NAME_WITH_HOST,  /* FILE.HOST.PID */
    NAME_WITH_BIRTH, /* FILE.HOST.PID.TAG, with a tag that is the same after exec */
    NAME_UNIQUE,     /* FILE.HOST.PID.TAG, with a new tag each time */
};

/* Writes the absolute path that this process's trace has if it runs `program` on `host`. False if
 * the path is too long. */
bool run_trace_path(char path[PATH_MAX], const char *program, const char *host,
                    enum trace_name name);

/* Returns the path relative to the folder where the run began, if it lies in that folder. */
const char *run_shorten(const char *path);

#endif
