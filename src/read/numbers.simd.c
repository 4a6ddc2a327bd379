/*
 * Converts one cell in each lane. A cell is read backwards from its end in words of eight bytes, so
 * that its digits line up whatever its length; word 0 holds the last eight.
 */
#include "base/simd.h"
#include "read/scan.h"

typedef uint64_t vword __attribute__((vector_size(sizeof(vreal))));
typedef uint32_t vquad __attribute__((vector_size(sizeof(vreal))));
typedef uint16_t vpair __attribute__((vector_size(sizeof(vreal))));
typedef uint8_t vbyte __attribute__((vector_size(sizeof(vreal))));
typedef int8_t vsigned __attribute__((vector_size(sizeof(vreal))));

enum { MOST_WORDS = 3, LONGEST = 23 /* 10^22 is the largest exact power of ten */ };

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

/*
 * (head * 10^8 + tail) / scale, where the numerator is too long for one double and so is kept in
 * two. The rare result that lies too near a tie to be sure of is given up.
 */
TW_INLINE vreal long_quotient(vreal head, vreal tail, vreal scale, vmask *unsure)
{
    const vreal high = fused(head, v_splat(1e8), tail);
    const vreal low = fused(head, v_splat(1e8), -high) + tail;
    const vreal rough = high / scale;
    const vreal rest = (fused(-rough, scale, high) + low) / scale;
    const vreal value = rough + rest * (1.0 + 0x1p-40);

    *unsure |= value != rough + rest * (1.0 - 0x1p-40);
    return value;
}

typedef struct decimal {
    vreal digits[MOST_WORDS]; /* without the mark */
    vreal scale;              /* ten to the number of digits after the mark; 0 without one */
    vmask malformed;
} decimal;

TW_INLINE decimal read_digits(const char *text, const uint32_t *ends, vmask length, uint8_t mark,
                              int words)
{
    const vsigned from_end = (vsigned)((vword){0} + 0x0001020304050607U);
    vword spread = (vword)length | (vword)length << 8;
    spread |= spread << 16;
    spread |= spread << 32;

    vword digits[MOST_WORDS + 1] = {{0}};
    TW_UNROLL
    for (int64_t word = 0; word < words; word++) {
        const vsigned within = (vsigned)spread > from_end + (int8_t)(8 * word);
        digits[word] = (gather(text - 8 * (word + 1), ends) ^ '0' * EVERY_BYTE) & (vword)within;
    }

    /* Everything before the mark moves up a byte to cover it. A second mark stays, and is caught.
     */
    decimal number = {0};
    vword marked = {0}, strays = {0};
    double unit = 1.0;
    TW_UNROLL
    for (int word = 0; word < words; word++, unit *= 1e8) {
        const vword marks = (vword)((vbyte)digits[word] == (uint8_t)(mark ^ '0'));
        const vword tops = marks & EVERY_BYTE << 7;
        const vword here = (vword)(marks != 0);
        const vword moving = ((tops ^ (tops - 1)) & here) | marked;
        const vword moved = digits[word] << 8 | digits[word + 1] >> 56;
        const vword closed = (digits[word] & ~moving) | (moved & moving);

        strays |= (vword)((vbyte)closed > 9);
        marked |= here;
        number.digits[word] = fold(closed);
        number.scale += fold(marks & EVERY_BYTE) * unit;
    }
    number.malformed = (vmask)(strays != 0);
    return number;
}

typedef struct sightings {
    vmask other, mark, fraction;
} sightings;

/* Converts from cell `at` on, and returns where it stopped: at a cell that needs more words. */
TW_INLINE int64_t convert_run(const tw_spans *spans, int64_t at, uint8_t mark, int words,
                              double *values, sightings *met)
{
    const char *const text = spans->text;
    const int64_t count = spans->count;

    for (; at < count; at += TW_LANES) {
        const vword head = gather(text, spans->begin + at);
        const vmask negative = (vmask)((head & 0xff) == '-');
        const vmask length = widen(spans->end + at) - widen(spans->begin + at) + negative;
        const vmask too_long = length > LONGEST;
        if (words < MOST_WORDS && v_any((length > 8 * (int64_t)words) & ~too_long))
            break;

        const decimal number = read_digits(text, spans->end + at, length, mark, words);
        const vmask marked = number.scale > 0.0;
        const vword unsigned_head = head >> ((vword)negative & 8);
        const vmask padded = (vmask)((unsigned_head & 0xf0ff) == 0x3030) & (length > 1);
        vmask other = number.malformed | too_long | padded | (length + marked < 1);

        /* Both operands are exact, so one division rounds correctly (Clinger, 1990). */
        const vreal scale = v_select(marked, number.scale, 1.0);
        vreal value = number.digits[0];
        if (words == MOST_WORDS)
            value = long_quotient(number.digits[2] * 1e8 + number.digits[1], value, scale, &other);
        else
            value = (words == 1 ? value : number.digits[1] * 1e8 + value) / scale;

        const vmask like_thousands = (scale == 1e3) & (value >= 1.0) & (value < 1e3);
        met->other |= other;
        met->mark |= marked & ~other;
        met->fraction |= marked & ~other & ~like_thousands;
        value = (vreal)((vmask)value | (negative & INT64_MIN));
        v_store_some(values + at, v_select(other, (double)NAN, value), count - at);
    }
    return at;
}

unsigned TW_VARIANT(tw_convert_plain)(tw_spans *spans, char decimal_mark, double *values)
{
    for (int64_t at = spans->count; at % TW_LANES != 0; at++) {
        spans->begin[at] = spans->begin[0];
        spans->end[at] = spans->end[0];
    }

    sightings met = {0};
    int64_t at = convert_run(spans, 0, (uint8_t)decimal_mark, 1, values, &met);
    at = convert_run(spans, at, (uint8_t)decimal_mark, 2, values, &met);
    convert_run(spans, at, (uint8_t)decimal_mark, MOST_WORDS, values, &met);

    return (v_any(met.other) ? TW_MET_OTHER : 0U) | (v_any(met.mark) ? TW_MET_MARK : 0U) |
           (v_any(met.fraction) ? TW_MET_FRACTION : 0U);
}
