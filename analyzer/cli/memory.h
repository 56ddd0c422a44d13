/* What the analyzer does when it runs out of memory. */
#ifndef ANALYZER_CLI_MEMORY_H
#define ANALYZER_CLI_MEMORY_H

/* From now on, an allocation that fails in GLib ends the process with an error and a remedy. GLib
 * itself would abort. */
void memory_exit_when_exhausted(void);

#endif
