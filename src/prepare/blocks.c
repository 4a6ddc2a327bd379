/* From terms to the blocks of a matrix. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/vector.h"
#include "matrix/spilled.h"
#include "prepare/job.h"

/* The key of a row whose cell holds a base level, and so has no feature. */
enum { AT_BASE = -1 };

/* A term's value in each row. With neither array, the term is a column of the dense array. */
typedef struct tw_piece {
    const double *values;
    const int32_t *codes;
    tw_unseen unseen;
} piece;

static tw_status fail_term(const tw_job *job, const tw_plan_term *term, int64_t row, tw_error *err)
{
    tw_buffer name = {0};
    tw_term_spell(job->plan, term, NULL, &name);
    const tw_status status =
        name.failed ? TW_FAIL_MEMORY(err)
                    : TW_FAIL(err, TW_ERROR_DATA, "%s: the term %s is not a finite number there",
                              tw_table_place(job->table, row).text, name.bytes);
    tw_buffer_free(&name);
    return status;
}

static tw_status multiply_by_part(const tw_job *job, const tw_part *part, double *product,
                                  tw_worker *worker)
{
    const tw_source *source = &job->sources[part->variable];
    const int64_t rows = job->rows;
    if (part->kind == TW_PART_GAP) {
        for (int64_t i = 0; i < rows; i++)
            product[i] *= source->has_gaps && isnan(source->column.numbers[i]);
        return TW_OK;
    }

    const double *values = source->values;
    if (source->in_array)
        TW_CHECK(tw_worker_gather(job, source, worker, &values));
    if (part->kind == TW_PART_EXPRESSION) {
        double *result = TW_NEW(&worker->scratch, double, rows);
        double *scratch = TW_NEW(&worker->scratch, double, part->program.scratch_size);
        TW_CHECK(tw_arena_check(&worker->scratch, worker->err));
        tw_program_run(&part->program, rows, &values, &result, scratch);
        values = result;
    }
    for (int64_t power = 0; power < tw_max(part->power, 1); power++)
        for (int64_t i = 0; i < rows; i++)
            product[i] *= values[i];
    return TW_OK;
}

/* The product of a term's numeric parts. A lone column is borrowed. */
static tw_status multiply_numbers(const tw_job *job, const tw_plan_term *term, piece *out,
                                  tw_worker *worker)
{
    int64_t count = 0;
    const tw_part *last = NULL;
    for (const tw_part *part = term->parts; part < term->parts + term->part_count; part++) {
        count += !tw_part_is_factor(part);
        last = tw_part_is_factor(part) ? last : part;
    }
    if (!last)
        return TW_OK;
    const tw_source *source = &job->sources[last->variable];
    if (count == 1 && last->kind == TW_PART_POWER && last->power == 1 &&
        (!source->in_array || term->part_count == 1)) {
        out->values = source->values;
        return TW_OK;
    }

    double *product = TW_NEW(&worker->design, double, job->rows);
    if (!product)
        return TW_FAIL_MEMORY(worker->err);
    tw_fill(job->rows, 1.0, product);
    for (const tw_part *part = term->parts; part <= last; part++)
        if (!tw_part_is_factor(part))
            TW_CHECK(multiply_by_part(job, part, product, worker));

    const bool finite = tw_all_finite(job->rows, product);
    for (int64_t i = 0; !finite && i < job->rows; i++) {
        if (!isfinite(product[i]) && tw_job_uses(job, i))
            return fail_term(job, term, i, worker->err);
        product[i] = isfinite(product[i]) ? product[i] : 0.0;
    }
    out->values = product;
    return TW_OK;
}

/* Extends a cell by one more factor's level. */
static int64_t extend_cell(const tw_job *job, int64_t cell, const tw_part *part, int64_t level)
{
    const tw_plan_variable *variable = &job->plan->variables[part->variable];
    if (cell == TW_UNSEEN || level == TW_UNSEEN)
        return TW_UNSEEN;
    if (cell == AT_BASE || (part->kind == TW_PART_CONTRASTS && level == variable->base))
        return AT_BASE;
    return cell * variable->levels.count + level;
}

