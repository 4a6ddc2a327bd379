#include "prepare/json_tree.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/number.h"
#include "read/names.h"

enum { DEEPEST = 64 };

typedef struct parser {
    char *at, *end; /* a zero byte is at the end */
    int64_t line;
    tw_buffer pending; /* the items so far of each open list */
    tw_arena *arena;
    tw_error *err;
} parser;

static tw_status refuse(const parser *p, const char *cause)
{
    return TW_FAIL(p->err, TW_ERROR_DATA, "line %" PRId64 " is not valid JSON (%s)", p->line,
                   p->at >= p->end ? "it ends too soon" : cause);
}

/* Skips blanks, and returns the byte after them. */
static char peek(parser *p)
{
    for (; *p->at == ' ' || *p->at == '\n' || *p->at == '\r' || *p->at == '\t'; p->at++)
        p->line += *p->at == '\n';
    return *p->at;
}

static bool take(parser *p, char mark)
{
    const bool found = peek(p) == mark;
    p->at += found;
    return found;
}

/* The four digits after \u, or -1. */
static int32_t take_code_unit(parser *p)
{
    char digits[5] = "";

    if (p->at[0] != '\\' || p->at[1] != 'u' || strspn(p->at + 2, "0123456789abcdefABCDEF") < 4)
        return -1;
    memcpy(digits, p->at + 2, 4);
    p->at += 6;
    return (int32_t)strtol(digits, NULL, 16);
}

/* The character that an escape stands for; not positive if there is none that text may hold. */
static int32_t take_escape(parser *p)
{
    static const char LETTERS[] = "\"\\/bfnrt", MEANINGS[] = "\"\\/\b\f\n\r\t";
    const char *letter = p->at[1] ? strchr(LETTERS, p->at[1]) : NULL;

    if (letter) {
        p->at += 2;
        return MEANINGS[letter - LETTERS];
    }
    const int32_t first = take_code_unit(p);
    if (first < 0xD800 || first > 0xDFFF)
        return first;
    const int32_t second = take_code_unit(p);
    const bool paired = first < 0xDC00 && second >= 0xDC00 && second <= 0xDFFF;
    return paired ? 0x10000 + (first - 0xD800) * 0x400 + (second - 0xDC00) : -1;
}

/* Unescapes in place, which only ever shortens. */
static tw_status parse_text(parser *p, tw_json_node *node)
{
    char *const text = p->at;
    char *out = text;

    while (*p->at != '"') {
        if ((unsigned char)*p->at < ' ')
            return refuse(p, "a control character in text");
        if (*p->at != '\\') {
            *out++ = *p->at++;
            continue;
        }
        const int32_t character = take_escape(p);
        if (character <= 0)
            return refuse(p, "a bad escape");
        out += utf8proc_encode_char(character, (utf8proc_uint8_t *)out);
    }
    if (out - text > UINT32_MAX || !tw_is_utf8((tw_text){text, (size_t)(out - text)}))
        return refuse(p, "text that is not UTF-8");
    *out = '\0';
    p->at++;
    *node = (tw_json_node){TW_JSON_TEXT, (uint32_t)(out - text), .text = text};
    return TW_OK;
}

static tw_status parse_scalar(parser *p, tw_json_node *node)
{
    static const char *const WORDS[] = {
        [TW_JSON_NULL] = "null", [TW_JSON_FALSE] = "false", [TW_JSON_TRUE] = "true"};

    *node = (tw_json_node){.kind = TW_JSON_NUMBER};
    if (isdigit((unsigned char)p->at[*p->at == '-'])) {
        const char *end = tw_number_scan(p->at, p->end, &node->number);
        if (!end || isinf(node->number))
            return refuse(p, "a number out of range");
        p->at += end - p->at;
        return TW_OK;
    }
    for (node->kind = TW_JSON_NULL; node->kind <= TW_JSON_TRUE; node->kind++) {
        if (strncmp(p->at, WORDS[node->kind], strlen(WORDS[node->kind])) == 0) {
            p->at += strlen(WORDS[node->kind]);
            return TW_OK;
        }
    }
    return refuse(p, "a value is expected");
}

static tw_status parse_value(parser *p, int depth, tw_json_node *node);

static tw_status parse_item(parser *p, int depth)
{
    tw_json_node item;

    TW_CHECK(parse_value(p, depth, &item));
    tw_buffer_append(&p->pending, &item, sizeof item);
    return tw_buffer_check(&p->pending, p->err);
}

static tw_status parse_items(parser *p, int depth, tw_json_kind kind, tw_json_node *node)
{
    const char closer = kind == TW_JSON_OBJECT ? '}' : ']';
    const size_t first = p->pending.size;

    while (!take(p, closer)) {
        if (p->pending.size > first && !take(p, ','))
            return refuse(p, "a comma is expected");
        if (kind == TW_JSON_OBJECT) {
            TW_CHECK(peek(p) == '"' ? parse_item(p, depth) : refuse(p, "a key is expected"));
            TW_CHECK(take(p, ':') ? TW_OK : refuse(p, "a colon is expected"));
        }
        TW_CHECK(parse_item(p, depth));
    }

    const int64_t count = (int64_t)((p->pending.size - first) / sizeof *node);
    if (count > UINT32_MAX)
        return refuse(p, "too long a list");
    *node = (tw_json_node){kind, (uint32_t)count, .items = NULL};
    if (count > 0)
        node->items = tw_arena_copy(p->arena, p->pending.bytes + first, count, sizeof *node);
    p->pending.size = first;
    return tw_arena_check(p->arena, p->err);
}

static tw_status parse_value(parser *p, int depth, tw_json_node *node)
{
    const char mark = peek(p);

    if (mark != '"' && mark != '{' && mark != '[')
        return parse_scalar(p, node);
    if (depth == DEEPEST)
        return refuse(p, "too deep");
    p->at++;
    return mark == '"'
               ? parse_text(p, node)
               : parse_items(p, depth + 1, mark == '{' ? TW_JSON_OBJECT : TW_JSON_ARRAY, node);
}

tw_status tw_json_parse(tw_buffer *text, tw_arena *arena, tw_json_node *root, tw_error *err)
{
    char *end = tw_buffer_reserve(text, 0);
    TW_CHECK(tw_buffer_check(text, err));

    parser p = {.at = text->bytes, .end = end, .line = 1, .arena = arena, .err = err};
    *end = '\0';
    tw_status status = parse_value(&p, 0, root);
    if (status == TW_OK && (peek(&p) || p.at < end))
        status = refuse(&p, "more follows the end");
    tw_buffer_free(&p.pending);
    return status;
}
