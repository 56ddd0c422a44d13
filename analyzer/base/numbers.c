#include "base/numbers.h"

#include <glib.h>
#include <math.h>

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

struct formatted format_time(double nanoseconds) {
    struct formatted formatted;
    g_snprintf(formatted.text, sizeof formatted.text, "%.3f s", nanoseconds * 1e-9);
    return formatted;
}

struct formatted format_share(double part, double whole) {
    struct formatted formatted;
    g_snprintf(formatted.text, sizeof formatted.text, "%.1f%%", whole ? 100.0 * part / whole : 0);
    return formatted;
}

/* Clamps the amount to 64 bits, which only one from a damaged trace exceeds. */
static uint64_t whole_part(double amount) { return (uint64_t)MIN(amount, 0x1.fffffffffffffp63); }

/* Formats with up to `digits` digits after the point, without trailing zeros. */
static struct formatted with_fraction(double amount, int digits, bool grouped) {
    double parts = pow(10, digits), scaled = round((amount - floor(amount)) * parts);
    uint64_t whole = whole_part(amount) + (scaled == parts);
    struct formatted result = format_count(whole);
    if (!grouped)
        g_snprintf(result.text, sizeof result.text, "%" G_GUINT64_FORMAT, whole);
    if (scaled == 0 || scaled == parts)
        return result;
    size_t length = strlen(result.text);
    g_snprintf(result.text + length, sizeof result.text - length, ".%0*d", digits, (int)scaled);
    for (char *last = strchr(result.text, '\0') - 1; *last == '0'; last--)
        *last = '\0';
    return result;
}

struct formatted format_exactly(double amount) {
    return with_fraction(amount, 6, false);
}

struct formatted format_amount(double amount) {
    return with_fraction(amount, amount < 0.1 ? 5 : 2, true);
}

struct formatted format_size(double amount) {
    return format_bytes(whole_part(rint(amount)));
}
