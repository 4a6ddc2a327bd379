#include "read/portion.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/text.h"

typedef struct tw_file_survey {
    int64_t size;
    enum { DIVISIBLE, INDIVISIBLE, PIPE } kind;
} survey;

/* Standard input counts as a pipe even if it is a file, since only rank 0 has it. */
static bool is_pipe(const char *path, int64_t *size)
{
    struct stat file = {0};
    const bool pipe = tw_is(path, "-") || (stat(path, &file) == 0 && !S_ISREG(file.st_mode));
    *size = pipe ? 0 : file.st_size;
    return pipe;
}

tw_portion tw_portion_whole(const char *const *paths, int count)
{
    tw_portion portion = {.end_file = count, .end = TW_FILE_END};
    for (int64_t i = 0, size = 0; i < count; i++)
        portion.size += is_pipe(paths[i], &size) ? 0 : size;
    return portion;
}

static tw_status survey_file(const char *path, const tw_options *options, survey *file,
                             tw_error *err)
{
    file->kind = PIPE;
    if (is_pipe(path, &file->size))
        return TW_OK;

    tw_input input;
    const tw_status status = tw_input_open(&input, path, NULL, options, err);
    if (input.seekable)
        file->kind = input.stage_count == 0 ? DIVISIBLE : INDIVISIBLE;
    tw_input_close(&input);
    return status;
}

typedef struct cut {
    int file;
    int64_t offset, bytes_before;
} cut;

/* Where a rank's portion begins. */
static cut cut_for(const survey *files, int count, int rank, int ranks)
{
    int64_t total = 0;
    int after_pipes = 0;
    for (int i = 0; i < count; i++) {
        total += files[i].size;
        after_pipes = files[i].kind == PIPE ? i + 1 : after_pipes;
    }

    const int64_t fair = total / ranks * rank + total % ranks * rank / ranks;
    cut at = {0};
    for (; rank > 0 && at.file < count; at.bytes_before += files[at.file++].size) {
        const survey *file = &files[at.file];
        const int64_t offset = tw_max(fair - at.bytes_before, 0);
        if (at.file < after_pipes)
            continue;
        if (file->kind == DIVISIBLE && offset < file->size)
            return (cut){at.file, offset, at.bytes_before + offset};
        if (file->kind == INDIVISIBLE && 2 * offset < file->size)
            break;
    }
    return at;
}

tw_status tw_portion_of_rank(const char *const *paths, int count, const tw_options *options,
                             tw_arena *arena, tw_portion *portion, tw_error *err)
{
    tw_cluster *cluster = options->cluster;
    const int surveyed = cluster->rank == 0 ? count : 0;
    survey *own = TW_NEW(arena, survey, surveyed);
    tw_gathered all;

    TW_CHECK(tw_arena_check(arena, err));
    for (int i = 0; i < surveyed; i++) {
        TW_CHECK(survey_file(paths[i], options, &own[i], err));
        TW_CHECK(tw_progress(options, "reading", 0.0, err));
    }
    TW_CHECK(tw_cluster_gather(cluster, own, surveyed * (int64_t)sizeof *own, arena, &all, err));
    if (all.starts[1] != count * (int64_t)sizeof *own)
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "rank %d was given another number of files than rank 0; give each rank "
                       "the whole list",
                       cluster->rank);

    const survey *files = (const survey *)all.bytes;
    const cut from = cut_for(files, count, cluster->rank, cluster->size);
    const cut to = cut_for(files, count, cluster->rank + 1, cluster->size);
    const bool empty = from.file == to.file && from.offset == to.offset;
    *portion = (tw_portion){
        .first_file = from.file,
        .end_file = to.file + (to.offset > 0 && !empty),
        .begin = from.offset,
        .end = to.offset > 0 ? to.offset : TW_FILE_END,
        .size = to.bytes_before - from.bytes_before,
        .files = files,
    };
    return TW_OK;
}

tw_status tw_portion_check(const tw_portion *portion, int file, const tw_input *input,
                           tw_error *err)
{
    const survey *found = portion->files ? &portion->files[file] : NULL;
    if (!found || found->kind == PIPE ||
        (input->seekable && input->raw_size == found->size &&
         (input->stage_count == 0) == (found->kind == DIVISIBLE)))
        return TW_OK;
    return TW_FAIL(err, TW_ERROR_DATA,
                   "%s is not the file of %" PRId64 " bytes that rank 0 found; it has changed, or "
                   "rank %d has another of that name",
                   input->name, found->size, input->options->cluster->rank);
}
