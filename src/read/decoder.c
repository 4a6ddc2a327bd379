#include "read/decoder.h"

#include <errno.h>
#include <iconv.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

static void advance(tw_flow *flow, size_t used, size_t made)
{
    flow->in += used;
    flow->in_size -= used;
    flow->out += made;
    flow->out_size -= made;
}

static tw_status gzip_step(tw_decoder *decoder, tw_flow *flow)
{
    z_stream *stream = decoder->state;

    /* Members follow one another, and zeros may pad the last. */
    while (!decoder->midway && flow->in_size > 0 && *flow->in == '\0')
        advance(flow, 1, 0);
    if (!decoder->midway && flow->in_size == 0)
        return TW_OK;

    stream->next_in = (Bytef *)flow->in;
    stream->avail_in = (uInt)tw_min((int64_t)flow->in_size, UINT_MAX);
    stream->next_out = (Bytef *)flow->out;
    stream->avail_out = (uInt)tw_min((int64_t)flow->out_size, UINT_MAX);
    const int result = inflate(stream, Z_NO_FLUSH);
    advance(flow, (size_t)((char *)stream->next_in - flow->in),
            (size_t)((char *)stream->next_out - flow->out));

    decoder->midway = result != Z_STREAM_END;
    if (result == Z_STREAM_END)
        inflateReset(stream);
    else if (result != Z_OK && result != Z_BUF_ERROR)
        return result == Z_MEM_ERROR ? TW_ERROR_MEMORY : TW_ERROR_DATA;
    return TW_OK;
}

static void gzip_close(void *state)
{
    inflateEnd(state);
    free(state);
}

static tw_status open_gzip(tw_decoder *decoder, tw_error *err)
{
    enum { GZIP_WRAPPER = 16 };
    z_stream *stream = calloc(1, sizeof *stream);
    if (!stream || inflateInit2(stream, GZIP_WRAPPER + MAX_WBITS) != Z_OK) {
        free(stream);
        return TW_FAIL_MEMORY(err);
    }
    *decoder =
        (tw_decoder){.format = "gzip", .step = gzip_step, .close = gzip_close, .state = stream};
    return TW_OK;
}

static tw_status zstd_step(tw_decoder *decoder, tw_flow *flow)
{
    if (!decoder->midway && flow->in_size == 0)
        return TW_OK;

    ZSTD_inBuffer in = {.src = flow->in, .size = flow->in_size};
    ZSTD_outBuffer out = {.dst = flow->out, .size = flow->out_size};
    const size_t result = ZSTD_decompressStream(decoder->state, &out, &in);
    if (ZSTD_isError(result))
        return ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation ? TW_ERROR_MEMORY
                                                                         : TW_ERROR_DATA;
    advance(flow, in.pos, out.pos);
    decoder->midway = result != 0;
    return TW_OK;
}

static void zstd_close(void *state)
{
    ZSTD_freeDCtx(state);
}

static tw_status open_zstd(tw_decoder *decoder, tw_error *err)
{
    ZSTD_DCtx *stream = ZSTD_createDCtx();
    if (!stream)
        return TW_FAIL_MEMORY(err);
    /* `zstd --long=31` writes the largest window that the format allows. */
    ZSTD_DCtx_setParameter(stream, ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    *decoder =
        (tw_decoder){.format = "zstd", .step = zstd_step, .close = zstd_close, .state = stream};
    return TW_OK;
}

static const struct {
    const char *magic;
    tw_status (*open)(tw_decoder *decoder, tw_error *err);
    const char *refusal;
} FILE_KINDS[] = {
    {"\x1f\x8b", open_gzip, NULL},
    {"\x28\xb5\x2f\xfd", open_zstd, NULL},
    {"\x50\x2a\x4d\x18", open_zstd, NULL}, /* the skippable frame that pzstd starts with */
    {"PK\x03\x04", NULL, "a zip archive or a workbook; unpack it, or save it as CSV"},
    {"\xd0\xcf\x11\xe0", NULL, "a workbook; save it as CSV"},
    {"PAR1\x15", NULL, "a Parquet file; load it as a data frame in Python, or save it as CSV"},
    {"BZh91AY", NULL, "compressed with bzip2; pipe it through bzcat"},
    {"\xfd\x37zXZ", NULL, "compressed with xz; pipe it through xzcat"},
};

tw_status tw_decoder_for_file(const char *name, tw_text magic, tw_decoder *decoder, tw_error *err)
{
    for (int i = 0; i < TW_COUNT(FILE_KINDS); i++) {
        const size_t length = strlen(FILE_KINDS[i].magic);
        if (magic.length < length || memcmp(magic.bytes, FILE_KINDS[i].magic, length) != 0)
            continue;
        if (!FILE_KINDS[i].open)
            return TW_FAIL(err, TW_ERROR_DATA, "%s is %s", name, FILE_KINDS[i].refusal);
        return FILE_KINDS[i].open(decoder, err);
    }
    return TW_OK;
}

static tw_status iconv_step(tw_decoder *decoder, tw_flow *flow)
{
    const bool flush = flow->in_ended && flow->in_size == 0;
    const size_t result = iconv(decoder->state, flush ? NULL : &flow->in, &flow->in_size,
                                &flow->out, &flow->out_size);
    return result == (size_t)-1 && errno == EILSEQ ? TW_ERROR_DATA : TW_OK;
}

static void iconv_end(void *state)
{
    iconv_close(state);
}

tw_status tw_decoder_for_encoding(const char *encoding, tw_decoder *decoder, tw_error *err)
{
    /* An empty name would mean the locale's encoding. */
    iconv_t converter = iconv_open("UTF-8", *encoding ? encoding : "none");
    if ((intptr_t)converter == -1 && errno == ENOMEM)
        return TW_FAIL_MEMORY(err);
    if ((intptr_t)converter == -1)
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "--encoding '%s' is unknown; use a name that 'iconv -l' lists, such as "
                       "windows-1252 or utf-16",
                       encoding);
    *decoder = (tw_decoder){
        .format = encoding, .step = iconv_step, .close = iconv_end, .state = converter};
    return TW_OK;
}
