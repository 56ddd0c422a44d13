#include "views/json_writer.h"

#include <glib.h>
#include <stdio.h>

#include "base/numbers.h"

/* yajl escapes the control codes of ASCII, but not those of Latin-1, which some terminals obey. */
static void write_out(void *in_page, const char *text, size_t length) {
    size_t done = 0;
    for (size_t at = 0; at < length; at++) {
        bool is_latin = (uint8_t)text[at] == 0xc2 && at + 1 < length;
        if (!is_latin && !(in_page && text[at] == '<'))
            continue;
        (void)fwrite_unlocked(text + done, 1, at - done, stdout);
        at += is_latin;
        printf("\\u%04x", (uint8_t)text[at]);
        done = at + 1;
    }
    (void)fwrite_unlocked(text + done, 1, length - done, stdout);
}

static void put_text(struct json *json, const char *text) {
    g_autofree char *mended = g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    text = mended ? mended : text;
    yajl_gen_string(json->generator, (const unsigned char *)text, strlen(text));
}

static void put_key(struct json *json, const char *key) {
    if (key)
        yajl_gen_string(json->generator, (const unsigned char *)key, strlen(key));
}

struct json *json_open(bool in_page) {
    struct json *json = g_new0(struct json, 1);
    json->generator = yajl_gen_alloc(NULL);
    yajl_gen_config(json->generator, yajl_gen_print_callback, write_out, GINT_TO_POINTER(in_page));
    json_object(json, NULL);
    return json;
}

void json_end(struct json *json) {
    json_end_object(json);
    yajl_gen_free(json->generator);
    g_free(json);
    putchar('\n');
}

void json_object(struct json *json, const char *key) {
    put_key(json, key);
    yajl_gen_map_open(json->generator);
}

void json_array(struct json *json, const char *key) {
    put_key(json, key);
    yajl_gen_array_open(json->generator);
}

void json_text(struct json *json, const char *key, const char *text) {
    put_key(json, key);
    if (text)
        put_text(json, text);
    else
        yajl_gen_null(json->generator);
}

void json_number(struct json *json, const char *key, uint64_t value) {
    char digits[20], *first = digits + sizeof digits;
    do
        *--first = (char)('0' + value % 10);
    while (value /= 10);
    put_key(json, key);
    yajl_gen_number(json->generator, first, (size_t)(digits + sizeof digits - first));
}

void json_number_if(struct json *json, const char *key, bool known, uint64_t value) {
    if (known)
        json_number(json, key, value);
    else
        json_text(json, key, NULL);
}

void json_amount(struct json *json, const char *key, bool known, double amount) {
    if (!known || (amount < 0x1p63 && amount == (double)(uint64_t)amount))
        return json_number_if(json, key, known, known ? (uint64_t)amount : 0);
    json_literal(json, key, format_exactly(amount).text);
}

void json_literal(struct json *json, const char *key, const char *number) {
    put_key(json, key);
    number ? yajl_gen_number(json->generator, number, strlen(number))
           : yajl_gen_null(json->generator);
}

void json_bool(struct json *json, const char *key, bool value) {
    put_key(json, key);
    yajl_gen_bool(json->generator, value);
}

void json_seconds(struct json *json, const char *key, uint64_t nanoseconds) {
    enum { BILLION = 1000 * 1000 * 1000 };
    char digits[32];
    int length = snprintf(digits, sizeof digits, "%" G_GUINT64_FORMAT ".%09u",
                          nanoseconds / BILLION, (unsigned)(nanoseconds % BILLION));
    put_key(json, key);
    if (json->has_cpu_samples)
        yajl_gen_number(json->generator, digits, (size_t)length);
    else
        yajl_gen_null(json->generator);
}
