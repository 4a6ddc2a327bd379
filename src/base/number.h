/* Numbers to text and back: exact, quick and the same in every locale. */
#ifndef TW_BASE_NUMBER_H
#define TW_BASE_NUMBER_H

#include <stdbool.h>
#include <stddef.h>
#include <thalweg/status.h>

TW_BEGIN_DECLS

enum { TW_NUMBER_TEXT_SIZE = 32 };

/*
 * Parses the number that starts at `begin`, "inf" and "nan" included, and returns where it ends, or
 * NULL if there is none. Overflow gives an infinity and underflow a zero.
 */
const char *tw_number_scan(const char *begin, const char *end, double *value);

/* Whether the whole of `text`, blanks around it aside, is one number. */
bool tw_number_parse(const char *text, size_t length, double *value);

/* Writes the shortest terminated text that reads back as `value`, and returns its length. */
size_t tw_number_text(double value, char text[TW_NUMBER_TEXT_SIZE]);

TW_END_DECLS

#endif
