#include "base/numbers.h"
#include "views/json.h"
#include "views/resident.h"

static void put_account(struct json *json, const struct account *account) {
    json_number_if(json, "resident_bytes", account->is_known, account->bytes);
    json_bool(json, "from_snapshot", account->is_measured);
    json_array(json, "parts");
    for (enum memory_part part = 0; part < MEMORY_PARTS; part++) {
        json_object(json, NULL);
        json_text(json, "name", memory_part_words[part].name);
        json_number_if(json, "bytes", account->known_parts & 1U << part, account->parts[part]);
        json_end_object(json);
    }
    json_end_array(json);
    uint64_t pinned = 0;
    for (enum keeper keeper = 0; keeper < KEEPER_COUNT; keeper++)
        pinned += account->free[keeper].pinned;
    json_number_if(json, "pinned_bytes", account->knows_pins, pinned);
    json_number_if(json, "trimmable_bytes", account->knows_pins,
                   trimmable_bytes(&account->free[KEEPER_GLIBC]));
    g_autofree char *remedy = resident_remedy(account);
    json_text(json, "remedy", remedy);
}

static void put_row(struct json *json, const struct profile *profile, unsigned keys,
                    const struct resident_row *row) {
    json_object(json, NULL);
    json_counts(json, &row->row.counts);
    json_number_if(json, "resident_bytes", row->knows_pages, row->figures.resident);
    json_number_if(json, "pinned_bytes", row->knows_pins, row->figures.pinned);
    json_number_if(json, "untouched_bytes", row->knows_pages, row->figures.untouched);
    json_row_keys(json, profile, &row->row, keys);
    json_end_object(json);
}

void view_resident_json(const struct profile *profile, const struct query *query,
                        const struct accounts *accounts) {
    struct json *json = json_begin(profile);
    put_account(json, &accounts->sum);
    json_array(json, "accounts");
    for (guint i = 0; i < accounts->processes->len; i++) {
        const struct account *account = &g_array_index(accounts->processes, struct account, i);
        json_object(json, NULL);
        json_number(json, "process", account->process->pid);
        json_literal(json, "at_seconds", format_exactly(account->seconds).text);
        put_account(json, account);
        json_end_object(json);
    }
    json_end_array(json);
    unsigned keys = query->show.keys ? query->show.keys : BY_LINE;
    g_autoptr(GArray) rows = resident_rows(profile, keys, accounts);
    json_array(json, "rows");
    for (size_t i = 0; i < query_rows_shown(query, rows->len, SIZE_MAX); i++)
        put_row(json, profile, keys, &g_array_index(rows, struct resident_row, i));
    json_end_array(json);
    json_end(json);
}
