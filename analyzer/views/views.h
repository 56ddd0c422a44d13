/* The views of a profile. Each prints text, or JSON if the query says so. */
#ifndef ANALYZER_VIEWS_VIEWS_H
#define ANALYZER_VIEWS_VIEWS_H

#include "analyses/budgets.h"
#include "ir/ir.h"
#include "views/json.h"

void view_report_text(const struct profile *profile, const struct query *query);
void view_report_json(const struct profile *profile, const struct query *query);

/* These write only the report's rows. */
void report_print_rows(const struct profile *profile, const struct query *query);
void report_put_rows(struct json *json, const struct profile *profile, const struct query *query);

void view_why(const struct profile *profile, const struct query *query);

void view_check(const struct verdicts *verdicts, const struct query *query);

/* Prints what the Julia and Python modules read: a line of four totals, a line of HTML, and the
 * report. */
void view_answer(const struct profile *profile, const struct query *query);

void view_tree(const struct profile *profile, const struct query *query, bool bottom_up);

/* `rows` is the result of alignment_rows. */
void view_align(const struct profile *profile, const struct query *query, const GArray *rows,
                uint64_t required);

/* `ir` is the IR that the traces hold. */
void view_compile_time(const struct profile *profile, const struct query *query,
                       const struct ir *ir);

/* Writes the same figures as members of an open object. */
void compile_time_put(struct json *json, const struct profile *profile, const struct ir *ir);

/* A view of the functions that `subject` names. For view_source it may also name a file. */
typedef bool subject_view(const struct profile *profile, const struct query *query,
                          const char *subject, GError **error);
subject_view view_source, view_hidden;

#endif