/* Codes the rows by the cell of several factors. */
static tw_status code_crossed(const tw_job *job, const tw_plan_term *term, tw_coding *cells,
                              tw_worker *worker)
{
    double *row_cell = TW_NEW(&worker->design, double, job->rows);
    if (!row_cell)
        return TW_FAIL_MEMORY(worker->err);

    double combinations = 1.0;
    for (const tw_part *part = term->parts; part < term->parts + term->part_count; part++) {
        if (!tw_part_is_factor(part))
            continue;
        combinations *= (double)job->plan->variables[part->variable].levels.count;
        if (combinations > 0x1p53)
            return TW_FAIL(worker->err, TW_ERROR_DATA,
                           "an interaction has more than 2^53 combinations of levels");
        const tw_coding *levels = &job->sources[part->variable].levels;
        for (int64_t i = 0; i < job->rows; i++)
            row_cell[i] =
                (double)extend_cell(job, (int64_t)row_cell[i], part, levels->key[levels->codes[i]]);
    }

    const double *distinct = NULL;
    TW_CHECK(tw_code_numbers(job->rows, row_cell, &worker->design, cells, &distinct, worker->err));
    int64_t *key = TW_NEW(&worker->design, int64_t, cells->count + 1);
    if (!key)
        return TW_FAIL_MEMORY(worker->err);
    for (int64_t code = 0; code < cells->count; code++)
        key[code + 1] = (int64_t)distinct[code];
    cells->key = key + 1;
    return TW_OK;
}

/* Codes the rows by the cell of one factor, which takes no pass over them. */
static tw_status code_single(const tw_job *job, const tw_part *part, tw_coding *cells,
                             tw_worker *worker)
{
    *cells = job->sources[part->variable].levels;
    int64_t *key = TW_NEW(&worker->design, int64_t, cells->count + 1);
    if (!key)
        return TW_FAIL_MEMORY(worker->err);
    for (int64_t code = -1; code < cells->count; code++)
        key[code + 1] = extend_cell(job, 0, part, cells->key[code]);
    cells->key = key + 1;
    return TW_OK;
}

