/* An expression's variables, and messages that point into its text. */
#include <utf8proc.h>

#include "base/text.h"
#include "expr/graph.h"

/* How many bytes are shown on each side of a fault. */
enum { CONTEXT = 60 };

static bool inside_character(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

static int terminal_width(const char *text)
{
    int width = 0;

    while (*text) {
        utf8proc_int32_t point = 0;
        text += utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &point);
        width += utf8proc_charwidth(point);
    }
    return width;
}

/* Copies text onto one printable line. */
static void excerpt(const char *text, size_t length, char *line)
{
    for (size_t i = 0; i < length; i++)
        line[i] = strchr("\t\r\n", text[i]) ? ' ' : text[i];
    line[length] = '\0';
    tw_make_printable(line);
}

void tw_point_at(const char *text, size_t position, tw_error *err)
{
    if (!err)
        return;

    size_t begin = position > CONTEXT ? position - CONTEXT : 0;
    size_t end = position + strnlen(text + position, CONTEXT);
    while (begin < position && inside_character(text[begin]))
        begin++;
    while (end > position && inside_character(text[end]))
        end--;

    char before[CONTEXT + 1], after[CONTEXT + 1];
    excerpt(text + begin, position - begin, before);
    excerpt(text + position, end - position, after);

    const tw_error cause = *err;
    const char *cut = begin > 0 ? "..." : "";
    tw_error_set(err, 0, "%.700s\n  %s%s%s%s\n  %*s^", cause.message, cut, before, after,
                 text[end] ? "..." : "", (int)strlen(cut) + terminal_width(before), "");
}

int tw_expr_name_count(const tw_expr *expr)
{
    return expr->variable_count;
}

const char *tw_expr_name(const tw_expr *expr, int name)
{
    return expr->variables[name].name;
}

int tw_expr_find(const tw_expr *expr, const char *text)
{
    for (int name = 0; name < expr->variable_count; name++)
        if (tw_is(expr->variables[name].name, text))
            return name;
    return -1;
}

void tw_expr_point_at(const tw_expr *expr, int name, tw_error *err)
{
    tw_point_at(expr->text, expr->variables[name].position, err);
}

tw_status tw_expr_check_names(const tw_expr *expr, const char *const *known, int64_t count,
                              const char *advice, tw_error *err)
{
    for (int name = 0; name < expr->variable_count; name++) {
        tw_near_miss miss = {.typed = tw_expr_name(expr, name)};
        int64_t match = 0;
        while (match < count && !tw_is(known[match], miss.typed))
            match++;
        if (match < count)
            continue;

        /* Any two single letters are one edit apart, which says nothing. */
        for (int64_t i = 0; i < count; i++)
            if (strlen(miss.typed) > 1 || strcasecmp_l(miss.typed, known[i], tw_c_locale()) == 0)
                tw_near_miss_offer(&miss, known[i], strlen(known[i]));
        if (miss.hint[0])
            tw_error_set(err, 0, "unknown name '%.80s'%s", miss.typed, miss.hint);
        else
            tw_error_set(err, 0, "unknown name '%.80s'; %s%s", miss.typed, advice,
                         tw_is(miss.typed, "e") ? " (e^x is written exp(x))" : "");
        tw_expr_point_at(expr, name, err);
        return TW_ERROR_USAGE;
    }
    return TW_OK;
}
