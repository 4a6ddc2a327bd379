/* Finds cells 64 bytes at a time. A mask has one bit for each byte of such a block. */
#ifdef __SSE2__
#include <immintrin.h>
#endif

#include "base/simd.h"
#include "read/scan.h"

enum { BLOCK = 64 };

typedef char vchar __attribute__((vector_size(sizeof(vreal))));

TW_INLINE uint64_t matches_in_vector(vchar bytes, char sought)
{
#if TW_LANES == 8
    return _mm512_cmpeq_epi8_mask((__m512i)bytes, _mm512_set1_epi8(sought));
#elif TW_LANES == 4
    return (uint32_t)_mm256_movemask_epi8((__m256i)(bytes == sought));
#elif defined(__SSE2__)
    return (uint32_t)_mm_movemask_epi8((__m128i)(bytes == sought));
#else
    /* Each byte keeps a bit of its own, and the product sums the bytes into the highest. */
    const vmask bits = (vmask)(bytes == sought) & (int64_t)0x8040201008040201U;
    const uint64_t every_byte = 0x0101010101010101U;
    return (bits[0] * every_byte >> 56) | (bits[1] * every_byte >> 56) << 8;
#endif
}

TW_INLINE uint64_t matches(const char *block, char sought)
{
    uint64_t mask = 0;
    TW_UNROLL
    for (size_t at = 0; at < BLOCK; at += sizeof(vchar)) {
        vchar bytes;
        memcpy(&bytes, block + at, sizeof bytes);
        mask |= matches_in_vector(bytes, sought) << at;
    }
    return mask;
}

/* A carriage return ends a line unless a line feed is about to. */
TW_INLINE uint64_t line_ends_in(const char *block)
{
    const uint64_t feeds = matches(block, '\n'), returns = matches(block, '\r');
    return feeds | (returns & ~(feeds >> 1 | (uint64_t)(block[BLOCK] == '\n') << 63));
}

typedef struct quoting {
    char separator;
    bool inside;
    int64_t opened, closed; /* where the latest quoted cell began, and its latest quote ended */
} quoting;

TW_INLINE bool ends_cell(char byte, char separator)
{
    return byte == separator || byte == '\n' || byte == '\r';
}

/* Elsewhere in a cell, a quote is just a character, as in 5" pipe. */
static bool starts_cell(const tw_piece *piece, char separator, int64_t at)
{
    while (at > piece->begin && piece->text[at - 1] == ' ' && separator != ' ')
        at--;
    return at == piece->begin || ends_cell(piece->text[at - 1], separator);
}

/* A lone quote pairs up with the one that opens a later cell, and would hide the rows between. */
static void check_for_runaway(tw_piece *piece, quoting state)
{
    int64_t after = state.closed + 1;
    while (after < piece->limit && piece->text[after] == ' ' && state.separator != ' ')
        after++;
    if (after == piece->limit || ends_cell(piece->text[after], state.separator))
        return;
    for (int64_t at = state.opened; at < state.closed && piece->runaway < 0; at++)
        if (piece->text[at] == '\n' || piece->text[at] == '\r')
            piece->runaway = state.opened;
}

/* The bytes of a block that lie within quotes. */
TW_INLINE uint64_t quoted_bytes(tw_piece *piece, quoting *state, uint32_t block, uint64_t quotes,
                                uint64_t breaks)
{
    const uint64_t after_break = breaks << 1, before_break_or_quote = (breaks | quotes) >> 1;
    uint64_t quoted = state->inside ? UINT64_MAX : 0;

    for (; quotes; quotes &= quotes - 1) {
        const uint64_t bit = quotes & -quotes;
        const int64_t at = block + __builtin_ctzll(quotes);
        if (state->inside) {
            state->closed = at;
            if (!(bit & before_break_or_quote) && piece->text[at + 1] != '"')
                check_for_runaway(piece, *state);
        } else if (at != state->closed + 1) { /* else it is the second of a doubled quote */
            if (!(bit & after_break) && !starts_cell(piece, state->separator, at))
                continue;
            state->opened = at;
        }
        state->inside = !state->inside;
        quoted ^= -bit;
    }
    return quoted;
}

/* Writes in runs of eight, past the last bit if need be, which saves a mispredicted branch. */
TW_INLINE void append_positions(uint32_t *out, uint32_t base, uint64_t mask)
{
    do {
        TW_UNROLL
        for (int i = 0; i < 8; i++, mask &= mask - 1)
            out[i] = base + (mask ? (uint32_t)__builtin_ctzll(mask) : BLOCK);
        out += 8;
    } while (mask);
}

void TW_VARIANT(tw_find_cells)(tw_syntax syntax, tw_piece *piece)
{
    const char *const text = piece->text;
    const uint32_t limit = piece->limit;
    uint32_t *const starts = piece->starts;
    tw_record *record = piece->records;
    quoting state = {.separator = syntax.separators[0], .closed = -2};
    uint32_t cells = 0, lines = 0, first = 0, first_line = 0;

    starts[0] = piece->begin;
    piece->runaway = -1;
    for (uint32_t block = piece->begin; block < limit; block += BLOCK) {
        const char *bytes = text + block;
        const uint64_t wanted =
            limit - block < BLOCK ? ~(UINT64_MAX << (limit - block)) : UINT64_MAX;
        const uint64_t line_ends = line_ends_in(bytes) & wanted;
        const uint64_t others =
            syntax.quotes ? matches(bytes, '"') & wanted : matches(bytes, syntax.separators[1]);
        uint64_t breaks = (line_ends | matches(bytes, syntax.separators[0])) & wanted;

        if (!syntax.quotes)
            breaks |= others & wanted;
        else if (others || state.inside)
            breaks &= ~quoted_bytes(piece, &state, block, others, breaks);
        append_positions(starts + cells + 1, block + 1, breaks);

        for (uint64_t ends = line_ends; ends; ends &= ends - 1) {
            lines++;
            if (!(ends & -ends & breaks))
                continue;
            const uint32_t next =
                cells + (uint32_t)__builtin_popcountll(breaks & (ends ^ (ends - 1)));
            *record++ = (tw_record){.first = first, .cells = next - first, .line = first_line};
            first = next;
            first_line = lines;
        }
        cells += (uint32_t)__builtin_popcountll(breaks);
    }
    piece->count = record - piece->records;
    piece->end = starts[first];
    piece->lines = first_line;
}
