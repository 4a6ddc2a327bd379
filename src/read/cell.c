#include "read/cell.h"

#include <math.h>
#include <string.h>

#include "base/number.h"

static const char *const USUAL_MISSING[] = {
    "na",      "n/a",   "nan",    "?",     "null",   "<na>",    "nat",     "\\n",    "#n/a",
    "#div/0!", "#ref!", "#name?", "#num!", "#null!", "#value!", "#spill!", "#calc!",
};
static const char *const CURRENCIES[TW_CURRENCIES] = {"$", "€", "£", "¥", "₹"};
static const char *const GROUP_MARKS[] = {" ", "\u00a0", "\u202f", "\u2009", "'", "’"};
static const char *const MINUS_SIGN = "−";

enum { LONGEST_NUMBER = 96, LONGEST_UNIT = 8, LONGEST_MISSING = 7 };

bool tw_spells(tw_text text, const char *word)
{
    for (size_t i = 0; i < text.length; i++) {
        const char byte = text.bytes[i];
        if (!word[i] || word[i] != (byte >= 'A' && byte <= 'Z' ? byte + ('a' - 'A') : byte))
            return false;
    }
    return !word[text.length];
}

static bool is_padding(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r';
}

/* False, and no change, if the cell is not in quotes. */
static bool strip_quotes(tw_text *cell)
{
    const char *begin = cell->bytes, *end = begin + cell->length;
    while (begin < end && *begin == ' ')
        begin++;
    while (begin < end && is_padding(end[-1]))
        end--;
    if (end - begin < 2 || *begin != '"' || end[-1] != '"')
        return false;
    *cell = (tw_text){begin + 1, (size_t)(end - begin - 2)};
    return true;
}

tw_text tw_cell_inside(tw_text raw)
{
    strip_quotes(&raw);
    return raw;
}

void tw_cell_unquote(tw_text raw, tw_buffer *out)
{
    if (!strip_quotes(&raw)) {
        const bool line_end = raw.length > 0 && raw.bytes[raw.length - 1] == '\r';
        tw_buffer_append(out, raw.bytes, raw.length - line_end);
        return;
    }
    const char *from = raw.bytes, *end = from + raw.length;
    for (const char *quote; (quote = memchr(from, '"', (size_t)(end - from)));) {
        tw_buffer_append(out, from, (size_t)(quote + 1 - from));
        from = quote + 1 + (quote + 1 < end && quote[1] == '"');
    }
    tw_buffer_append(out, from, (size_t)(end - from));
}

tw_missing tw_missing_new(const char *list, tw_arena *arena)
{
    if (!list)
        return (tw_missing){0};

    const int64_t most = (int64_t)strlen(list) + 1;
    tw_missing missing = {
        .chosen = true,
        .words = TW_NEW(arena, tw_text, most),
        .numbers = TW_NEW(arena, double, most),
    };
    for (const char *next = list; next && !arena->failed;) {
        const size_t length = strcspn(next, ",");
        const tw_text word = tw_trim((tw_text){next, length});
        double *number = &missing.numbers[missing.number_count];
        missing.words[missing.word_count++] = word;
        missing.number_count += tw_number_parse(word.bytes, word.length, number);
        next = next[length] ? next + length + 1 : NULL;
    }
    return missing;
}

bool tw_is_missing(const tw_missing *missing, tw_text trimmed)
{
    if (trimmed.length == 0)
        return true;
    for (int64_t i = 0; i < missing->word_count; i++)
        if (missing->words[i].length == trimmed.length &&
            memcmp(missing->words[i].bytes, trimmed.bytes, trimmed.length) == 0)
            return true;
    if (missing->chosen || trimmed.length > LONGEST_MISSING || tw_is_digit(trimmed.bytes[0]))
        return false;
    for (int i = 0; i < TW_COUNT(USUAL_MISSING); i++)
        if (tw_spells(trimmed, USUAL_MISSING[i]))
            return true;
    return false;
}

static bool take_prefix(tw_text *text, const char *prefix)
{
    const size_t length = strlen(prefix);
    if (text->length < length || text->bytes[0] != prefix[0] ||
        memcmp(text->bytes, prefix, length) != 0)
        return false;
    *text = (tw_text){text->bytes + length, text->length - length};
    return true;
}

static bool take_suffix(tw_text *text, const char *suffix)
{
    const size_t length = strlen(suffix);
    if (text->length < length || memcmp(text->bytes + text->length - length, suffix, length) != 0)
        return false;
    text->length -= length;
    return true;
}

static size_t leading_digits(tw_text text)
{
    size_t count = 0;
    while (count < text.length && tw_is_digit(text.bytes[count]))
        count++;
    return count;
}

static bool take_group_mark(tw_text *text, char decimal_mark)
{
    bool taken = take_prefix(text, decimal_mark == '.' ? "," : ".");
    for (int i = 0; !taken && i < TW_COUNT(GROUP_MARKS); i++)
        taken = take_prefix(text, GROUP_MARKS[i]);
    return taken;
}

