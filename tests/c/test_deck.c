#include "base/budget.h"
#include "check.h"
#include "solver/deck.h"

enum { ROWS = 100003, BATCH = 7, TENTHS = 10 };

static double weight[ROWS];
static int64_t order[ROWS], last_order[ROWS];

/* Every third row has no weight. The memory holds about 2,000 rows. */
static tw_deck new_deck(int64_t *count)
{
    static const tw_block ones = {.kind = TW_BLOCK_ONES, .columns = 1};
    static const tw_examples examples = {{ROWS, 1, 1, .blocks = &ones}, .weight = weight};
    tw_budget budget;

    *count = 0;
    for (int64_t i = 0; i < ROWS; i++) {
        weight[i] = i % 3 != 0;
        *count += i % 3 != 0;
    }
    tw_budget_enter(&budget, &(tw_options){.memory = 1 << 20});
    const tw_deck deck = tw_deck_of(&examples, *count, BATCH);
    assert_ok(tw_budget_leave(&budget, TW_OK, &err));
    return deck;
}

static void deal_epoch(tw_deck *deck, tw_random *random, int64_t count)
{
    tw_deck_shuffle(deck, random);
    for (int64_t first = 0; first < count; first += deck->hand_rows)
        tw_deck_deal(deck, tw_min(deck->hand_rows, count - first), order + first);
}

static void each_epoch_deals_each_row_once_in_a_new_order(void **state)
{
    static int times[ROWS];
    int64_t count = 0;
    tw_deck deck = new_deck(&count);
    tw_random random = {1};

    assert_true(deck.hand_fits && deck.hand_rows % BATCH == 0 && deck.hand_rows < ROWS / 20);
    for (int epoch = 1; epoch <= 3; epoch++) {
        deal_epoch(&deck, &random, count);
        int64_t unmoved = 0;
        for (int64_t i = 0; i < count; i++) {
            times[order[i]]++;
            unmoved += order[i] == last_order[i];
            last_order[i] = order[i];
        }
        for (int64_t i = 0; i < ROWS; i++)
            assert_int_equal(times[i], weight[i] > 0.0 ? epoch : 0);
        assert_true(unmoved < count / 10);
    }
}

static void a_hand_draws_evenly_on_all_parts_of_the_rows(void **state)
{
    int64_t count = 0;
    tw_deck deck = new_deck(&count);

    deal_epoch(&deck, &(tw_random){2}, count);
    for (int64_t first = 0; first + deck.hand_rows <= count; first += deck.hand_rows) {
        double share[TENTHS] = {0};
        for (int64_t i = first; i < first + deck.hand_rows; i++)
            share[order[i] * TENTHS / ROWS] += 1.0 / (double)deck.hand_rows;
        for (int tenth = 0; tenth < TENTHS; tenth++)
            assert_close(share[tenth], 1.0 / TENTHS, 0.07);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_epoch_deals_each_row_once_in_a_new_order),
        cmocka_unit_test(a_hand_draws_evenly_on_all_parts_of_the_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
