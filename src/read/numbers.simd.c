/*
 * Converts one cell in each lane. A cell is read backwards from its end in words of eight bytes, so
 * that its digits line up whatever its length; word 0 holds the last eight. Each step is a loop
 * of its own over the tile, because the processor overlaps short loops better than one long one.
 */
#include "base/simd.h"
#include "read/scan.h"

typedef uint64_t vword __attribute__((vector_size(sizeof(vreal))));
typedef uint32_t vquad __attribute__((vector_size(sizeof(vreal))));
typedef uint16_t vpair __attribute__((vector_size(sizeof(vreal))));
typedef uint8_t vbyte __attribute__((vector_size(sizeof(vreal))));
typedef int8_t vsigned __attribute__((vector_size(sizeof(vreal))));

/* 10^22 is the largest power of ten that a double holds exactly. */
enum { LARGEST_EXPONENT = 22, LONGEST = LARGEST_EXPONENT + 1, MOST_WORDS = 3 };

static const uint64_t EVERY_BYTE = 0x0101010101010101U;

TW_INLINE vword gather(const char *text, const uint32_t *positions)
{
    vword words;
    TW_UNROLL
    for (int lane = 0; lane < TW_LANES; lane++) {
        uint64_t word = 0;
        memcpy(&word, text + positions[lane], sizeof word);
        words[lane] = word;
    }
    return words;
}

TW_INLINE vmask widen(const uint32_t *positions)
{
    vmask wide;
    TW_UNROLL
    for (int lane = 0; lane < TW_LANES; lane++)
        wide[lane] = positions[lane];
    return wide;
}

/* Eight digits, one in a byte and the highest first, as a number. */
TW_INLINE vreal fold(vword digits)
{
    const vpair twos = ((vpair)digits * (10 << 8 | 1)) >> 8;
    const vword fours = (vword)(((vquad)twos * (100 << 16 | 1)) >> 16);

    /* An integer in the low bits of 2^52 adds to it exactly. */
    const vword two_52 = (vword)v_splat(0x1p52);
    const vreal high = (vreal)((fours & UINT32_MAX) | two_52) - 0x1p52;
    const vreal low = (vreal)((fours >> 32) | two_52) - 0x1p52;
    return high * 1e4 + low;
}

TW_INLINE vreal fused(vreal a, vreal b, vreal c)
{
    TW_UNROLL
    for (int lane = 0; lane < TW_LANES; lane++)
        c[lane] = fma(a[lane], b[lane], c[lane]);
    return c;
}

/* A tile on its way. A cell that is not a plain number gets the length 0, and then the scale NaN.
 */
typedef struct progress {
    int64_t groups;
    vmask negative[TW_TILE / TW_LANES];
    vmask length[TW_TILE / TW_LANES]; /* without the sign */
    vreal head[TW_TILE / TW_LANES];   /* the digits, without the mark, are head * 10^8 + tail */
    vreal tail[TW_TILE / TW_LANES];
    vreal scale[TW_TILE / TW_LANES]; /* ten to the number of digits after the mark; 0 without one */
} progress;

/* Returns how many words the longest cell needs. */
TW_INLINE int measure(const tw_spans *spans, progress *tile)
{
    vmask reach = (vmask)(vword){0};
    for (int64_t group = 0, at = 0; group < tile->groups; group++, at += TW_LANES) {
        const vword start = gather(spans->text, spans->begin + at);
        const vmask negative = (vmask)((start & 0xff) == '-');
        const vmask length = widen(spans->end + at) - widen(spans->begin + at) + negative;
        const vword digits = start >> ((vword)negative & 8);
        const vmask padded = (vmask)((digits & 0xf0ff) == 0x3030) & (length > 1);
        const vmask usable = length & ~(padded | (length > LONGEST));

        tile->negative[group] = negative;
        tile->length[group] = usable;
        reach |= (usable - 1) & (usable > 0);
    }
    return v_any(reach >= 16) ? 3 : v_any(reach >= 8) ? 2 : 1;
}

