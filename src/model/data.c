/* Reading files and streams for a fit or for a model. */
#include "base/budget.h"
#include "model/model.h"
#include "prepare/request.h"
#include "read/arrow.h"

/* A stream, or else files. */
typedef struct origin {
    struct ArrowArrayStream *stream;
    const char *const *paths;
    int count;
} origin;

/* For the plan, or for a fit if that is NULL. */
static tw_status read_rows(const tw_plan *plan, origin from, const tw_options *options,
                           tw_data **data, tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    tw_read_request request;
    tw_cluster cluster;
    tw_options joined = *options;
    tw_budget budget;
    tw_budget_enter(&budget, options);

    *data = NULL;
    if (!options->cluster) /* a fit that reads its test file has joined already */
        joined.cluster = tw_cluster_join(&cluster, &options->communicator);
    TW_TRY(plan ? tw_request_for_plan(plan, options, true, &arena, &request, err)
                : tw_request_for_fit(options, &arena, &request, err));
    TW_TRY(from.stream ? tw_read_arrow(from.stream, &request, &joined, data, err)
                       : tw_read_table(from.paths, from.count, &request, &joined, data, err));
done:
    status = tw_budget_leave(&budget, status, err);
    if (!options->cluster)
        status = tw_cluster_leave(joined.cluster, status, err);
    if (status != TW_OK) {
        tw_data_free(*data);
        *data = NULL;
    }
    tw_arena_free(&arena);
    return status;
}

tw_status tw_data_read(const char *const *paths, int count, const tw_options *options,
                       tw_data **data, tw_error *err)
{
    return read_rows(NULL, (origin){NULL, paths, count}, tw_options_or_defaults(options), data,
                     err);
}

tw_status tw_data_read_for(const tw_model *model, const char *const *paths, int count,
                           const tw_options *options, tw_data **data, tw_error *err)
{
    return read_rows(model->plan, (origin){NULL, paths, count}, tw_options_or_defaults(options),
                     data, err);
}

tw_status tw_data_from_arrow(struct ArrowArrayStream *stream, const tw_options *options,
                             tw_data **data, tw_error *err)
{
    *data = NULL;
    if (!stream || !stream->release)
        return TW_FAIL(err, TW_ERROR_USAGE, "the Arrow stream has already been released");
    const tw_status status =
        read_rows(NULL, (origin){.stream = stream}, tw_options_or_defaults(options), data, err);
    stream->release(stream);
    return status;
}
