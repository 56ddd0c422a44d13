#include "ir/pasted.h"

#include "base/texts.h"
#include "ir/scan.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define HARD_SPACE "\xc2\xa0"

static char *from_utf16(char *text, size_t *size) {
    bool marked = text_is_utf16(text, *size);
    gsize converted_size;
    char *converted =
        marked ? g_convert(text, (gssize)*size, "UTF-8", "UTF-16", NULL, &converted_size, NULL)
               : NULL;
    if (!converted)
        return text;
    g_free(text);
    *size = converted_size;
    return converted;
}

char *pasted_clean(char *text, size_t *size) {
    text = from_utf16(text, size);
    const char *end = text + *size, *from = text + strcspn(text, "\r\033\xc2\xef");
    char *to = text + (from - text);
    while (from < end) {
        if (*from == '\033' && from[1] == '[') {
            from += 2 + strspn(from + 2, "0123456789;:?");
            from += g_ascii_isalpha(*from);
        } else if (*from == '\r') {
            from += 1 + (from[1] == '\n');
            *to++ = '\n';
        } else if (*from == *BYTE_ORDER_MARK && STARTS(from, BYTE_ORDER_MARK)) {
            from += strlen(BYTE_ORDER_MARK);
        } else if (*from == *HARD_SPACE && STARTS(from, HARD_SPACE)) {
            from += strlen(HARD_SPACE);
            *to++ = ' ';
        } else {
            *to++ = *from++;
        }
    }
    *to = '\0';
    *size = (size_t)(to - text);
    return text;
}

const char *pasted_advice(const char *text) {
    if (strstr(text, "CodeInfo(") || strstr(text, "MethodInstance for"))
        return "This is Julia's own IR. Paste the output of @code_llvm instead, or give that of "
               "@code_typed to alloctrace ir with no trace.";
    if (strstr(text, "\t.text") || strstr(text, "\t.globl"))
        return "This is assembly. Use @code_llvm, or clang -S -emit-llvm, instead.";
    return "Give a trace, a .ll or .bc file, or the output of @code_llvm.";
}