TW_INLINE void read_digits(const tw_spans *spans, uint8_t mark, int words, int64_t group,
                           progress *tile)
{
    const vsigned from_end = (vsigned)((vword){0} + 0x0001020304050607U);
    const vmask length = tile->length[group];
    vword spread = (vword)length | (vword)length << 8;
    spread |= spread << 16;
    spread |= spread << 32;

    vword digits[MOST_WORDS + 1] = {{0}};
    TW_UNROLL
    for (int64_t word = 0; word < words; word++) {
        const vword bytes = gather(spans->text - 8 * (word + 1), spans->end + group * TW_LANES);
        const vsigned within = (vsigned)spread > from_end + (int8_t)(8 * word);
        digits[word] = (bytes ^ '0' * EVERY_BYTE) & (vword)within;
    }

    /* Everything before the mark moves up a byte to cover it. A second mark stays, and is caught.
     */
    vreal values[MOST_WORDS] = {{0}}, scale = {0};
    vword marked = {0}, strays = {0};
    TW_UNROLL
    for (int word = 0; word < words; word++) {
        const vword marks = (vword)((vbyte)digits[word] == (uint8_t)(mark ^ '0'));
        const vword tops = marks & EVERY_BYTE << 7;
        const vword here = (vword)(marks != 0);
        const vword moving = ((tops ^ (tops - 1)) & here) | marked;
        const vword moved = digits[word] << 8 | digits[word + 1] >> 56;
        const vword closed = (digits[word] & ~moving) | (moved & moving);
        const vreal place = fold(marks & EVERY_BYTE);

        strays |= (vword)((vbyte)closed > 9);
        marked |= here;
        values[word] = fold(closed);
        scale = word == 0 ? place : scale + place * (word == 1 ? 1e8 : 1e16);
    }
    const vmask malformed = (vmask)(strays != 0) | (length + (vmask)marked < 1);
    tile->tail[group] = values[0];
    tile->head[group] = words == MOST_WORDS ? values[2] * 1e8 + values[1] : values[1];
    tile->scale[group] = (vreal)((vmask)scale | malformed); /* all ones are NaN */
}

/*
 * The numerator is too long for one double, and so is kept in two. The rare result that lies too
 * near a tie to be sure of is NaN.
 */
TW_INLINE vreal long_quotient(vreal head, vreal tail, vreal scale)
{
    const vreal high = fused(head, v_splat(1e8), tail);
    const vreal low = fused(head, v_splat(1e8), -high) + tail;
    const vreal rough = high / scale;
    const vreal rest = (fused(-rough, scale, high) + low) / scale;
    const vreal value = rough + rest * (1.0 + 0x1p-40);
    return (vreal)((vmask)value | (value != rough + rest * (1.0 - 0x1p-40)));
}

/* A number's exponent, as the two powers of ten by which it changes the scale. */
typedef struct exponents {
    double up[TW_TILE], down[TW_TILE];
} exponents;

TW_INLINE vreal scale_of(const progress *tile, int64_t group, const exponents *powers)
{
    const vreal scale = v_at_least(tile->scale[group], 1.0);
    if (!powers)
        return scale;
    const int64_t at = group * TW_LANES;
    const vreal moved = scale * v_load(powers->up + at) / v_load(powers->down + at);
    return (vreal)((vmask)moved | (moved < 1.0) | (moved > 1e22));
}

/* Returns whether any cell was left as NaN. */
TW_INLINE bool convert_words(const tw_spans *spans, uint8_t mark, int words,
                             const exponents *powers, progress *tile, double *values,
                             tw_conversion *outcome)
{
    const int64_t count = spans->count;
    vmask left = (vmask)(vword){0}, marks = left, fractions = left;

    for (int64_t group = 0; group < tile->groups; group++)
        read_digits(spans, mark, words, group, tile);

    for (int64_t group = 0, at = 0; at < count; group++, at += TW_LANES) {
        const vreal head = tile->head[group], tail = tile->tail[group];
        const vreal scale = scale_of(tile, group, powers);
        const vmask marked = tile->scale[group] > 0.0;

        /* Where both operands are exact, one division rounds correctly (Clinger, 1990). */
        vreal value = head * 1e8 + tail;
        value = words == MOST_WORDS ? long_quotient(head, tail, scale) : value / scale;

        left |= ~(value >= 0.0);
        marks |= marked;
        fractions |= marked & ~((scale == 1e3) & (value >= 1.0) & (value < 1e3));
        value = (vreal)((vmask)value | (tile->negative[group] & INT64_MIN));
        v_store_some(values + at, value, count - at);
    }
    outcome->met_mark |= v_any(marks);
    outcome->met_fraction |= v_any(powers ? marks : fractions);
    return v_any(left);
}

TW_INLINE void fill_last_group(tw_spans *spans)
{
    for (int64_t at = spans->count; at % TW_LANES != 0; at++) {
        spans->begin[at] = spans->begin[0];
        spans->end[at] = spans->end[0];
    }
}

/*
 * Counts and codes fit in one word and need no division. Empty cells and words such as NA are
 * `left` as NaN. Any other cell may be a number of another form, and then this gives up.
 */
