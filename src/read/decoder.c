#include "read/decoder.h"

#include <errno.h>
#include <iconv.h>
#include <isa-l/igzip_lib.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

static void advance(tw_flow *flow, size_t used, size_t made)
{
    flow->in += used;
    flow->in_size -= used;
    flow->out += made;
    flow->out_size -= made;
}

/* The header is read apart, because isal_inflate forgets one that comes in two parts. */
typedef struct gzip_member {
    struct inflate_state stream;
    struct isal_gzip_header header;
    bool past_header;
} gzip_member;

static void start_member(gzip_member *member)
{
    isal_inflate_init(&member->stream);
    member->stream.crc_flag = ISAL_GZIP_NO_HDR_VER; /* verifies the trailer */
    member->header = (struct isal_gzip_header){0};
    member->past_header = false;
}

static tw_status gzip_step(tw_decoder *decoder, tw_flow *flow)
{
    gzip_member *member = decoder->state;
    struct inflate_state *stream = &member->stream;

    /* Members follow one another, and zeros may pad the last. */
    while (!decoder->midway && flow->in_size > 0 && *flow->in == '\0')
        advance(flow, 1, 0);
    if (!decoder->midway && flow->in_size == 0)
        return TW_OK;
    if (!decoder->midway)
        start_member(member);

    stream->next_in = (uint8_t *)flow->in;
    stream->avail_in = (uint32_t)tw_min((int64_t)flow->in_size, UINT32_MAX);
    stream->next_out = (uint8_t *)flow->out;
    stream->avail_out = (uint32_t)tw_min((int64_t)flow->out_size, UINT32_MAX);
    const int result =
        member->past_header ? isal_inflate(stream) : isal_read_gzip_header(stream, &member->header);
    advance(flow, (size_t)((char *)stream->next_in - flow->in),
            (size_t)((char *)stream->next_out - flow->out));

    member->past_header |= result == ISAL_DECOMP_OK;
    decoder->midway = stream->block_state != ISAL_BLOCK_FINISH;
    return result == ISAL_DECOMP_OK || result == ISAL_END_INPUT ? TW_OK : TW_ERROR_DATA;
}

static tw_status open_gzip(tw_decoder *decoder, tw_error *err)
{
    gzip_member *member = calloc(1, sizeof *member);
    if (!member)
        return TW_FAIL_MEMORY(err);
    *decoder = (tw_decoder){.format = "gzip", .step = gzip_step, .close = free, .state = member};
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
