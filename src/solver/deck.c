#include "solver/deck.h"

#include "base/budget.h"
#include "base/threads.h"

/* Stretches are visited in strides of about the golden section, so any few in a row lie apart. */
enum { STRETCHES = 55, STRIDE = 34 };

tw_deck tw_deck_of(const tw_examples *examples, int64_t count, int64_t batch_size)
{
    enum { ENTRY_BYTES = 16, ROW_BYTES = 32 }; /* at most, in a copy */
    const int64_t rows = examples->x.rows;
    const int64_t fitting =
        1 + tw_budget_workspace() /
                (ROW_BYTES + ENTRY_BYTES * (1 + tw_matrix_entries(&examples->x) / rows));
    const int64_t hands = 1 + count / fitting;

    return (tw_deck){
        .examples = examples,
        .hand_rows = tw_round_up(1 + count / hands, batch_size),
        .hand_fits = batch_size <= fitting,
        .stretch_blocks = hands,
    };
}

void tw_deck_shuffle(tw_deck *deck, tw_random *random)
{
    deck->seed = tw_random_bits(random);
    deck->drawn = deck->at = deck->end = 0;
}

static void draw_block(tw_deck *deck)
{
    const int64_t stretch = deck->drawn * STRIDE % STRETCHES, turn = deck->drawn / STRETCHES;
    const int64_t block =
        stretch * deck->stretch_blocks +
        tw_random_place(deck->seed + (uint64_t)stretch, turn, deck->stretch_blocks);
    const tw_range rows =
        tw_share(deck->examples->x.rows, 1, (int)block, (int)(STRETCHES * deck->stretch_blocks));
    deck->at = rows.begin;
    deck->end = rows.end;
    deck->drawn++;
}

void tw_deck_deal(tw_deck *deck, int64_t count, int64_t *rows)
{
    const double *weight = deck->examples->weight;

    for (int64_t dealt = 0; dealt < count; deck->at++) {
        while (deck->at == deck->end)
            draw_block(deck);
        if (!weight || weight[deck->at] > 0.0)
            rows[dealt++] = deck->at;
    }
}