TW_INLINE bool convert_short_integers(const tw_spans *spans, double *values, bool *left)
{
    const int64_t count = spans->count;
    vmask all_left = (vmask)(vword){0};

    for (int64_t at = 0; at < count; at += TW_LANES) {
        const vmask length = widen(spans->end + at) - widen(spans->begin + at);
        const vword bytes = gather(spans->text - 8, spans->end + at);
        const vmask negative = (vmask)((bytes >> (vword)(-8 * length & 63) & 0xff) == '-');
        const vmask digit_count = length + negative;
        const vword before = (vword)(-8 * digit_count & 63);
        const vword leading = (bytes ^ '0' * EVERY_BYTE) >> before, digits = leading << before;
        const vmask padded = (vmask)((leading & 0xff) == 0) & (digit_count > 1);
        const vmask other =
            (vmask)((vword)((vbyte)digits > 9) != 0) | padded | (length > 8) | (digit_count < 1);

        if (v_any(other & (length > 0) & ((vmask)(bytes >> 56) < 'A')))
            return false;
        all_left |= other;
        v_store_some(values + at, (vreal)((vmask)fold(digits) | (negative & INT64_MIN) | other),
                     count - at);
    }
    *left = v_any(all_left);
    return true;
}

TW_INLINE bool convert(const tw_spans *spans, uint8_t mark, const exponents *powers, double *values,
                       tw_conversion *outcome)
{
    progress tile;
    tile.groups = (spans->count + TW_LANES - 1) / TW_LANES;
    const int words = measure(spans, &tile);

    /* Sixteen digits may be inexact in a double, which is harmless only if nothing divides them. */
    if (words == MOST_WORDS || powers)
        return convert_words(spans, mark, MOST_WORDS, powers, &tile, values, outcome);
    return words == 1 ? convert_words(spans, mark, 1, NULL, &tile, values, outcome)
                      : convert_words(spans, mark, 2, NULL, &tile, values, outcome);
}

static void list_left(int64_t count, const double *values, tw_conversion *outcome)
{
    int left = 0;
    for (int64_t i = 0; i < count; i++) {
        outcome->left[left] = (uint8_t)i;
        left += isnan(values[i]) != 0;
    }
    outcome->left_count = left;
}

/* The length of an ending such as e-05 or E3, or 0 if there is none. The text before is padded. */
TW_INLINE uint32_t exponent_length(const char *end, int *exponent)
{
    const unsigned ones = (unsigned)end[-1] - '0', tens = (unsigned)end[-2] - '0';
    const int digits = tens <= 9 ? 2 : 1;
    const char sign = end[-digits - 1];
    const int length = digits + (sign == '-' || sign == '+') + 1;

    *exponent = (int)(tens <= 9 ? 10 * tens + ones : ones);
    if (ones > 9 || *exponent > LARGEST_EXPONENT || (end[-length] | 0x20) != 'e')
        return 0;
    *exponent *= 1 - 2 * (sign == '-');
    return (uint32_t)length;
}

/* Tries the cells that are left once more, without their exponents. */
static void convert_scientific(const tw_spans *spans, uint8_t mark, double *values,
                               tw_conversion *outcome)
{
    static const double POWERS[LARGEST_EXPONENT + 1] = {
        1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
        1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
    };
    tw_spans significands;
    exponents powers;
    uint8_t origin[TW_TILE];
    int64_t count = 0;

    for (int k = 0; k < outcome->left_count; k++) {
        const uint32_t begin = spans->begin[outcome->left[k]], end = spans->end[outcome->left[k]];
        int exponent = 0;
        const uint32_t length = end - begin > 2 ? exponent_length(spans->text + end, &exponent) : 0;
        if (length == 0 || length >= end - begin)
            continue;
        significands.begin[count] = begin;
        significands.end[count] = end - length;
        powers.up[count] = POWERS[tw_max(-exponent, 0)];
        powers.down[count] = POWERS[tw_max(exponent, 0)];
        origin[count++] = outcome->left[k];
    }
    if (count == 0)
        return;

    double results[TW_TILE];
    for (int64_t at = count; at % TW_LANES != 0; at++)
        powers.up[at] = powers.down[at] = 1.0;
    significands.text = spans->text;
    significands.count = count;
    fill_last_group(&significands);
    convert(&significands, mark, &powers, results, outcome);
    for (int64_t i = 0; i < count; i++)
        values[origin[i]] = results[i];
    list_left(spans->count, values, outcome);
}

void TW_VARIANT(tw_convert_plain)(tw_spans *spans, char decimal_mark, double *values,
                                  tw_conversion *outcome)
{
    bool left = false;

    outcome->met_mark = outcome->met_fraction = false;
    outcome->left_count = 0;
    fill_last_group(spans);
    if (convert_short_integers(spans, values, &left)) {
        if (left)
            list_left(spans->count, values, outcome);
    } else if (convert(spans, (uint8_t)decimal_mark, NULL, values, outcome)) {
        list_left(spans->count, values, outcome);
        convert_scientific(spans, (uint8_t)decimal_mark, values, outcome);
    }
}