/* An unsigned number under one decimal mark, or NaN. Groups are 1,234,567 or Indian 12,34,567. */
static double read_magnitude(tw_text text, char decimal_mark)
{
    char plain[LONGEST_NUMBER];
    size_t size = 0, digits = 0;
    int groups = 0;

    do {
        if (groups == 1 && (digits < 1 || digits > 3 || plain[0] == '0'))
            return NAN;
        if (groups > 1 && digits != 3 && (digits != 2 || decimal_mark != '.'))
            return NAN;
        digits = leading_digits(text);
        memcpy(plain + size, text.bytes, digits);
        size += digits;
        text = (tw_text){text.bytes + digits, text.length - digits};
        groups++;
    } while (take_group_mark(&text, decimal_mark));
    if (groups > 1 && digits != 3)
        return NAN;

    memcpy(plain + size, text.bytes, text.length);
    if (text.length > 0 && text.bytes[0] == decimal_mark)
        plain[size] = '.';
    else if (size == 0)
        return NAN;
    size += text.length;

    double value = 0.0;
    return tw_number_scan(plain, plain + size, &value) == plain + size ? value : NAN;
}

static int take_currency(tw_text *text)
{
    for (int i = 0; i < TW_CURRENCIES; i++) {
        if (take_prefix(text, CURRENCIES[i]) || take_suffix(text, CURRENCIES[i])) {
            *text = tw_trim(*text);
            return i + 1;
        }
    }
    return 0;
}

/* Takes -5, (5) and 5-, and returns whether there was one. */
static bool take_minus(tw_text *text)
{
    tw_text inner = *text;
    if (take_prefix(&inner, "(") && take_suffix(&inner, ")")) {
        *text = inner;
        return true;
    }
    return take_prefix(text, "-") || take_prefix(text, MINUS_SIGN) || take_suffix(text, "-");
}

static bool is_padded(tw_text digits)
{
    return digits.length > 1 && digits.bytes[0] == '0' && leading_digits(digits) == digits.length;
}

/* A number as a person or a spreadsheet formats it. */
static bool read_formatted(tw_text text, tw_cell *cell)
{
    if (text.length > LONGEST_NUMBER)
        return false;
    bool negative = take_minus(&text);
    const int currency = take_currency(&text);
    negative = negative || take_minus(&text);
    if (!negative)
        take_prefix(&text, "+");

    const double sign = negative ? -1.0 : 1.0;
    const double point = sign * read_magnitude(text, '.'), comma = sign * read_magnitude(text, ',');
    if (isnan(point) && isnan(comma))
        return false;

    if (isnan(comma))
        *cell = (tw_cell){TW_CELL_POINT, point, point, currency};
    else if (isnan(point))
        *cell = (tw_cell){TW_CELL_COMMA, comma, comma, currency};
    else if (point == comma)
        *cell = (tw_cell){TW_CELL_NUMBER, point, point, currency};
    else if (memchr(text.bytes, '.', text.length))
        *cell = (tw_cell){TW_CELL_POINT_OR_GROUP, point, comma, currency};
    else
        *cell = (tw_cell){TW_CELL_COMMA_OR_GROUP, point, comma, currency};
    return true;
}

/* A number as a program prints it. */
static bool read_plain(tw_text text, tw_cell *cell)
{
    const char *end = text.bytes + text.length;
    double value = 0.0;
    if (tw_number_scan(text.bytes, end, &value) != end)
        return false;
    if (text.length > 4 && end[-4] == '.' && read_formatted(text, cell))
        return true;

    tw_cell_kind kind = TW_CELL_NUMBER;
    if (isnan(value))
        kind = TW_CELL_MISSING;
    else if (memchr(text.bytes, '.', text.length))
        kind = TW_CELL_POINT;
    else if (is_padded(text))
        kind = TW_CELL_PADDED;
    *cell = (tw_cell){kind, value, value, 0};
    return true;
}

static bool is_measure(tw_text text)
{
    while (text.length > 0 && text.bytes[0] && strchr("<>=~-+$ ", text.bytes[0]))
        text = (tw_text){text.bytes + 1, text.length - 1};
    if (leading_digits(text) == 0)
        return false;

    size_t at = 0;
    while (at < text.length &&
           (tw_is_digit(text.bytes[at]) || text.bytes[at] == '.' || text.bytes[at] == ','))
        at++;
    tw_cell number;
    if (text.length - at > LONGEST_UNIT || !read_formatted((tw_text){text.bytes, at}, &number))
        return false;
    while (at < text.length && !tw_is_digit(text.bytes[at]))
        at++;
    return at == text.length;
}

static tw_cell valueless(tw_cell_kind kind)
{
    return (tw_cell){kind, NAN, NAN, 0};
}

/* For text that starts with a letter, as most text does. */
static tw_cell read_word(tw_text text)
{
    const bool truth = tw_spells(text, "true");
    if (truth || tw_spells(text, "false"))
        return (tw_cell){TW_CELL_TRUTH, truth, truth, 0};
    if (tw_spells(text, "inf") || tw_spells(text, "infinity"))
        return (tw_cell){TW_CELL_NUMBER, INFINITY, INFINITY, 0};

    tw_cell cell = valueless(TW_CELL_TEXT);
    tw_date_read(text, &cell);
    return cell;
}

tw_cell tw_cell_read(tw_text text, const tw_missing *missing)
{
    tw_cell cell = valueless(TW_CELL_TEXT);

    text = tw_trim(text);
    if (tw_is_missing(missing, text))
        return valueless(TW_CELL_MISSING);
    if (tw_is_letter(text.bytes[0]))
        return read_word(text);
    if (read_plain(text, &cell) || tw_date_read(text, &cell) || read_formatted(text, &cell))
        return tw_is_missing_number(missing, cell.value) && cell.kind < TW_CELL_DATE
                   ? valueless(TW_CELL_MISSING)
                   : cell;
    return valueless(is_measure(text) ? TW_CELL_MEASURE : TW_CELL_TEXT);
}
