#include "base/text.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <utf8proc.h>

static locale_t c_locale;

static void open_c_locale(void)
{
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

locale_t tw_c_locale(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_c_locale);
    return c_locale;
}

int tw_vformat(char *out, size_t size, const char *format, va_list arguments)
{
    const locale_t callers = uselocale(tw_c_locale());
    const int length = vsnprintf(out, size, format, arguments);
    uselocale(callers);
    return length;
}

int tw_format(char *out, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = tw_vformat(out, size, format, arguments);
    va_end(arguments);
    return length;
}

void tw_buffer_vprint(tw_buffer *buffer, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    const size_t length = (size_t)tw_vformat(NULL, 0, format, arguments);
    char *end = tw_buffer_reserve(buffer, length);
    if (end)
        buffer->size += (size_t)tw_vformat(end, length + 1, format, again);
    va_end(again);
}

void tw_buffer_print(tw_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tw_buffer_vprint(buffer, format, arguments);
    va_end(arguments);
}

void tw_make_printable(char *text)
{
    for (char *end = text + strlen(text); text < end;) {
        utf8proc_int32_t point = 0;
        const utf8proc_ssize_t valid =
            utf8proc_iterate((utf8proc_uint8_t *)text, end - text, &point);
        const size_t length = valid > 0 ? (size_t)valid : 1;
        if (valid <= 0 || (point != '\n' && utf8proc_category(point) == UTF8PROC_CATEGORY_CC))
            memset(text, '?', length);
        text += length;
    }
}

enum { LONGEST_WORD = 64 };

static bool same_letter(char a, char b)
{
    return tolower_l((unsigned char)a, tw_c_locale()) == tolower_l((unsigned char)b, tw_c_locale());
}

/* Insertions, deletions, substitutions and swaps of neighbours, ignoring ASCII case. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length)
{
    int cost[LONGEST_WORD + 1][LONGEST_WORD + 1];

    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            int64_t best = i + j;
            if (i > 0 && j > 0)
                best = tw_min(tw_min(cost[i - 1][j], cost[i][j - 1]) + 1,
                              cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = tw_min(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (int)best;
        }
    }
    return cost[a_length][b_length];
}

void tw_near_miss_offer(tw_near_miss *miss, const char *known, size_t length)
{
    const size_t typed_length = strlen(miss->typed);
    if (typed_length > LONGEST_WORD || length > LONGEST_WORD)
        return;

    const int distance = edit_distance(miss->typed, (int)typed_length, known, (int)length);
    const bool close = distance <= 1 + (int)typed_length / 4 &&
                       distance < tw_max((int64_t)typed_length, (int64_t)length);
    if (close && (!miss->hint[0] || distance < miss->distance)) {
        miss->distance = distance;
        tw_format(miss->hint, sizeof miss->hint, "; did you mean '%.*s'?", (int)length, known);
    }
}
