/* Numbers as categories. */
#include <math.h>
#include <string.h>
#include <time.h>

#include "base/number.h"
#include "prepare/levels.h"

enum { FIRST_SLOT_BITS = 8, SECONDS_IN_DAY = 86400 };

/* An open hash table, kept sparse so that a column of few values next to never probes twice. */
typedef struct number_set {
    struct slot {
        uint64_t bits;
        int32_t code_plus_one;
    } * slots;
    int slot_bits;
    int64_t count;
    tw_arena arena;
} number_set;

static inline struct slot *find_slot(const number_set *set, uint64_t bits)
{
    const uint64_t mask = (UINT64_C(1) << set->slot_bits) - 1;
    uint64_t at = ((bits ^ (bits >> 32)) * 0x9e3779b97f4a7c15U) >> (64 - set->slot_bits);
    while (set->slots[at].bits != bits && set->slots[at].code_plus_one)
        at = (at + 1) & mask;
    return &set->slots[at];
}

static bool grow(number_set *set)
{
    number_set old = *set;
    const int64_t old_size = old.slots ? INT64_C(1) << old.slot_bits : 0;

    set->arena = (tw_arena){0};
    set->slot_bits = old.slots ? old.slot_bits + 1 : FIRST_SLOT_BITS;
    set->slots = TW_NEW(&set->arena, struct slot, INT64_C(1) << set->slot_bits);
    for (int64_t i = 0; set->slots && i < old_size; i++)
        if (old.slots[i].code_plus_one)
            *find_slot(set, old.slots[i].bits) = old.slots[i];
    tw_arena_free(&old.arena);
    return set->slots && set->count < INT32_MAX / 2;
}

static bool fill_codes(number_set *set, int64_t rows, const double *numbers, int32_t *codes)
{
    for (int64_t i = 0; i < rows; i++) {
        const double value = numbers[i] + 0.0; /* -0 becomes 0 */
        if (isnan(value)) {
            codes[i] = -1;
            continue;
        }
        uint64_t bits = 0;
        memcpy(&bits, &value, sizeof bits);
        struct slot *slot = find_slot(set, bits);
        if (slot->code_plus_one) {
            codes[i] = slot->code_plus_one - 1;
            continue;
        }
        codes[i] = (int32_t)set->count++;
        *slot = (struct slot){bits, (int32_t)set->count};
        const int64_t slots_each = set->count < 1024 ? 16 : 2;
        if ((set->count * slots_each) >> set->slot_bits && !grow(set))
            return false;
    }
    return true;
}

tw_status tw_code_numbers(int64_t rows, const double *numbers, tw_arena *arena, tw_coding *coding,
                          const double **distinct, tw_error *err)
{
    number_set set = {0};
    int32_t *codes = TW_NEW(arena, int32_t, rows);
    const bool coded = codes && grow(&set) && fill_codes(&set, rows, numbers, codes);
    double *values = coded ? TW_NEW(arena, double, set.count) : NULL;

    for (int64_t i = 0; values && i < INT64_C(1) << set.slot_bits; i++)
        if (set.slots[i].code_plus_one)
            memcpy(&values[set.slots[i].code_plus_one - 1], &set.slots[i].bits, sizeof *values);
    tw_arena_free(&set.arena);

    *coding = (tw_coding){.codes = codes, .count = set.count};
    *distinct = values;
    return values ? TW_OK : TW_FAIL_MEMORY(err);
}

double *tw_code_weights(int64_t rows, const tw_coding *coding, const double *weight,
                        tw_arena *arena)
{
    /* Neighbouring rows often share a code: separate sums keep them from waiting on each other. */
    enum { SUMS = 4 };
    const int64_t size = coding->count + 1;
    const int64_t room = SUMS * size;
    double *sums = TW_NEW(arena, double, room);
    if (!sums)
        return NULL;

    for (int64_t i = 0; i < rows; i++)
        sums[(coding->codes[i] + 1) * (int64_t)SUMS + (i & (SUMS - 1))] += weight ? weight[i] : 1.0;
    for (int64_t code = 0; code < size; code++) {
        const double *parts = sums + code * SUMS;
        sums[code] = (parts[0] + parts[1]) + (parts[2] + parts[3]);
    }
    return sums + 1;
}

void tw_date_text(double days, char text[TW_NUMBER_TEXT_SIZE])
{
    const time_t seconds = (time_t)llround(days * SECONDS_IN_DAY);
    const char *format = seconds % SECONDS_IN_DAY ? "%Y-%m-%d %H:%M:%S" : "%Y-%m-%d";
    struct tm date;
    if (!gmtime_r(&seconds, &date) || !strftime(text, TW_NUMBER_TEXT_SIZE, format, &date))
        tw_number_text(days, text);
}

tw_status tw_column_as_text(tw_column *column, int64_t rows, tw_arena *arena, tw_error *err)
{
    if (column->kind == TW_COLUMN_TEXT)
        return TW_OK;

    tw_coding coding;
    const double *distinct = NULL;
    TW_CHECK(tw_code_numbers(rows, column->numbers, arena, &coding, &distinct, err));

    const char **levels = TW_NEW(arena, const char *, coding.count);
    char *text = tw_arena_alloc(arena, coding.count, TW_NUMBER_TEXT_SIZE);
    if (!levels || !text)
        return TW_FAIL_MEMORY(err);
    for (int64_t i = 0; i < coding.count; i++, text += TW_NUMBER_TEXT_SIZE) {
        if (column->kind == TW_COLUMN_DATES)
            tw_date_text(distinct[i], text);
        else
            tw_number_text(distinct[i], text);
        levels[i] = text;
    }
    *column = (tw_column){
        .name = column->name,
        .kind = TW_COLUMN_TEXT,
        .codes = coding.codes,
        .levels = levels,
        .level_count = (int32_t)coding.count,
    };
    return TW_OK;
}
