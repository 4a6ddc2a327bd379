/* Text for messages: formatting that ignores the locale, safe printing and near misses. */
#ifndef TW_BASE_TEXT_H
#define TW_BASE_TEXT_H

#include <locale.h>
#include <stdarg.h>
#include <string.h>

#include "base/memory.h"

/* Whether `text`, which may be NULL, is exactly `word`. */
static inline bool tw_is(const char *text, const char *word)
{
    return text && strcmp(text, word) == 0;
}

locale_t tw_c_locale(void);

/* snprintf and vsnprintf in the C locale. */
int tw_format(char *out, size_t size, const char *format, ...) TW_PRINTF(3);
int tw_vformat(char *out, size_t size, const char *format, va_list arguments);

void tw_buffer_print(tw_buffer *buffer, const char *format, ...) TW_PRINTF(2);
void tw_buffer_vprint(tw_buffer *buffer, const char *format, va_list arguments);

/* Turns invalid UTF-8, and control characters other than a line feed, into '?'. */
void tw_make_printable(char *text);

/* Collects the known word that is closest to a mistyped one. Start with {.typed = word}. */
typedef struct tw_near_miss {
    const char *typed;
    int distance;
    char hint[128]; /* "; did you mean 'best'?", or empty while nothing is close */
} tw_near_miss;

void tw_near_miss_offer(tw_near_miss *miss, const char *known, size_t length);

#endif
