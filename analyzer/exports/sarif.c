/* Exports the rows of `why` as SARIF 2.1.0, which editors and code reviews show on the line. */
#include <stdlib.h>

#include "analyses/edits.h"
#include "analyses/reasons.h"
#include "base/intern.h"
#include "base/numbers.h"
#include "exports/exports.h"
#include "profile/gaps.h"
#include "profile/source_text.h"
#include "views/json.h"
#include "views/row.h"
#include "views/terminal.h"
#include "views/text.h"

#define SCHEMA_URI                                                                                 \
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
#define ROOT_ID "%SRCROOT%"
#define UNKNOWN_CAUSE "an allocation"

struct sarif {
    struct json *json;
    const struct profile *profile;
    const struct query *query;
    const char *root; /* with a final slash */
    GHashTable *rule_numbers;
    GPtrArray *rule_ids, *rule_names;
};

/* ---- Files ---- */

/* Returns the top of the Git work tree that holds the current folder, or else that folder. */
static const char *find_root(void) {
    g_autofree char *current = g_get_current_dir(), *real = realpath(current, NULL);
    const char *start = intern_printf("%s/", real ? real + (strcmp(real, "/") == 0) : current);
    for (int length = (int)strlen(start); length > 0; length--)
        if (start[length - 1] == '/' &&
            g_file_test(intern_printf("%.*s.git", length, start), G_FILE_TEST_EXISTS))
            return intern_printf("%.*s", length, start);
    return start;
}

/* Returns the file's absolute path on this machine, or NULL if it is not a file's name. */
static const char *locate(const struct sarif *sarif, const char *file) {
    if (!file || source_typed(sarif->profile, file))
        return NULL;
    g_autofree char *mapped = source_mapped_path(sarif->query->places.source_maps, file);
    const char *path = mapped ? mapped : file;
    g_autofree char *real = realpath(path, NULL);
    if (!real && ((!mapped && !g_path_is_absolute(path)) || strstr(path, "/<")))
        return NULL;
    g_autofree char *absolute = g_canonicalize_filename(real ? real : path, NULL);
    return intern(absolute);
}

static void put_uri(struct json *json, const char *path) {
    g_autofree char *escaped = g_uri_escape_string(path, "/", false);
    json_text(json, "uri", intern_printf("%s%s", *path == '/' ? "file://" : "", escaped));
}

static void put_artifact(const struct sarif *sarif, const char *file) {
    const char *path = locate(sarif, file);
    bool is_inside = g_str_has_prefix(path, sarif->root);
    json_object(sarif->json, "artifactLocation");
    put_uri(sarif->json, path + (is_inside ? strlen(sarif->root) : 0));
    if (is_inside)
        json_text(sarif->json, "uriBaseId", ROOT_ID);
    json_end_object(sarif->json);
}

/* ---- Texts ---- */

static void put_plain(struct json *json, const char *key, const char *text) {
    json_object(json, key);
    json_text(json, "text", text);
    json_end_object(json);
}

/* In a message, SARIF reads {0} as a placeholder and [text](1) as a link, so both are escaped. */
static void put_message(struct json *json, const char *key, const char *text) {
    g_autoptr(GString) escaped = g_string_new("");
    bool has_link = strstr(text, "](");
    for (const char *at = text; *at; at++) {
        if (strchr("{}", *at))
            g_string_append_c(escaped, *at);
        else if (has_link && strchr("[]\\", *at))
            g_string_append_c(escaped, '\\');
        g_string_append_c(escaped, *at);
    }
    put_plain(json, key, escaped->str);
}

static char *describe(const struct row *row, const struct cause *cause) {
    GString *text = g_string_new(row->counts.is_estimate ? "About " : "");
    g_string_append_printf(text, "%s allocation%s, %s", format_amount(row->counts.allocations).text,
                           plural_amount(row->counts.allocations),
                           format_size(row->counts.bytes).text);
    if (row->metric != METRIC_ALLOCATIONS && row->metric != METRIC_BYTES)
        g_string_append_printf(
            text, ", %s %s", metric_format(row->metric)(counts_get(&row->counts, row->metric)).text,
            metrics[row->metric].name);
    g_autofree char *type = row->type ? text_type(row->type) : NULL;
    if (type)
        g_string_append_printf(text, ", of %s", type);
    if (cause)
        g_string_append_printf(text, ". Why: %s%s%s%s", cause->is_likely ? "likely " : "",
                               cause->name, cause->reason ? ": " : "",
                               cause->reason ? cause->reason : "");
    if (cause && cause->remedy)
        g_string_append_printf(text, ". Fix: %s", cause->remedy);
    return g_string_free(g_string_append_c(text, '.'), false);
}

