#include "read/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/threads.h"

enum {
    CHUNK = 1 << 16,
    LEAST_ROOM = 32, /* more than any decoder needs to make a step */
    FILE_SHRANK = -1
};

typedef struct file_read {
    int descriptor;
    int64_t offset, size;
    char *out;
    atomic_int failure; /* an errno, or FILE_SHRANK */
} file_read;

/* Unlike a mapping, this cannot crash if the file is cut short, and it leaves the text in cache. */
static void read_share(void *context, int part, int parts)
{
    file_read *job = context;
    for (tw_range left = tw_share(job->size, 4096, part, parts); left.begin < left.end;) {
        const ssize_t got = pread(job->descriptor, job->out + left.begin,
                                  (size_t)(left.end - left.begin), job->offset + left.begin);
        if (got > 0) {
            left.begin += got;
        } else if (got == 0 || errno != EINTR) {
            job->failure = got == 0 ? FILE_SHRANK : errno;
            return;
        }
    }
}

static tw_status read_file(tw_input *input, char *out, size_t room, size_t *got, tw_error *err)
{
    file_read job = {
        .descriptor = input->descriptor,
        .offset = input->origin + input->raw_read,
        .size = tw_min((int64_t)room, input->raw_size - input->raw_read),
        .out = out,
    };
    tw_parallel(tw_threads_for((double)job.size / 2), read_share, &job);
    if (job.failure == FILE_SHRANK)
        return TW_FAIL(err, TW_ERROR_DATA, "%s changed while it was being read", input->name);
    if (job.failure != 0)
        return TW_FAIL_IO(err, job.failure, "cannot read %s", input->name);
    *got = (size_t)job.size;
    return TW_OK;
}

/* Waits a little at a time, so that the caller can cancel while the writer is silent. */
static tw_status read_pipe(tw_input *input, char *out, size_t room, size_t *got, tw_error *err)
{
    enum { WAIT_MILLISECONDS = 50 };
    for (;;) {
        struct pollfd watch = {.fd = input->descriptor, .events = POLLIN};
        const int ready = poll(&watch, 1, WAIT_MILLISECONDS);
        const ssize_t count = ready > 0 ? read(input->descriptor, out, room) : -1;
        if (count >= 0) {
            *got = (size_t)count;
            if (count == 0)
                input->raw_size = tw_max(input->raw_read, (int64_t)input->kept->size);
            return TW_OK;
        }
        if (ready != 0 && errno != EINTR && errno != EAGAIN)
            return TW_FAIL_IO(err, errno, "cannot read %s", input->name);
        TW_CHECK(tw_progress(input->options, "reading", NAN, err));
    }
}

static tw_status read_raw(tw_input *input, char *out, size_t room, size_t *got, tw_error *err)
{
    const int64_t kept_left = (int64_t)input->kept->size - input->raw_read;

    *got = 0;
    if (input->seekable) {
        TW_CHECK(read_file(input, out, room, got, err));
    } else if (kept_left > 0) {
        *got = (size_t)tw_min((int64_t)room, kept_left);
        memcpy(out, input->kept->bytes + input->raw_read, *got);
    } else if (input->raw_size < 0) {
        TW_CHECK(read_pipe(input, out, room, got, err));
    }
    input->raw_read += (int64_t)*got;
    return TW_OK;
}

static tw_status pull(tw_input *input, int depth, char *out, size_t room, size_t *got,
                      tw_error *err);

/* Tops up a stage's input, after what it has left over. */
static tw_status feed(tw_input *input, int depth, tw_error *err)
{
    tw_stage *stage = &input->stages[depth - 1];
    tw_flow *flow = &stage->flow;
    size_t got = 0;

    if (flow->in)
        memmove(stage->pending.bytes, flow->in, flow->in_size);
    stage->pending.size = flow->in_size;
    char *room = tw_buffer_reserve(&stage->pending, CHUNK);
    if (!room)
        return TW_FAIL_MEMORY(err);
    TW_CHECK(pull(input, depth - 1, room, CHUNK, &got, err));
    flow->in = stage->pending.bytes;
    flow->in_size += got;
    flow->in_ended = got == 0;
    return TW_OK;
}

/* Reads through the first `depth` stages. Only at the end is there nothing to get. */
static tw_status pull(tw_input *input, int depth, char *out, size_t room, size_t *got,
                      tw_error *err)
{
    if (depth == 0)
        return read_raw(input, out, room, got, err);

    tw_stage *stage = &input->stages[depth - 1];
    tw_flow *flow = &stage->flow;
    flow->out = out;
    flow->out_size = room;

    while (flow->out_size >= LEAST_ROOM && !stage->finished) {
        const tw_flow before = *flow;
        const tw_status status = flow->in ? stage->decoder.step(&stage->decoder, flow) : TW_OK;
        stage->taken += (int64_t)(before.in_size - flow->in_size);
        if (status == TW_ERROR_MEMORY)
            return TW_FAIL_MEMORY(err);
        if (status != TW_OK)
            return TW_FAIL(err, status, "%s is not valid %s, near byte %" PRId64, input->name,
                           stage->decoder.format, stage->taken);
        if (flow->in_size != before.in_size || flow->out_size != before.out_size)
            continue;

        stage->finished = flow->in_ended;
        if (!stage->finished)
            TW_CHECK(feed(input, depth, err));
        else if (flow->in_size > 0 || stage->decoder.midway)
            return TW_FAIL(err, TW_ERROR_DATA, "%s is cut short: it ends in the middle of its %s",
                           input->name, stage->decoder.format);
    }
    *got = room - flow->out_size;
    return TW_OK;
}

