/* One table on its way to a design. Learning and applying a plan take the same steps. */
#ifndef TW_PREPARE_JOB_H
#define TW_PREPARE_JOB_H

#include <math.h>

#include "prepare/scan.h"
#include "prepare/terms.h"

/* A variable's column in the table at hand. */
typedef struct tw_source {
    int64_t position;
    tw_column column;
    bool in_array; /* a clean column of a dense array, which is left where it is */
    bool has_gaps; /* in any row */

    int64_t gaps, first_gap; /* in the rows that are used */
    double gap_weight;       /* of those, on all ranks, while learning */

    const double *values;      /* numbers and dates as the terms see them, unless `in_array` */
    tw_coding levels;          /* of a factor */
    const double *code_weight; /* of a factor, while learning */
} tw_source;

typedef struct tw_job {
    const tw_data *table;
    const tw_options *options;
    const tw_plan *plan;
    tw_plan *draft;                 /* the same plan while it is learnt, else NULL */
    const tw_plan_request *request; /* while it is learnt */
    bool labelled;                  /* false when predicting */
    bool assume_finite;

    int64_t rows;
    const double *weight; /* 0 for a row that is left out; NULL for all 1 */
    double *own_weight;   /* the same, once it had to be written to */
    tw_column target;
    int64_t role_position[TW_ROLE_COUNT]; /* -1 unless a column of the table */
    tw_column
        *typed; /* while learning from named columns: copies, typed as in a file once needed */
    tw_source *sources;      /* one for each variable */
    struct tw_piece *pieces; /* one for each term */

    tw_design *design; /* whose arena also holds all of the above */
    tw_tally *tally;
    tw_notes *notes;
} tw_job;

static inline bool tw_job_uses(const tw_job *job, int64_t row)
{
    return !job->weight || job->weight[row] > 0.0;
}

/* What one thread of tw_job_each works with. */
typedef struct tw_worker {
    tw_arena plan, design; /* handed over to those when the work ends */
    tw_arena scratch;
    double *column_room;
    tw_error *err;
} tw_worker;

/*
 * Runs a step for each index on all threads, and reports the failure of the lowest index. Across
 * ranks the steps run in order on the calling thread, so that they may exchange.
 */
typedef tw_status (*tw_step)(const tw_job *job, int64_t index, tw_worker *worker);
tw_status tw_job_each(const tw_job *job, int64_t count, tw_step step, tw_error *err);

/* columns.c: the columns of any layout. */
const char *tw_column_name(const tw_data *table, int64_t position, tw_name_scratch *scratch);
tw_status tw_column_get(const tw_data *table, int64_t position, tw_arena *arena, tw_column *column,
                        tw_error *err);

/* Copies a source that is `in_array` to the worker's room, where it lasts until the next call. */
tw_status tw_worker_gather(const tw_job *job, const tw_source *source, tw_worker *worker,
                           const double **numbers);

/* Fails unless the column holds that `kind`: numbers or dates. */
tw_status tw_column_need(const tw_data *table, tw_column_kind kind, tw_arena *arena,
                         tw_column *column, tw_error *err);

/* Fails on an infinity. */
tw_status tw_column_has_gaps(const tw_data *table, const tw_column *column, bool *has_gaps,
                             tw_error *err);

tw_status tw_fail_infinite(const tw_data *table, int64_t row, const char *column, tw_error *err);
tw_status tw_fail_missing(const tw_job *job, int64_t row, const char *column, tw_error *err);
tw_status tw_fail_width(const tw_data *table, int64_t wanted, tw_error *err);

static inline bool tw_column_misses(const tw_column *column, int64_t row)
{
    return column->kind == TW_COLUMN_TEXT ? column->codes[row] < 0 : isnan(column->numbers[row]);
}

/* variety.c: what values a column has, on all ranks. */
tw_extent tw_extent_across(tw_cluster *cluster, int64_t rows, const double *values,
                           const double *weight);

/* Counts the distinct values, up to TW_MOST_COUNTED. */
enum { TW_MOST_COUNTED = 11 };
tw_status tw_count_distinct(tw_cluster *cluster, const tw_column *column, int64_t rows,
                            int64_t *count, tw_error *err);

tw_status tw_job_measure_variety(const tw_job *job, const tw_column *column, tw_variety *found,
                                 tw_error *err);

/* rows.c: which rows count, and for how much. */
tw_status tw_role_find(const tw_data *table, const tw_options *options, tw_role role,
                       tw_column_request wanted, tw_arena *arena, tw_column *column,
                       int64_t *position, tw_error *err);
tw_status tw_job_weigh_rows(tw_job *job, const bool *selected, tw_error *err);
tw_status tw_job_own_weight(tw_job *job, tw_error *err);
tw_status tw_job_drop_gaps(tw_job *job, const tw_column *column, tw_error *err);
void tw_job_tally_dropped(const tw_job *job, const char *column, int64_t count, int64_t first);
tw_status tw_job_count_rows(tw_job *job, tw_error *err);

/* target.c */
tw_status tw_job_code_target(tw_job *job, tw_error *err);

/* choose.c: the variables and terms that the options ask for. */
tw_status tw_job_choose_terms(tw_job *job, tw_error *err);
tw_status tw_plan_term_for_each_feature(const tw_plan *whole, tw_arena *arena, tw_plan **expanded,
                                        tw_error *err);

/* variables.c */
tw_status tw_job_bind_sources(tw_job *job, tw_error *err);
tw_status tw_job_learn_variables(tw_job *job, tw_error *err);
tw_status tw_job_apply_variables(tw_job *job, tw_error *err);

/* blocks.c: while learning, this also finds the cells of each term. */
tw_status tw_job_build_blocks(tw_job *job, tw_error *err);

/* arrays.c: arrays taken whole. */
bool tw_dense_is_finite(const tw_dense *x);
void tw_dense_mark_irregular(const tw_dense *x, uint8_t *irregular);
tw_block tw_dense_block(const tw_dense *x, int64_t first, int64_t count, tw_arena *arena);
tw_status tw_job_learn_array(tw_job *job, tw_error *err);
tw_status tw_job_borrow_array(tw_job *job, tw_error *err);

#endif