/* ---- Rules ---- */

/* The id depends on the cause's name alone: "a slice's copy" is "slices-copy". */
static const char *rule_id(const char *name) {
    g_autoptr(GString) id = g_string_new("");
    name += g_str_has_prefix(name, "a ") ? 2 : g_str_has_prefix(name, "an ") ? 3 : 0;
    for (bool ends_word = false; *name; name++) {
        if (g_ascii_isalnum(*name))
            g_string_append_printf(id, "%s%c", ends_word ? "-" : "", g_ascii_tolower(*name));
        ends_word = id->len && !g_ascii_isalnum(*name) && *name != '\'';
    }
    return intern(id->str);
}

static void put_rule_of_result(struct sarif *sarif, const char *name) {
    guint index = intern_index(sarif->rule_numbers, sarif->rule_ids, rule_id(name));
    if (index == sarif->rule_names->len)
        g_ptr_array_add(sarif->rule_names, (gpointer)name);
    json_text(sarif->json, "ruleId", sarif->rule_ids->pdata[index]);
    json_number(sarif->json, "ruleIndex", index);
}

static void put_tool(const struct sarif *sarif) {
    struct json *json = sarif->json;
    json_object(json, "tool");
    json_object(json, "driver");
    json_text(json, "name", "alloctrace");
    json_text(json, "version", ALLOCTRACE_VERSION);
    json_array(json, "rules");
    for (guint i = 0; i < sarif->rule_ids->len; i++) {
        const char *name = sarif->rule_names->pdata[i];
        json_object(json, NULL);
        json_text(json, "id", sarif->rule_ids->pdata[i]);
        put_message(json, "shortDescription",
                    intern_printf("%c%s", g_ascii_toupper(*name), name + 1));
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
    json_end_object(json);
}

/* ---- Results ---- */

static size_t utf16_length(const char *text) {
    size_t length = 0;
    for (const uint8_t *at = (const uint8_t *)text; *at; at++)
        length += ((*at & 0xc0) != 0x80) + (*at >= 0xf0);
    return length;
}

static void put_replacement(struct json *json, const struct edit *edit) {
    size_t column = 1 + utf16_length(edit->before);
    json_object(json, NULL);
    json_object(json, "deletedRegion");
    json_number(json, "startLine", edit->line);
    json_number(json, "startColumn", column);
    json_number(json, "endColumn", column + utf16_length(edit->old));
    json_end_object(json);
    put_plain(json, "insertedContent", edit->new);
    json_end_object(json);
}

/* A fix must have one change for each file. */
static void put_fix(const struct sarif *sarif, const struct frame *frame, const char *remedy) {
    struct json *json = sarif->json;
    g_autoptr(GArray) found = edits_of_remedy(sarif->profile, sarif->query, frame, remedy);
    g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
    const struct edit *edits = (const void *)found->data;
    if (!found->len)
        return;
    json_array(json, "fixes");
    json_object(json, NULL);
    put_message(json, "description", remedy);
    json_array(json, "artifactChanges");
    for (guint i = 0; i < found->len; i++) {
        if (!g_hash_table_add(files, (gpointer)edits[i].file))
            continue;
        json_object(json, NULL);
        put_artifact(sarif, edits[i].file);
        json_array(json, "replacements");
        for (guint next = i; next < found->len; next++)
            if (edits[next].file == edits[i].file)
                put_replacement(json, &edits[next]);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
    json_end_array(json);
}

static void put_location(const struct sarif *sarif, const struct frame *frame) {
    struct json *json = sarif->json;
    json_array(json, "locations");
    json_object(json, NULL);
    json_object(json, "physicalLocation");
    put_artifact(sarif, frame->file);
    json_object(json, "region");
    json_number(json, "startLine", frame->line);
    json_end_object(json);
    json_end_object(json);
    json_end_object(json);
    json_end_array(json);
}

static void put_result(struct sarif *sarif, const struct row *row, const struct frame *frame) {
    struct json *json = sarif->json;
    const struct cause *cause = reasons_cause(sarif->profile, row);
    const char *remedy = cause ? cause->remedy : NULL;
    g_autofree char *message = describe(row, cause);
    json_object(json, NULL);
    put_rule_of_result(sarif, cause ? cause->name : UNKNOWN_CAUSE);
    json_text(json, "level", remedy && !cause->is_likely ? "warning" : "note");
    put_message(json, "message", message);
    put_location(sarif, frame);
    if (remedy)
        put_fix(sarif, frame, remedy);
    json_object(json, "properties");
    json_counts(json, &row->counts);
    json_text(json, "function", frame->function);
    json_text(json, "type", row->type);
    json_text(json, "cause", cause ? cause->name : NULL);
    json_text(json, "subject", cause ? cause->subject : NULL);
    json_text(json, "remedy", remedy);
    json_bool(json, "likely", cause && cause->is_likely);
    json_end_object(json);
    json_end_object(json);
}

/* Returns the row's line in a file of the user's, or NULL. */
static const struct frame *line_of(const struct sarif *sarif, const struct row *row) {
    const struct frame *caller = bucket_caller(sarif->profile, row->leader);
    const struct frame *frame = caller ? caller : row_frame(sarif->profile, row);
    bool is_own = path_at(sarif->profile->paths, row->leader->path)->own;
    return is_own && frame->line && locate(sarif, frame->file) ? frame : NULL;
}

/* Writes the results. Returns the number of allocations that have no line to be shown on. */
static double put_results(struct sarif *sarif) {
    struct query by_line = *sarif->query;
    by_line.show.keys = BY_LINE;
    g_autoptr(GArray) rows = reasons_rows(sarif->profile, &by_line);
    size_t room = query_rows_shown(sarif->query, rows->len, SIZE_MAX);
    double unplaced = 0;
    json_array(sarif->json, "results");
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = &g_array_index(rows, struct row, i);
        const struct frame *frame = line_of(sarif, row);
        if (!frame) {
            unplaced += row->counts.allocations;
        } else if (room) {
            put_result(sarif, row, frame);
            room--;
        }
    }
    json_end_array(sarif->json);
    return unplaced;
}

static void put_notification(struct json *json, const char *level, const char *text) {
    json_object(json, NULL);
    json_text(json, "level", level);
    put_message(json, "message", text);
    json_end_object(json);
}

static void put_invocation(const struct sarif *sarif, double unplaced) {
    struct json *json = sarif->json;
    const GPtrArray *notes = sarif->profile->notes;
    json_array(json, "invocations");
    json_object(json, NULL);
    json_bool(json, "executionSuccessful", true);
    json_array(json, "toolExecutionNotifications");
    for (guint i = 0; i < notes->len; i++)
        put_notification(json, note_is_gap(sarif->profile, notes->pdata[i]) ? "warning" : "note",
                         notes->pdata[i]);
    if (unplaced) {
        const char *text = intern_printf("Left out, for lack of a line in a file of yours: %s "
                                         "allocation%s. Native code needs -g, "
                                         "and a library must be named with --own.",
                                         format_amount(unplaced).text, plural_amount(unplaced));
        put_notification(json, "note", text);
        terminal_complain("%s", text);
    }
    json_end_array(json);
    json_end_object(json);
    json_end_array(json);
}

void export_sarif(const struct profile *profile, const struct query *query) {
    g_autoptr(GHashTable) rule_numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) rule_ids = g_ptr_array_new();
    g_autoptr(GPtrArray) rule_names = g_ptr_array_new();
    struct json *json = json_open(false);
    struct sarif sarif = {json, profile, query, find_root(), rule_numbers, rule_ids, rule_names};
    json_text(json, "$schema", SCHEMA_URI);
    json_text(json, "version", "2.1.0");
    json_array(json, "runs");
    json_object(json, NULL);
    json_text(json, "columnKind", "utf16CodeUnits");
    json_object(json, "originalUriBaseIds");
    json_object(json, ROOT_ID);
    put_uri(json, sarif.root);
    json_end_object(json);
    json_end_object(json);
    double unplaced = put_results(&sarif);
    put_invocation(&sarif, unplaced);
    put_tool(&sarif);
    json_end_object(json);
    json_end_array(json);
    json_end(json);
}
