/* The values in Arrow arrays. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "base/number.h"
#include "base/text.h"
#include "read/arrow.h"
#include "read/elements.h"

enum { SECONDS_IN_DAY = 86400, MOST_LIMBS = 8, CHUNK = 512 };

static const tw_arrow_type UNUSABLE = {.kind = TW_COLUMN_SKIPPED};

/* "d:precision,scale" or "d:precision,scale,bits" */
static tw_arrow_type decimal_type(const char *format)
{
    const char *comma = strchr(format, ',');
    char *rest = NULL;
    if (!comma)
        return UNUSABLE;
    const long scale = strtol(comma + 1, &rest, 10);
    const long limbs = *rest == ',' ? strtol(rest + 1, NULL, 10) / 32 : 4;
    if (limbs < 1 || limbs > MOST_LIMBS)
        return UNUSABLE;
    return (tw_arrow_type){TW_COLUMN_NUMBERS, 'd', .scale = (int)scale, .limbs = (int)limbs};
}

/* Dates and timestamps are dates; durations and times of day are numbers of seconds. */
static tw_arrow_type time_type(char sort, char unit)
{
    const int64_t ticks = unit == 's' ? 1 : unit == 'm' ? 1000 : unit == 'u' ? 1000000 : 1000000000;
    if (sort == 'd' && unit == 'D')
        return (tw_arrow_type){TW_COLUMN_DATES, .storage = 'i'};
    if (sort == 'd' || sort == 's')
        return (tw_arrow_type){TW_COLUMN_DATES, 'l', .ticks = ticks};
    if (sort == 't' || sort == 'D')
        return (tw_arrow_type){TW_COLUMN_NUMBERS, sort == 't' && ticks <= 1000 ? 'i' : 'l',
                               .ticks = ticks};
    return UNUSABLE;
}

tw_arrow_type tw_arrow_type_of(const char *format)
{
    if (strlen(format) == 1 && strchr("nbcCsSiIlLefg", *format))
        return (tw_arrow_type){TW_COLUMN_NUMBERS, .storage = *format};
    if (tw_is(format, "u") || tw_is(format, "U") || tw_is(format, "vu"))
        return (tw_arrow_type){TW_COLUMN_TEXT, .storage = *format};
    if (*format == 'd')
        return decimal_type(format);
    return *format == 't' && strlen(format) >= 3 ? time_type(format[1], format[2]) : UNUSABLE;
}

static bool bit_at(const uint8_t *bits, int64_t at)
{
    return bits[at >> 3] >> (at & 7) & 1;
}

/* NULL if every element is valid. */
static const uint8_t *validity_of(const struct ArrowArray *array)
{
    return array->null_count != 0 && array->n_buffers > 0 ? array->buffers[0] : NULL;
}

/* The position in the slice of the first null from `at` on, or the slice's count. */
static int64_t next_null(tw_arrow_slice slice, int64_t at)
{
    const uint8_t *valid = validity_of(slice.array);
    for (; valid && at < slice.count; at++) {
        const int64_t element = slice.first + at;
        if (valid[element >> 3] == UINT8_MAX)
            at += 7 - (element & 7);
        else if (!bit_at(valid, element))
            return at;
    }
    return slice.count;
}

static double half_to_double(uint16_t bits)
{
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 0 ? ldexp(fraction, -24) : ldexp(1024 + fraction, exponent - 25);
    if (exponent == 31)
        size = fraction ? NAN : INFINITY;
    return bits >> 15 ? -size : size;
}

/* Through its digits, so that it is rounded once, as the same number in a file would be. */
static double decimal_to_double(const tw_arrow_type *type, const uint32_t *element)
{
    enum { DIGITS = 81 }; /* 2^256 has 78 */
    const bool negative = element[type->limbs - 1] >> 31;
    uint32_t limbs[MOST_LIMBS];
    uint64_t carry = negative;
    for (int i = 0; i < type->limbs; i++, carry >>= 32) {
        carry += negative ? ~element[i] : element[i];
        limbs[i] = (uint32_t)carry;
    }

    char text[DIGITS + 16], *first = text + DIGITS;
    for (int used = type->limbs; used > 0;) {
        uint64_t rest = 0;
        for (int i = used - 1; i >= 0; i--) {
            rest = rest << 32 | limbs[i];
            limbs[i] = (uint32_t)(rest / 1000000000);
            rest %= 1000000000;
        }
        for (int digit = 0; digit < 9; digit++, rest /= 10)
            *--first = (char)('0' + rest % 10);
        while (used > 0 && limbs[used - 1] == 0)
            used--;
    }

    char exponent[TW_NUMBER_TEXT_SIZE];
    const size_t length = tw_number_text(0.0 - type->scale, exponent);
    double size = NAN;
    text[DIGITS] = 'e';
    memcpy(text + DIGITS + 1, exponent, length);
    tw_number_scan(first, text + DIGITS + 1 + length, &size);
    return negative ? -size : size;
}

