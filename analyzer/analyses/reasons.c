#include "analyses/reasons.h"

#include "profile/explain.h"

unsigned reasons_keys(const struct query *query) {
    return (query->show.keys ? query->show.keys : BY_LINE) | BY_CAUSE | BY_SUBJECT;
}

GArray *reasons_rows(const struct profile *profile, const struct query *query) {
    return rows_group(profile, reasons_keys(query), profile->metric);
}

const struct cause *reasons_cause(const struct profile *profile, const struct row *row) {
    const struct bucket *greatest = row->leader;
    bool is_likely = false;
    for (const struct member *member = row->members; member; member = member->next) {
        const struct cause *cause = bucket_cause(profile, member->bucket);
        is_likely |= cause && cause->is_likely;
        if (member->bucket->counts.bytes > greatest->counts.bytes)
            greatest = member->bucket;
    }
    const struct cause *cause = bucket_cause(profile, greatest);
    return cause ? cause_new(cause->name, cause->subject, cause->reason, cause->remedy, is_likely)
                 : NULL;
}

void reasons_count(const struct profile *profile, double *explained, double *likely) {
    *explained = *likely = 0;
    for (guint i = 0; i < profile->buckets->len; i++) {
        const struct bucket *bucket = &g_array_index(profile->buckets, struct bucket, i);
        const struct cause *cause = bucket_cause(profile, bucket);
        *explained += cause ? bucket->counts.allocations : 0;
        *likely += cause && cause->is_likely ? bucket->counts.allocations : 0;
    }
}
