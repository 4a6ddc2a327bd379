#include "model/cell.h"

#include <string.h>

static bool is_one_of(char letter, const char *letters)
{
    return letter != '\0' && strchr(letters, letter);
}

/* A sign before digits and separators alone is a number, and harmless. */
static bool looks_like_formula(const char *text, const char *end)
{
    while (text < end && is_one_of(*text, " \t\r\n"))
        text++;
    if (text == end || (*text != '+' && *text != '-'))
        return text < end && (*text == '=' || *text == '@');

    for (const char *at = text + 1; at < end; at++) {
        const bool exponent_sign = is_one_of(*at, "+-") && is_one_of(at[-1], "eE");
        const bool exponent = is_one_of(*at, "eE") && is_one_of(at[-1], "0123456789.");
        if (!is_one_of(*at, "0123456789.,%") && !exponent && !exponent_sign)
            return true;
    }
    return false;
}

void tw_buffer_append_cell(tw_buffer *out, const char *text, size_t length)
{
    /* Other separators count too, since a spreadsheet set to one would split the cell there. */
    bool quoted = false;
    for (size_t i = 0; i < length; i++)
        quoted |=
            text[i] == ',' || text[i] == '"' || text[i] == ';' || (unsigned char)text[i] < ' ';

    char *next = tw_buffer_reserve(out, 2 * length + 3);
    if (!next)
        return;
    if (quoted)
        *next++ = '"';
    if (length > 0 && looks_like_formula(text, text + length))
        *next++ = '\'';
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '"')
            *next++ = '"';
        *next++ = text[i];
    }
    if (quoted)
        *next++ = '"';
    *next = '\0';
    out->size = (size_t)(next - out->bytes);
}
