/* HyperLogLog (Flajolet, Fusy, Gandouet and Meunier, 2007), good to 0.4%. */
#include "read/census.h"

#include <inttypes.h>
#include <math.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/budget.h"
#include "read/typing.h"

enum { BUCKET_BITS = 16, BUCKETS = 1 << BUCKET_BITS };

/* Fewer levels make an ordinary factor. One text in so many is read, to tell labels from numbers.
 */
enum { LEAST_LEVELS = 1 << 14, READ_EVERY = 64 };

struct tw_census {
    uint8_t rank[BUCKETS]; /* 1 more than the longest run of zeros that a hash has shown */
    tw_evidence evidence;
};

static void absorb(tw_census *census, tw_dictionary *dictionary, tw_arena *arena)
{
    for (int32_t code = 0; code < dictionary->count; code++) {
        const tw_text text = tw_dictionary_text(dictionary, code);
        const uint64_t hash = XXH3_64bits(text.bytes, text.length);
        uint8_t *rank = &census->rank[hash % BUCKETS];
        *rank = (uint8_t)tw_max(*rank, 1 + __builtin_clzll(hash | 1));
        if (code % READ_EVERY == 0) {
            const tw_cell cell = tw_cell_read(tw_cell_inside(text), &(tw_missing){0});
            tw_evidence_add(&census->evidence, &cell, text, 0, 1, arena);
        }
    }
    arena->failed |= dictionary->failed;
    tw_dictionary_free(dictionary);
}

/* The column to give up, or -1 if the dictionaries fit. */
static int64_t find_excess(const tw_dictionaries *all)
{
    int64_t bytes = 0, largest = -1, most_levels = LEAST_LEVELS;

    for (int64_t j = 0; j < all->columns; j++) {
        for (int part = 0; !all->census[j] && part < all->parts; part++) {
            const tw_dictionary *dictionary = all->at(all->context, j, part);
            bytes += dictionary ? tw_dictionary_bytes(dictionary) : 0;
            if (dictionary && dictionary->count > most_levels) {
                most_levels = dictionary->count;
                largest = j;
            }
        }
    }
    return largest >= 0 && bytes > 2 * tw_budget_workspace() ? largest : -1;
}

void tw_census_review(const tw_dictionaries *all, tw_arena *arena)
{
    for (int64_t j; !arena->failed && (j = find_excess(all)) >= 0;)
        all->census[j] = TW_NEW(arena, tw_census, 1);

    for (int64_t j = 0; j < all->columns; j++) {
        for (int part = 0; all->census[j] && part < all->parts; part++) {
            tw_dictionary *dictionary = all->at(all->context, j, part);
            if (dictionary)
                absorb(all->census[j], dictionary, arena);
        }
    }
}

static double estimate(const tw_census *census)
{
    double sum = 0.0, empty = 0.0;
    for (int i = 0; i < BUCKETS; i++) {
        sum += ldexp(1.0, -census->rank[i]);
        empty += census->rank[i] == 0;
    }
    const double count = 0.7213 * BUCKETS * BUCKETS / sum;
    return count < 3.0 * BUCKETS && empty > 0.0 ? BUCKETS * log(BUCKETS / empty) : count;
}

void tw_census_finish(const tw_census *census, int64_t rows, const int32_t *codes,
                      tw_column *column, tw_arena *arena)
{
    tw_variety variety = {0};
    for (int64_t i = 0; i < rows; i++)
        variety.filled += codes[i] >= 0;
    variety.distinct = tw_min(llround(estimate(census)), variety.filled);

    const bool labels = tw_kind_of(&census->evidence, TW_WANT_INFERRED) == TW_COLUMN_TEXT;
    column->kind = TW_COLUMN_TEXT;
    column->estimated = labels ? variety : (tw_variety){0};
    tw_column_fault(column, arena,
                    "column '%s' has about %" PRId64 " distinct texts, too many to keep in the "
                    "%" PRId64 " MB that --memory allows; raise that, %sor --drop the column",
                    column->name, variety.distinct, tw_budget_bytes() >> 20,
                    labels ? "" : "give it as numbers or dates, ");
}
