#include "profile/jobs.h"

#include "base/intern.h"
#include "runtimes/runtimes.h"

static const char *first_line(const char *text) {
    return intern_printf("%.*s", (int)strcspn(text, "\n"), text);
}

struct job *jobs_list(const struct catalog *catalog) {
    size_t count = catalog->contexts->len + 1;
    struct job *jobs = g_new0(struct job, count);
    for (size_t i = 0; i < count; i++) {
        struct context context = CATALOG_GET(catalog->contexts, struct context, i);
        jobs[i] = (struct job){.first = jobs, .count = count};
        if (!i || !context.name || context.is_region)
            continue;
        jobs[i].outer = &jobs[context.parent];
        if (*context.name == '\n') {
            jobs[i].facts = context.name;
        } else {
            jobs[i].name = runtimes_job_name(context.name);
            jobs[i].recorded = context.name;
        }
    }
    return jobs;
}

const char *job_fact(const struct job *job, const char *key) {
    g_autofree char *start = g_strconcat("\n", key, " ", NULL);
    const char *found = job->facts ? strstr(job->facts, start) : NULL;
    return found ? first_line(found + strlen(start)) : NULL;
}