static int compare_cells(const void *left, const void *right)
{
    const int64_t a = *(const int64_t *)left;
    const int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* The index of a cell among the term's features, or else AT_BASE or TW_UNSEEN. */
static int32_t feature_of(const tw_plan_term *term, int64_t cell)
{
    if (cell < 0)
        return (int32_t)cell;
    const int64_t *found =
        bsearch(&cell, term->cells, (size_t)term->feature_count, sizeof cell, compare_cells);
    return found ? (int32_t)(found - term->cells) : TW_UNSEEN;
}

static tw_status learn_cells(tw_cluster *cluster, tw_plan_term *term, const tw_coding *coding,
                             const double *code_weight, tw_worker *worker)
{
    int64_t *own = TW_NEW(&worker->scratch, int64_t, coding->count + 1);
    if (!code_weight || !own)
        return TW_FAIL_MEMORY(worker->err);

    int64_t count = 0;
    for (int64_t code = -1; code < coding->count; code++)
        if (code_weight[code] > 0.0 && coding->key[code] >= 0)
            own[count++] = coding->key[code];
    tw_gathered all;
    TW_CHECK(tw_cluster_gather(cluster, own, count * (int64_t)sizeof *own, &worker->plan, &all,
                               worker->err));

    int64_t *cells = (int64_t *)all.bytes;
    count = all.size / (int64_t)sizeof *cells;
    qsort(cells, (size_t)count, sizeof *cells, compare_cells);
    for (int64_t i = 0; i < count; i++)
        if (i == 0 || cells[i] != cells[i - 1])
            cells[term->feature_count++] = cells[i];
    double *shares = TW_NEW(&worker->plan, double, term->feature_count);
    if (!shares)
        return TW_FAIL_MEMORY(worker->err);
    term->cells = cells;
    term->shares = shares;

    const double total = tw_cluster_sum(cluster, tw_sum(coding->count + 1, code_weight - 1));
    for (int64_t code = -1; code < coding->count; code++)
        if (code_weight[code] > 0.0 && coding->key[code] >= 0)
            shares[feature_of(term, coding->key[code])] += code_weight[code] / total;
    tw_cluster_add(cluster, shares, term->feature_count, NULL);
    return TW_OK;
}

/* Lists the used rows whose code is TW_UNSEEN, and gives all such rows no feature. */
static tw_status set_unseen_aside(const tw_job *job, int32_t *codes, int64_t count,
                                  tw_unseen *unseen, tw_worker *worker)
{
    int64_t *rows = TW_NEW(&worker->design, int64_t, count);
    if (!rows)
        return TW_FAIL_MEMORY(worker->err);
    for (int64_t i = 0; i < job->rows; i++) {
        if (codes[i] != TW_UNSEEN)
            continue;
        codes[i] = -1;
        if (tw_job_uses(job, i))
            rows[unseen->row_count++] = i;
    }
    unseen->rows = rows;
    return TW_OK;
}

static tw_status code_features(const tw_job *job, const tw_plan_term *term, const tw_coding *cells,
                               piece *out, tw_worker *worker)
{
    int32_t *feature = TW_NEW(&worker->design, int32_t, cells->count + 1);
    int32_t *codes = TW_NEW(&worker->design, int32_t, job->rows);
    if (!feature || !codes)
        return TW_FAIL_MEMORY(worker->err);
    feature++;
    for (int64_t code = -1; code < cells->count; code++)
        feature[code] = feature_of(term, cells->key[code]);

    int64_t unseen = 0;
    for (int64_t i = 0, rows = job->rows; i < rows; i++) {
        codes[i] = feature[cells->codes[i]];
        unseen += codes[i] == TW_UNSEEN;
    }
    out->codes = codes;
    out->unseen = (tw_unseen){.term = term, .values = out->values};
    return unseen ? set_unseen_aside(job, codes, unseen, &out->unseen, worker) : TW_OK;
}

static tw_status build_piece(const tw_job *job, int64_t index, tw_worker *worker)
{
    const tw_plan_term *term = &job->plan->terms[index];
    piece *out = &job->pieces[index];
    TW_CHECK(multiply_numbers(job, term, out, worker));

    int64_t factors = 0;
    const tw_part *factor = NULL;
    for (const tw_part *part = term->parts; part < term->parts + term->part_count; part++) {
        factors += tw_part_is_factor(part);
        factor = tw_part_is_factor(part) ? part : factor;
    }
    if (!factor)
        return TW_OK;

    tw_coding cells;
    TW_CHECK(factors == 1 ? code_single(job, factor, &cells, worker)
                          : code_crossed(job, term, &cells, worker));
    if (job->draft) {
        const double *code_weight =
            factors == 1 ? job->sources[factor->variable].code_weight
                         : tw_code_weights(job->rows, &cells, job->weight, &worker->design);
        TW_CHECK(learn_cells(job->options->cluster, &job->draft->terms[index], &cells, code_weight,
                             worker));
    }
    return code_features(job, term, &cells, out, worker);
}

/* Where term `t` lies in the dense array, or -1 if it does not. */
static int64_t array_position(const tw_job *job, int64_t t)
{
    if (t >= job->plan->term_count || job->pieces[t].values || job->pieces[t].codes)
        return -1;
    return job->sources[job->plan->terms[t].parts->variable].position;
}

/* The block that starts at term *t, which moves past all the terms that can share it. */
static tw_block next_block(const tw_job *job, const void **columns, int64_t *t)
{
    const piece *pieces = job->pieces;
    const int64_t first = (*t)++;
    if (pieces[first].codes)
        return (tw_block){
            .kind = TW_BLOCK_CODES,
            .columns = job->plan->terms[first].feature_count,
            .values = pieces[first].values,
            .codes = pieces[first].codes,
        };

    const int64_t position = array_position(job, first);
    if (position >= 0) {
        while (array_position(job, *t) == position + (*t - first))
            ++*t;
        return tw_dense_block(&job->table->dense, position, *t - first, &job->design->arena);
    }
    while (*t < job->plan->term_count && pieces[*t].values && !pieces[*t].codes)
        ++*t;
    for (int64_t each = first; each < *t; each++)
        columns[each] = pieces[each].values;
    return (tw_block){.kind = TW_BLOCK_COLUMNS, .columns = *t - first, .column = columns + first};
}

/* Appends the levels that a row has in a term, as the table spells them. */
static void spell_row(const tw_job *job, const tw_plan_term *term, int64_t row, tw_buffer *out)
{
    for (const tw_part *part = term->parts; part < term->parts + term->part_count; part++) {
        const tw_column *text = &job->sources[part->variable].column;
        if (tw_part_is_factor(part))
            tw_buffer_print(out, "%s'%s'", out->size ? " with " : "",
                            text->codes[row] < 0 ? tw_level_label("")
                                                 : text->levels[text->codes[row]]);
    }
}

static tw_status report_unseen(const tw_job *job, const tw_unseen *unseen, tw_error *err)
{
    const bool refused = tw_is(job->options->unseen, "error");
    if (!refused && !job->tally)
        return TW_OK;

    tw_status status = TW_OK;
    tw_buffer name = {0};
    tw_buffer level = {0};
    const tw_place place = tw_table_place(job->table, unseen->rows[0]);
    tw_term_spell(job->plan, unseen->term, NULL, &name);
    spell_row(job, unseen->term, unseen->rows[0], &level);

    if (name.failed || level.failed)
        status = TW_FAIL_MEMORY(err);
    else if (refused)
        status = TW_FAIL(err, TW_ERROR_DATA,
                         "%s, column '%s': training did not see %s, and --unseen is 'error'",
                         place.text, name.bytes, level.bytes);
    else
        tw_tally_add(job->tally, "unseen_level", name.bytes, unseen->row_count, "row",
                     "with a level that training did not see given the average effect (first: %s "
                     "at %s)",
                     level.bytes, place.text);
    tw_buffer_free(&level);
    tw_buffer_free(&name);
    return status;
}

tw_status tw_job_build_blocks(tw_job *job, tw_error *err)
{
    tw_design *design = job->design;
    const int64_t terms = job->plan->term_count;
    job->pieces = TW_NEW(&design->arena, piece, terms);
    tw_block *blocks = TW_NEW(&design->arena, tw_block, terms);
    const void **columns = TW_NEW(&design->arena, const void *, terms);
    tw_unseen *unseen = TW_NEW(&design->arena, tw_unseen, terms);
    TW_CHECK(tw_arena_check(&design->arena, err));

    TW_CHECK(tw_job_each(job, terms, build_piece, err));
    if (job->draft)
        TW_CHECK(tw_plan_index_features(job->draft, err));

    tw_matrix *x = &design->examples.x;
    x->columns = job->plan->feature_count;
    x->blocks = blocks;
    for (int64_t t = 0; t < terms;) {
        blocks[x->block_count] = next_block(job, columns, &t);
        if (!job->plan->columnar)
            TW_CHECK(
                tw_block_pack_if_spilled(&blocks[x->block_count], job->rows, &design->arena, err));
        x->block_count += blocks[x->block_count].columns > 0;
    }

    design->unseen = unseen;
    for (int64_t t = 0; t < terms; t++) {
        if (job->pieces[t].unseen.row_count == 0)
            continue;
        unseen[design->unseen_count++] = job->pieces[t].unseen;
        TW_CHECK(report_unseen(job, &job->pieces[t].unseen, err));
    }
    return tw_arena_check(&design->arena, err);
}
