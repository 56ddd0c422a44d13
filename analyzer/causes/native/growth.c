#include "causes/native/growth.h"

#include <inttypes.h>

#include "base/intern.h"
#include "base/numbers.h"
#include "base/patterns.h"
#include "causes/code.h"

uint64_t growth_usual_bytes(const struct evidence *evidence) {
    /* Doubles one container until the mean of its blocks is the measured mean. */
    uint64_t size = MAX(evidence->sizes->least, 1), greatest = evidence->sizes->greatest;
    double mean = evidence->counts->bytes / evidence->counts->allocations, sum = (double)size;
    for (unsigned steps = 1; size < greatest / 4 && sum / steps < mean; steps++) {
        size *= 2;
        sum += (double)size;
    }
    return size < greatest / 4 ? size : greatest;
}

static uint64_t capacity_of(uint64_t bytes, uint64_t element_size, uint64_t extra) {
    return element_size && bytes > extra ? (bytes - extra) / element_size : 0;
}

struct growth growth_of(const struct evidence *evidence, const char *subject, const char *unit,
                        uint64_t element_size, uint64_t extra) {
    return (struct growth){subject, unit,
                           capacity_of(evidence->sizes->greatest, element_size, extra),
                           capacity_of(growth_usual_bytes(evidence), element_size, extra)};
}

unsigned growth_type_size(const char *type) {
    static const struct {
        unsigned size;
        const char *types;
    } known[] = {
        {1, "char|unsigned char|signed char|int8_t|uint8_t"},
        {2, "short|unsigned short|int16_t|uint16_t"},
        {4, "int|unsigned|unsigned int|float|int32_t|uint32_t"},
        {8, "long|unsigned long|long long|unsigned long long|double|size_t|int64_t|uint64_t"},
    };
    if (type && g_str_has_suffix(type, "*"))
        return 8;
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (patterns_match(known[i].types, type))
            return known[i].size;
    return 0;
}

static const char *room_text(struct growth growth, uint64_t capacity, uint64_t bytes) {
    return capacity ? intern_printf("%s %s%s", format_count(capacity).text, growth.unit,
                                    plural(capacity))
                    : intern_printf("%s byte%s", format_count(bytes).text, plural(bytes));
}

const char *growth_reason(const struct evidence *evidence, struct growth growth,
                          const char *otherwise) {
    uint64_t greatest = evidence->sizes->greatest, usual = growth_usual_bytes(evidence);
    const char *name = code_or(growth.subject, otherwise);
    const char *room = room_text(growth, growth.greatest, greatest);
    if (!growth_has_steps(evidence))
        return intern_printf("%s has no room left here, and gets a block for %s", name, room);
    return intern_printf("%s gets a larger block each time that it is full, up to room for %s%s",
                         name, room, usual < greatest ? ", though most stay smaller" : "");
}

const char *growth_remedy(const struct evidence *evidence, struct growth growth,
                          const char *method) {
    if (!growth_has_steps(evidence))
        return intern_printf(
            "keep %s between uses and `clear()` it, or `%s` its final size at once",
            code_or(growth.subject, "one container"), method);
    if (!growth.usual)
        return intern_printf("call `%s` on %s before filling it, for %s", method,
                             code_or(growth.subject, "the container"),
                             room_text(growth, 0, growth_usual_bytes(evidence)));
    return intern_printf("call `%s%s%s(%" PRIu64 ")` before filling it, or with the exact count",
                         growth.subject ? growth.subject : "", growth.subject ? "." : "", method,
                         growth.usual);
}
