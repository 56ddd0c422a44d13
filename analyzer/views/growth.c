#include "views/growth.h"

#include "analyses/growth.h"
#include "views/row.h"
#include "views/text.h"

size_t growth_print(const struct profile *profile) {
    enum { MOST = 3 };
    g_autoptr(GArray) found = growth_find(profile);
    unsigned keys = BY_LINE | (profile->processes->len > 1 ? BY_PROCESS : 0);
    size_t shown = MIN(found->len, MOST);
    for (size_t i = 0; i < shown; i++) {
        const struct growth *growth = &g_array_index(found, struct growth, i);
        g_autofree char *where = row_where(profile, keys, &growth->row);
        print(WARNING, "grows %s/s", format_size(growth_rate(growth)).text);
        print(PLAIN, ", to %s at %.2f s  ", format_size(growth->to_bytes).text, growth->to);
        print(PLACE, "%s", where);
        if (i + 1 == shown && found->len > shown)
            print(DIM, "  and %zu more", found->len - shown);
        newline();
    }
    return shown;
}

void growth_put(struct json *json, const struct profile *profile) {
    g_autoptr(GArray) found = growth_find(profile);
    json_array(json, "growth");
    for (guint i = 0; i < found->len; i++) {
        const struct growth *growth = &g_array_index(found, struct growth, i);
        json_object(json, NULL);
        json_number(json, "bytes_per_second", estimate_round(growth_rate(growth)));
        json_amount(json, "from", true, growth->from);
        json_amount(json, "to", true, growth->to);
        json_number(json, "from_bytes", estimate_round(growth->from_bytes));
        json_number(json, "to_bytes", estimate_round(growth->to_bytes));
        json_row_keys(json, profile, &growth->row, BY_LINE | BY_PROCESS);
        json_end_object(json);
    }
    json_end_array(json);
}
