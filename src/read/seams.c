#include "read/seams.h"

#include "read/rows.h"

/* Guessed lines count from a number so large that it marks them. */
static const int64_t GUESSED_LINE = (int64_t)1 << 61;

bool tw_is_guessed_line(int64_t line)
{
    return line >= GUESSED_LINE;
}

/*
 * The run-up lets a start that is slightly wrong fall into step. The last window of the file is
 * seen whole, because the rows in it tell whether its last one holds totals.
 */
tw_status tw_seams_approach(tw_seams *seams, tw_records *records, const tw_header *header,
                            int64_t begin, tw_error *err)
{
    tw_input *input = records->input;
    const int64_t last_window = input->raw_size - (int64_t)tw_window_size(records);
    const int64_t run_up = tw_min(begin, last_window) - (int64_t)records->margin;
    const bool guess = seams->origin.line == 0;
    size_t skipped = 0;

    if (guess && run_up <= input->offset + (int64_t)records->end)
        return TW_OK;
    tw_input_seek(input, guess ? run_up : seams->origin.offset);
    if (guess && header) {
        TW_CHECK(tw_input_fill(input, 2 * records->margin, err));
        TW_CHECK(tw_rows_guess_start(input, header, &skipped, err));
    }
    if (guess)
        seams->origin = (tw_spot){run_up + (int64_t)skipped, GUESSED_LINE};
    records->end = skipped;
    records->line = seams->origin.line;
    records->started = true;
    return TW_OK;
}

void tw_spot_find(tw_spot *spot, const tw_records *records, int64_t offset)
{
    const int64_t window = records->input->offset;
    if (spot->line > 0 || window + (int64_t)records->end < offset)
        return;

    *spot = (tw_spot){window + (int64_t)records->end, records->line};
    for (const tw_piece *piece = records->pieces; piece < records->pieces + records->count;
         piece++) {
        for (const tw_record *each = piece->records; each < piece->records + piece->count; each++) {
            const int64_t start = window + piece->starts[each->first];
            if (start >= offset) {
                *spot = (tw_spot){start, piece->first_line + each->line};
                return;
            }
        }
    }
}

typedef struct account {
    tw_seams seams;
    int64_t failed;
} account;

static void correct(int64_t *line, int64_t shift)
{
    *line += tw_is_guessed_line(*line) ? shift : 0;
}

/* A guessed line is corrected once all ranks before it are known to be right. */
static tw_status judge(const account *accounts, const tw_cluster *cluster, tw_status reading,
                       tw_seams *own, tw_data *table, tw_seams_verdict *verdict)
{
    tw_spot edge = {0}; /* where the ranks so far stopped */

    *verdict = TW_SEAMS_MEET;
    for (int r = 0; r < cluster->size; r++) {
        tw_seams seams = accounts[r].seams;
        const bool guessed = tw_is_guessed_line(seams.origin.line), mine = r == cluster->rank;
        if (accounts[r].failed || (guessed && seams.first.offset != edge.offset)) {
            *verdict = mine ? TW_SEAMS_READ_AGAIN : TW_SEAMS_WAIT;
            if (mine)
                own->origin = edge;
            return mine && !guessed ? reading : TW_OK;
        }

        const int64_t shift = edge.line - seams.first.line;
        correct(&seams.origin.line, shift);
        correct(&seams.first.line, shift);
        correct(&seams.past.line, shift);
        edge = seams.past.line > 0 ? seams.past : edge;
        if (mine)
            *own = seams;

        tw_line_run *runs = mine ? (tw_line_run *)table->line_runs.bytes : NULL;
        for (size_t i = 0; runs && i < table->line_runs.size / sizeof *runs; i++)
            correct(&runs[i].line, shift);
    }
    return TW_OK;
}

tw_status tw_seams_check(tw_seams *seams, tw_cluster *cluster, tw_status reading, tw_data *table,
                         tw_seams_verdict *verdict, tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    tw_gathered all;
    const account own = {*seams, reading != TW_OK};

    if (reading != TW_OK && reading != TW_ERROR_DATA)
        return reading;
    TW_TRY(tw_cluster_gather(cluster, &own, sizeof own, &arena, &all, err));
    TW_TRY(judge((const account *)all.bytes, cluster, reading, seams, table, verdict));
done:
    tw_arena_free(&arena);
    return status;
}
