/* Which of the files' bytes a rank reads. The portions follow one another in the ranks' order. */
#ifndef TW_READ_PORTION_H
#define TW_READ_PORTION_H

#include "read/input.h"

static const int64_t TW_FILE_END = INT64_MAX;

/* A row belongs to the portion that holds its first byte. */
typedef struct tw_portion {
    int first_file, end_file;           /* equal if there is nothing to read */
    int64_t begin, end;                 /* in the first file and in the last */
    int64_t size;                       /* as stored, without pipes */
    const struct tw_file_survey *files; /* as rank 0 found them; NULL for a process alone */
} tw_portion;

/* Everything, for a process alone. */
tw_portion tw_portion_whole(const char *const *paths, int count);

/*
 * An equal part of the bytes for each rank, as far as the files allow: only plain UTF-8 can be
 * divided. Pipes go to rank 0, and so does all that comes before them.
 */
tw_status tw_portion_of_rank(const char *const *paths, int count, const tw_options *options,
                             tw_arena *arena, tw_portion *portion, tw_error *err);

/* Fails if a file that has just been opened is not the one that the portions were cut from. */
tw_status tw_portion_check(const tw_portion *portion, int file, const tw_input *input,
                           tw_error *err);

#endif
