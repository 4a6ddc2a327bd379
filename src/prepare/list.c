#include "prepare/list.h"

#include <string.h>

static bool is_quote(char letter)
{
    return letter == '`' || letter == '"';
}

const char *tw_unquote(const char *begin, const char *end, tw_arena *arena)
{
    while (begin < end && *begin == ' ')
        begin++;
    while (begin < end && end[-1] == ' ')
        end--;
    const size_t length = (size_t)(end - begin);
    const bool quoted =
        length >= 2 && is_quote(*begin) && memchr(begin + 1, *begin, length - 1) == end - 1;
    return tw_arena_slice(arena, begin + quoted, quoted ? length - 2 : length);
}

const char *tw_find_separator(const char *begin, const char *end, char separator)
{
    int64_t depth = 0;
    for (const char *at = begin; at < end; at++) {
        if (*at == separator && depth <= 0)
            return at;
        depth += (*at == '(') - (*at == ')');
        const char *closing = is_quote(*at) ? memchr(at + 1, *at, (size_t)(end - at - 1)) : NULL;
        at = closing ? closing : at;
    }
    return end;
}

static int64_t lookup(const tw_data *table, const char *begin, const char *end, tw_arena *arena)
{
    const char *name = tw_unquote(begin, end, arena);
    return name ? tw_table_lookup(table, name) : -1;
}

const char *tw_next_item(const tw_data *table, const char *begin, const char *end, char separator,
                         int64_t *position, tw_arena *arena)
{
    const char *from = begin;
    for (int spanned = 0; spanned <= TW_MOST_SEPARATORS; spanned++) {
        const char *found = memchr(from, separator, (size_t)(end - from));
        const char *stop = found ? found : end;
        *position = lookup(table, begin, stop, arena);
        if (*position >= 0)
            return stop;
        if (!found)
            break;
        from = found + 1;
    }
    const char *stop = tw_find_separator(begin, end, separator);
    *position = lookup(table, begin, stop, arena);
    return stop;
}

tw_status tw_mark_columns(const tw_data *table, const char *flag, const char *list, uint8_t bit,
                          uint8_t *marks, tw_error *err)
{
    if (!list)
        return TW_OK;

    tw_status status = TW_OK;
    tw_arena scratch = {0};
    const char *end = list + strlen(list);
    for (const char *item = list; item < end;) {
        int64_t position = -1;
        const char *stop = tw_next_item(table, item, end, ',', &position, &scratch);
        const char *name = tw_unquote(item, stop, &scratch);
        TW_TRY(tw_arena_check(&scratch, err));
        if (position < 0 && (status = tw_table_find(table, name, &position, err)) != TW_OK) {
            tw_error_prefix(err, "--%s: ", flag);
            break;
        }
        marks[position] |= bit;
        item = stop + (stop < end);
    }
done:
    tw_arena_free(&scratch);
    return status;
}
