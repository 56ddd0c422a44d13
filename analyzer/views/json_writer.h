/* Writes a JSON document value by value. Each function takes the `key` of its value in the open
 * object, or NULL in an array. */
#ifndef ANALYZER_VIEWS_JSON_WRITER_H
#define ANALYZER_VIEWS_JSON_WRITER_H

#include <stdbool.h>
#include <stdint.h>
#include <yajl/yajl_gen.h>

struct json {
    yajl_gen generator;
    /* False if the document's profile has no CPU samples, so that its times are null. */
    bool has_cpu_samples;
};

/* Begins a document on standard output. With `in_page`, '<' is escaped, so that no text can end the
 * HTML element around the document. */
struct json *json_open(bool in_page);
/* Ends the document, and frees `json`. */
void json_end(struct json *json);

void json_object(struct json *json, const char *key);
void json_array(struct json *json, const char *key);
static inline void json_end_object(struct json *json) { yajl_gen_map_close(json->generator); }
static inline void json_end_array(struct json *json) { yajl_gen_array_close(json->generator); }

/* NULL is null. Bytes that are not UTF-8 are replaced. */
void json_text(struct json *json, const char *key, const char *text);
void json_number(struct json *json, const char *key, uint64_t value);
void json_number_if(struct json *json, const char *key, bool known, uint64_t value);
/* Writes an amount from struct counts, which may be a fraction; null unless it is `known`. */
void json_amount(struct json *json, const char *key, bool known, double amount);
/* A number that is text already; NULL is null. */
void json_literal(struct json *json, const char *key, const char *number);
void json_bool(struct json *json, const char *key, bool value);

/* Writes seconds, or null if the document has no CPU samples. */
void json_seconds(struct json *json, const char *key, uint64_t nanoseconds);

#endif