/* Whole seconds are split off first, because nanoseconds since 1970 do not fit in a double. */
static double time_to_double(const tw_arrow_type *type, const void *values, int64_t at)
{
    const int64_t ticks = tw_index_at(values, type->storage == 'i' ? TW_INT32 : TW_INT64, at);
    const int64_t whole = ticks / type->ticks;
    const double seconds = (double)whole + (double)(ticks % type->ticks) / (double)type->ticks;
    return type->kind == TW_COLUMN_DATES ? seconds / SECONDS_IN_DAY : seconds;
}

static void convert_values(const tw_arrow_type *type, tw_arrow_slice slice, double *out)
{
    const void *values = slice.array->buffers[1];

#define EACH(value)                                                      \
    for (int64_t at = slice.first; at < slice.first + slice.count; at++) \
        out[at - slice.first] = (double)(value);                         \
    return
#define PLAIN(letter, type) \
    case letter:            \
        EACH(((const type *)values)[at])

    if (type->ticks > 0) {
        EACH(time_to_double(type, values, at));
    }
    switch (type->storage) {
        PLAIN('c', int8_t);
        PLAIN('C', uint8_t);
        PLAIN('s', int16_t);
        PLAIN('S', uint16_t);
        PLAIN('i', int32_t);
        PLAIN('I', uint32_t);
        PLAIN('l', int64_t);
        PLAIN('L', uint64_t);
        PLAIN('f', float);
        PLAIN('g', double);
    case 'b':
        EACH(bit_at(values, at));
    case 'e':
        EACH(half_to_double(((const uint16_t *)values)[at]));
    default:
        EACH(decimal_to_double(type, (const uint32_t *)values + at * type->limbs));
    }
#undef PLAIN
#undef EACH
}

void tw_arrow_numbers(const tw_arrow_type *type, tw_arrow_slice slice, double *numbers)
{
    if (type->storage == 'n') {
        for (int64_t i = 0; i < slice.count; i++)
            numbers[i] = NAN;
        return;
    }
    convert_values(type, slice, numbers);
    for (int64_t i = next_null(slice, 0); i < slice.count; i = next_null(slice, i + 1))
        numbers[i] = NAN;
}

bool tw_arrow_is_plain(const tw_arrow_type *type, tw_arrow_slice slice)
{
    if (type->storage != 'g')
        return false;

    /* pandas marks its NaNs as null and leaves them in place. */
    const double *values = slice.array->buffers[1];
    for (int64_t i = next_null(slice, 0); i < slice.count; i = next_null(slice, i + 1))
        if (!isnan(values[slice.first + i]))
            return false;
    return true;
}

/* A view is a length and then up to twelve bytes, or else a prefix, a buffer and an offset. */
static void find_views(tw_arrow_slice slice, tw_text *texts)
{
    enum { LONGEST_INLINE = 12 };
    const uint8_t *valid = validity_of(slice.array);
    const void *const *buffers = slice.array->buffers;

    for (int64_t i = 0; i < slice.count; i++) {
        const int32_t *view = (const int32_t *)buffers[1] + 4 * (slice.first + i);
        const int32_t length = !valid || bit_at(valid, slice.first + i) ? view[0] : 0;
        texts[i].length = (size_t)length;
        texts[i].bytes = length <= LONGEST_INLINE ? (const char *)(view + 1)
                                                  : (const char *)buffers[2 + view[2]] + view[3];
    }
}