/* Returns room for `extra` bytes after the window, with the padding beyond it. */
static char *widen(tw_input *input, size_t extra)
{
    char *room = tw_buffer_reserve(&input->window, extra + TW_PADDING);
    if (room)
        input->text = input->window.bytes + TW_PADDING;
    return room;
}

static void extend(tw_input *input, size_t extra)
{
    input->window.size += extra;
    input->size += extra;
    memset(input->window.bytes + input->window.size, 0, TW_PADDING);
}

tw_status tw_input_fill(tw_input *input, size_t size, tw_error *err)
{
    const bool verbatim = input->stage_count == 0;

    while (input->size < size && !input->ended) {
        int64_t wanted = tw_max((int64_t)(size - input->size), LEAST_ROOM);
        if (verbatim && input->raw_size >= 0)
            wanted = tw_min(wanted, input->raw_size - input->raw_read);
        char *room = widen(input, (size_t)wanted + 1);
        size_t got = 0;
        if (!room)
            return TW_FAIL_MEMORY(err);
        TW_CHECK(pull(input, input->stage_count, room, (size_t)wanted, &got, err));
        extend(input, got);

        input->ended = got == 0 || (verbatim && input->raw_read == input->raw_size);
        if (input->ended && input->size > 0 && input->text[input->size - 1] != '\n') {
            room[got] = '\n';
            extend(input, 1);
        }
    }
    return TW_OK;
}

void tw_input_consume(tw_input *input, size_t size)
{
    input->offset += (int64_t)size;
    input->size -= size;
    input->window.size -= size;
    memmove(input->window.bytes + TW_PADDING, input->text + size, input->size + TW_PADDING);
}

void tw_input_seek(tw_input *input, int64_t offset)
{
    tw_input_consume(input, input->size);
    input->offset = offset;
    input->raw_read = tw_min(offset, input->raw_size); /* a last line end may have been added */
    input->ended = false;
}

const char *tw_input_name(const char *path)
{
    return tw_is(path, "-") ? "standard input" : path;
}

/* Keeps a pipe's first `size` bytes, or more. */
static tw_status keep_pipe(tw_input *input, size_t size, tw_error *err)
{
    while (input->kept->size < size && input->raw_size < 0) {
        char *room = tw_buffer_reserve(input->kept, CHUNK);
        size_t got = 0;
        if (!room)
            return TW_FAIL_MEMORY(err);
        TW_CHECK(read_pipe(input, room, CHUNK, &got, err));
        input->kept->size += got;
        TW_CHECK(tw_progress(input->options, "reading", NAN, err));
    }
    return TW_OK;
}

static tw_status open_raw(tw_input *input, const char *path, tw_buffer *whole_pipe, tw_error *err)
{
    input->kept = whole_pipe ? whole_pipe : &input->magic;
    if (input->kept->bytes) {
        input->raw_size = (int64_t)input->kept->size;
        return TW_OK;
    }

    struct stat file;
    input->descriptor = tw_is(path, "-") ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    input->owns_descriptor = !tw_is(path, "-") && input->descriptor >= 0;
    if (input->descriptor < 0 || fstat(input->descriptor, &file) != 0)
        return TW_FAIL_IO(err, errno, "cannot open %s", input->name);

    /* Files that the kernel makes up as they are read claim to be empty. */
    input->seekable = S_ISREG(file.st_mode) && file.st_size > 0;
    if (!input->seekable) {
        input->raw_size = -1;
        return keep_pipe(input, whole_pipe ? SIZE_MAX : TW_MAGIC_SIZE, err);
    }
    input->origin = tw_max(lseek(input->descriptor, 0, SEEK_CUR), 0);
    input->raw_size = tw_max(file.st_size - input->origin, 0);
    return TW_OK;
}

static tw_status open_stages(tw_input *input, tw_error *err)
{
    char magic[TW_MAGIC_SIZE];
    size_t got = 0;
    TW_CHECK(read_raw(input, magic, sizeof magic, &got, err));
    input->raw_read = 0;

    tw_decoder *decoder = &input->stages[0].decoder;
    TW_CHECK(tw_decoder_for_file(input->name, (tw_text){magic, got}, decoder, err));
    input->stage_count = decoder->step != NULL;
    if (input->options->encoding) {
        decoder = &input->stages[input->stage_count].decoder;
        TW_CHECK(tw_decoder_for_encoding(input->options->encoding, decoder, err));
        input->stage_count++;
    }
    return TW_OK;
}

tw_status tw_input_open(tw_input *input, const char *path, tw_buffer *whole_pipe,
                        const tw_options *options, tw_error *err)
{
    static const char PADDING[TW_PADDING], BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
    const size_t mark_size = sizeof BYTE_ORDER_MARK - 1;

    *input = (tw_input){.name = tw_input_name(path), .options = options};
    TW_CHECK(open_raw(input, path, whole_pipe, err));
    TW_CHECK(open_stages(input, err));

    tw_buffer_append(&input->window, PADDING, sizeof PADDING);
    TW_CHECK(tw_input_fill(input, mark_size, err));
    if (input->size >= mark_size && memcmp(input->text, BYTE_ORDER_MARK, mark_size) == 0)
        tw_input_consume(input, mark_size);
    return TW_OK;
}

void tw_input_close(tw_input *input)
{
    for (int i = 0; i < input->stage_count; i++) {
        input->stages[i].decoder.close(input->stages[i].decoder.state);
        tw_buffer_free(&input->stages[i].pending);
    }
    if (input->owns_descriptor)
        close(input->descriptor);
    tw_buffer_free(&input->magic);
    tw_buffer_free(&input->window);
    *input = (tw_input){0};
}
