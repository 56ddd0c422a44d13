#include "numbers.h"

#include <glib.h>

struct formatted format_count(uint64_t count) {
    char digits[24];
    int length = g_snprintf(digits, sizeof digits, "%" G_GUINT64_FORMAT, count);
    struct formatted result = {0};
    for (int from = 0, to = 0; from < length; from++) {
        if (from > 0 && (length - from) % 3 == 0)
            result.text[to++] = ',';
        result.text[to++] = digits[from];
    }
    return result;
}

struct formatted format_bytes(uint64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)bytes;
    size_t unit = 0;
    while (value >= 1023.95) {
        value /= 1024;
        unit++;
    }
    struct formatted result;
    g_snprintf(result.text, sizeof result.text, "%.*f %s", unit > 0, value, units[unit]);
    return result;
}

struct formatted format_time(uint64_t nanoseconds) {
    struct formatted formatted;
    g_snprintf(formatted.text, sizeof formatted.text, "%.3f s", (double)nanoseconds * 1e-9);
    return formatted;
}

struct formatted format_share(uint64_t part, uint64_t whole) {
    struct formatted formatted;
    g_snprintf(formatted.text, sizeof formatted.text, "%.1f%%",
               whole ? 100.0 * (double)part / (double)whole : 0);
    return formatted;
}

uint64_t amount_unit = 1;

/* Without zeros at the end of the fraction. */
static struct formatted with_fraction(uint64_t amount, uint64_t parts, bool grouped) {
    uint64_t scaled =
        (uint64_t)(((__uint128_t)(amount % amount_unit) * parts + amount_unit / 2) / amount_unit);
    uint64_t whole = amount / amount_unit + scaled / parts;
    struct formatted result = format_count(whole);
    if (!grouped)
        g_snprintf(result.text, sizeof result.text, "%" G_GUINT64_FORMAT, whole);
    char *end = result.text + strlen(result.text);
    for (scaled %= parts, *end = scaled ? '.' : '\0'; scaled; scaled %= parts) {
        *++end = (char)('0' + scaled / (parts /= 10));
        end[1] = '\0';
    }
    return result;
}

struct formatted format_exactly(uint64_t amount) {
    return with_fraction(amount, 1000000, false);
}

struct formatted format_amount(uint64_t amount) {
    return with_fraction(amount, amount < amount_unit / 10 ? 100000 : 100, true);
}

struct formatted format_size(uint64_t amount) {
    return format_bytes(amount / amount_unit + (amount % amount_unit > amount_unit / 2));
}
