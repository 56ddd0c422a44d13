#include "base/texts.h"

#include <glib.h>
#include <string.h>

size_t text_width(const char *text) {
    return g_utf8_validate(text, -1, NULL) ? (size_t)g_utf8_strlen(text, -1) : strlen(text);
}

char *text_abbreviate(const char *text, size_t width) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    glong length = g_utf8_strlen(valid, -1), tail = (glong)width / 2;
    if ((size_t)length <= width || width < 2)
        return g_steal_pointer(&valid);
    g_autofree char *head = g_utf8_substring(valid, 0, (glong)width - tail - 1);
    return g_strconcat(head, "…", g_utf8_offset_to_pointer(valid, length - tail), NULL);
}

char *text_first_words(const char *text, size_t width) {
    GString *words = g_string_new(text);
    if (text_width(text) <= width)
        return g_string_free(words, false);
    const char *space;
    while (text_width(words->str) + 2 > width && (space = strrchr(words->str, ' ')))
        g_string_truncate(words, (size_t)(space - words->str));
    return g_string_free(g_string_append(words, words->len < strlen(text) ? " …" : ""), false);
}

char *text_for_shell(const char *text) {
    bool plain = *text && !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+./:,=@%")];
    return plain ? g_strdup(text) : g_shell_quote(text);
}

bool text_is_utf16(const char *bytes, size_t size) {
    return size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0);
}