/* Returns whether eight bytes may be read at the start of each. */
static inline bool find_strings(tw_index_type type, tw_arrow_slice slice, tw_text *texts)
{
    const struct ArrowArray *array = slice.array;
    const void *offsets = array->buffers[1];
    const char *bytes = array->buffers[2] ? array->buffers[2] : "";

    for (int64_t i = 0; i < slice.count; i++) {
        const int64_t begin = tw_index_at(offsets, type, slice.first + i);
        const int64_t end = tw_index_at(offsets, type, slice.first + i + 1);
        texts[i] = (tw_text){bytes + begin, (size_t)(end - begin)};
    }
    for (int64_t i = next_null(slice, 0); i < slice.count; i = next_null(slice, i + 1))
        texts[i].length = 0;
    return tw_index_at(offsets, type, slice.first + slice.count) + 8 <=
           tw_index_at(offsets, type, array->offset + array->length);
}

void tw_arrow_strings(const tw_arrow_type *type, tw_arrow_slice slice, tw_dictionary *dictionary,
                      int32_t *codes)
{
    for (int64_t at = 0; at < slice.count; at += TW_DICTIONARY_BATCH) {
        const tw_arrow_slice batch = {slice.array, slice.first + at,
                                      tw_min(TW_DICTIONARY_BATCH, slice.count - at)};
        tw_text texts[TW_DICTIONARY_BATCH];
        bool padded = true;

        if (type->storage == 'v')
            find_views(batch, texts);
        else
            padded = type->storage == 'u' ? find_strings(TW_INT32, batch, texts)
                                          : find_strings(TW_INT64, batch, texts);
        if (padded)
            tw_dictionary_add_all(dictionary, batch.count, texts, codes + at);
        else
            for (int64_t i = 0; i < batch.count; i++)
                codes[at + i] = tw_dictionary_add(dictionary, texts[i]);
    }
}

static size_t date_text(double days, char text[TW_NUMBER_TEXT_SIZE])
{
    const time_t seconds = (time_t)llround(days * SECONDS_IN_DAY);
    struct tm date;
    if (!gmtime_r(&seconds, &date))
        return tw_number_text(days, text);
    return strftime_l(text, TW_NUMBER_TEXT_SIZE, seconds % SECONDS_IN_DAY ? "%F %T" : "%F", &date,
                      tw_c_locale());
}

void tw_arrow_levels(const tw_arrow_type *type, const struct ArrowArray *values,
                     tw_dictionary *levels, int32_t *level_of)
{
    if (type->kind == TW_COLUMN_TEXT) {
        tw_dictionary raw = {0};
        tw_arrow_strings(type, (tw_arrow_slice){values, values->offset, values->length}, &raw,
                         level_of);
        for (int64_t i = 0; i < values->length; i++)
            if (level_of[i] >= 0)
                level_of[i] =
                    tw_dictionary_add_level(levels, tw_dictionary_text(&raw, level_of[i]));
        levels->failed |= raw.failed;
        tw_dictionary_free(&raw);
        return;
    }

    for (int64_t i = 0; i < values->length; i++) {
        char text[TW_NUMBER_TEXT_SIZE];
        double value = NAN;
        tw_arrow_numbers(type, (tw_arrow_slice){values, values->offset + i, 1}, &value);
        const size_t length = isnan(value)                    ? 0
                              : type->kind == TW_COLUMN_DATES ? date_text(value, text)
                                                              : tw_number_text(value + 0.0, text);
        level_of[i] = tw_dictionary_add(levels, (tw_text){text, length});
    }
}

bool tw_arrow_lookup(const tw_arrow_type *index_type, tw_arrow_slice slice, const int32_t *level_of,
                     int32_t *codes)
{
    const double size = (double)slice.array->dictionary->length;
    bool in_range = true;

    for (int64_t at = 0; at < slice.count; at += CHUNK) {
        const tw_arrow_slice chunk = {slice.array, slice.first + at,
                                      tw_min(CHUNK, slice.count - at)};
        double indices[CHUNK] = {0};
        tw_arrow_numbers(index_type, chunk, indices);
        for (int64_t i = 0; i < chunk.count; i++) {
            if (indices[i] >= 0.0 && indices[i] < size) {
                codes[at + i] = level_of[(int64_t)indices[i]];
            } else {
                codes[at + i] = TW_CODE_MISSING;
                in_range &= isnan(indices[i]) != 0;
            }
        }
    }
    return in_range;
}
