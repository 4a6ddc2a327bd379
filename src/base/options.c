#include "base/options.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <strings.h>

#include "base/number.h"
#include "base/text.h"

typedef enum option_kind {
    KIND_flag,
    KIND_integer,
    KIND_bytes,
    KIND_number,
    KIND_numbers,
    KIND_text
} option_kind;

typedef struct interval {
    double least, most;
    bool open_below, open_above;
    const char *words;
} interval;

typedef struct option_row {
    tw_option_info info;
    option_kind kind;
    size_t offset;
    interval range;
    bool takes_cv;
} option_row;

/* The vocabulary of the table. */
#define ANY .range = {-INFINITY, INFINITY, true, true, "finite"}
#define POSITIVE .range = {0, INFINITY, true, true, "above 0"}
#define NOT_NEGATIVE .range = {0, INFINITY, false, true, "0 or more"}
#define FRACTION .range = {0, 1, true, true, "above 0 and below 1"}
#define DECAY .range = {0, 1, false, true, "at least 0 and below 1"}
#define BETWEEN(least, most) .range = {least, most, false, false, "from " #least " to " #most}
#define MEMORY_SIZE .range = {0x1p24, 0x1p50, false, false, "from 16M to 1024T"}
#define OR_CV .takes_cv = true
#define LETTER(flag) .info.letter = (flag)
#define VALUE(word) .info.value_name = (word)
#define CHOICES(words) .info.value_name = "WORD", .info.choices = (words)
#define PRESET(text) .info.preset = (text)
#define FRONT_END .info.front_end = true
#define HELP(text) .info.help = (text)
enum {
    FIT = TW_FOR_FIT,
    PREDICT = TW_FOR_PREDICT,
    EVAL = TW_FOR_EVAL,
    SHOW = TW_FOR_SHOW,
    MINIMIZE = TW_FOR_MINIMIZE,
    READERS = FIT | PREDICT | EVAL,
    SOLVERS = FIT | MINIMIZE
};

static const option_row TABLE[] = {
#define TW_OPTION(type, field, flag, users, ...) \
    {.kind = KIND_##type,                        \
     .offset = offsetof(tw_options, field),      \
     .info.name = (flag),                        \
     .info.group = TW_GROUP,                     \
     .info.commands = (users),                   \
     __VA_ARGS__},
#include "base/options/table.def"
#undef TW_OPTION
};

const tw_option_info *tw_option_at(int index)
{
    return index >= 0 && index < TW_COUNT(TABLE) ? &TABLE[index].info : NULL;
}

static bool same_flag(const char *typed, const char *name)
{
    for (; *name; typed++, name++)
        if (*typed != *name && !(*typed == '_' && *name == '-'))
            return false;
    return *typed == '\0';
}

static tw_status find_row(const char *name, const option_row **row, tw_error *err)
{
    for (int i = 0; i < TW_COUNT(TABLE); i++) {
        if (same_flag(name, TABLE[i].info.name)) {
            *row = &TABLE[i];
            return TW_OK;
        }
    }
    if (tw_is(name, "alpha"))
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "there is no --alpha, because tools disagree on what it means: use --lr for "
                       "a learning rate, or --l1 and --l2 for a penalty");

    tw_near_miss miss = {.typed = name};
    for (int i = 0; i < TW_COUNT(TABLE); i++)
        tw_near_miss_offer(&miss, TABLE[i].info.name, strlen(TABLE[i].info.name));
    return TW_FAIL(err, TW_ERROR_USAGE, "unknown option '%s'%s", name, miss.hint);
}

static tw_status parse_flag(const option_row *row, const char *text, bool *flag, tw_error *err)
{
    const bool yes = !text || tw_is(text, "true") || tw_is(text, "1");
    if (!yes && !tw_is(text, "false") && !tw_is(text, "0"))
        return TW_FAIL(err, TW_ERROR_USAGE, "--%s is true or false, not '%s'", row->info.name,
                       text);
    *flag = yes;
    return TW_OK;
}

static tw_status parse_number(const option_row *row, const char *text, size_t length,
                              double *number, tw_error *err)
{
    const interval *range = &row->range;
    double value = 0.0;

    if (!tw_number_parse(text, length, &value))
        return TW_FAIL(err, TW_ERROR_USAGE, "--%s takes a number%s, not '%.*s'", row->info.name,
                       row->takes_cv ? " or cv" : "", (int)length, text);
    if (!(range->open_below ? value > range->least : value >= range->least) ||
        !(range->open_above ? value < range->most : value <= range->most))
        return TW_FAIL(err, TW_ERROR_USAGE, "--%s must be %s, not %.*s", row->info.name,
                       range->words, (int)length, text);
    *number = value;
    return TW_OK;
}

static tw_status parse_integer(const option_row *row, const char *text, int64_t *integer,
                               tw_error *err)
{
    double value = 0.0;

    TW_CHECK(parse_number(row, text, strlen(text), &value, err));
    if (value != trunc(value) || fabs(value) > 0x1p53)
        return TW_FAIL(err, TW_ERROR_USAGE, "--%s takes a whole number up to 2^53, not %s",
                       row->info.name, text);
    *integer = (int64_t)value;
    return TW_OK;
}

/* "500M", "1.5 GB" or "2GiB", all in powers of 1024, or a number of bytes. */
static tw_status parse_bytes(const option_row *row, const char *text, int64_t *bytes, tw_error *err)
{
    static const char UNITS[] = "KkMmGgTt";
    double value = 0.0;
    const char *rest = tw_number_scan(text, text + strlen(text), &value);

    rest = rest ? rest + strspn(rest, " ") : "?";
    const char *unit = *rest ? strchr(UNITS, *rest) : NULL;
    if (unit) {
        value = ldexp(value, 10 * (1 + (int)(unit - UNITS) / 2));
        rest += rest[1] == 'i' ? 2 : 1;
    }
    if (*rest && !tw_is(rest, "B") && !tw_is(rest, "b"))
        return TW_FAIL(err, TW_ERROR_USAGE, "--%s takes a size such as 500M or 2G, not '%s'",
                       row->info.name, text);
    if (!(value >= row->range.least && value <= row->range.most))
        return TW_FAIL(err, TW_ERROR_USAGE, "--%s must be %s, not %s", row->info.name,
                       row->range.words, text);
    *bytes = (int64_t)value;
    return TW_OK;
}

static tw_status parse_numbers(const option_row *row, const char *text, tw_arena *arena,
                               tw_numbers *list, tw_error *err)
{
    if (row->takes_cv && strcasecmp(text, "cv") == 0) {
        *list = (tw_numbers){.cv = true};
        return TW_OK;
    }

    int64_t count = 1;
    for (const char *c = text; *c; c++)
        count += *c == ',';
    double *values = TW_NEW(arena, double, count);
    TW_CHECK(tw_arena_check(arena, err));

    for (int64_t i = 0; i < count; i++) {
        const size_t length = strcspn(text, ",");
        TW_CHECK(parse_number(row, text, length, &values[i], err));
        text += length + 1;
    }
    *list = (tw_numbers){.count = count, .values = values};
    return TW_OK;
}

static tw_status check_choice(const option_row *row, const char *text, tw_error *err)
{
    tw_near_miss miss = {.typed = text};

    for (const char *choice = row->info.choices; *choice;) {
        const size_t length = strcspn(choice, "|");
        if (strlen(text) == length && memcmp(text, choice, length) == 0)
            return TW_OK;
        tw_near_miss_offer(&miss, choice, length);
        choice += length + (choice[length] == '|');
    }
    return TW_FAIL(err, TW_ERROR_USAGE, "--%s is one of %s, not '%s'%s", row->info.name,
                   row->info.choices, text, miss.hint);
}

static tw_status parse_text(const option_row *row, const char *text, tw_arena *arena,
                            const char **field, tw_error *err)
{
    if (row->info.choices)
        TW_CHECK(check_choice(row, text, err));
    const char *copy = text == row->info.preset ? text : tw_arena_string(arena, text);
    TW_CHECK(tw_arena_check(arena, err));
    *field = copy;
    return TW_OK;
}

static tw_status assign(tw_options *options, const option_row *row, const char *text, tw_error *err)
{
    void *field = (char *)options + row->offset;

    if (row->kind == KIND_flag)
        return parse_flag(row, text, field, err);
    if (!text)
        return TW_FAIL(err, TW_ERROR_USAGE, "--%s needs a value", row->info.name);
    if (row->kind == KIND_integer)
        return parse_integer(row, text, field, err);
    if (row->kind == KIND_bytes)
        return parse_bytes(row, text, field, err);
    if (row->kind == KIND_number)
        return parse_number(row, text, strlen(text), field, err);
    if (row->kind == KIND_numbers)
        return parse_numbers(row, text, &options->arena, field, err);
    return parse_text(row, text, &options->arena, field, err);
}

static tw_options defaults;

static void fill_defaults(void)
{
    for (int i = 0; i < TW_COUNT(TABLE); i++) {
        const option_row *row = &TABLE[i];
        void *field = (char *)&defaults + row->offset;
        if (row->info.preset)
            assign(&defaults, row, row->info.preset, NULL);
        else if (row->kind == KIND_integer || row->kind == KIND_bytes)
            *(int64_t *)field = -1;
        else if (row->kind == KIND_number)
            *(double *)field = NAN;
    }
}

const tw_options *tw_options_or_defaults(const tw_options *options)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (options)
        return options;
    pthread_once(&once, fill_defaults);
    return &defaults;
}

tw_status tw_options_new(tw_options **options, tw_error *err)
{
    *options = malloc(sizeof **options);
    if (!*options)
        return TW_FAIL_MEMORY(err);
    **options = *tw_options_or_defaults(NULL);
    return TW_OK;
}

tw_status tw_options_copy(const tw_options *options, tw_options **copy, tw_error *err)
{
    tw_options *own = NULL;

    TW_CHECK(tw_options_new(&own, err));
    *own = *options;
    own->arena = (tw_arena){0};
    own->label = tw_arena_string(&own->arena, options->label);
    for (int i = 0; i < TW_COUNT(TABLE); i++) {
        void *field = (char *)own + TABLE[i].offset;
        if (TABLE[i].kind == KIND_text) {
            const char **text = field;
            *text = tw_arena_string(&own->arena, *text);
        } else if (TABLE[i].kind == KIND_numbers) {
            tw_numbers *list = field;
            list->values = TW_COPY(&own->arena, double, list->values, list->count);
        }
    }
    if (own->arena.failed) {
        tw_options_free(own);
        return TW_FAIL_MEMORY(err);
    }
    *copy = own;
    return TW_OK;
}

void tw_options_free(tw_options *options)
{
    if (options)
        tw_arena_free(&options->arena);
    free(options);
}

tw_status tw_options_set(tw_options *options, const char *name, const char *value, tw_error *err)
{
    const option_row *row = NULL;

    TW_CHECK(find_row(name, &row, err));
    return assign(options, row, value, err);
}

tw_status tw_options_set_number(tw_options *options, const char *name, double value, tw_error *err)
{
    char text[TW_NUMBER_TEXT_SIZE];

    tw_number_text(value, text);
    return tw_options_set(options, name, text, err);
}

void tw_options_set_start(tw_options *options, const tw_model *model)
{
    options->start = model;
}

void tw_options_set_start_values(tw_options *options, const double *parameters, int64_t size)
{
    options->start_values = parameters;
    options->start_size = size;
}

void tw_options_on_iterate(tw_options *options, tw_iterate_callback callback, void *context)
{
    options->on_iterate = callback;
    options->iterate_context = context;
}

void tw_options_on_progress(tw_options *options, tw_progress_callback callback, void *context)
{
    options->on_progress = callback;
    options->progress_context = context;
}

void tw_options_set_loss(tw_options *options, tw_loss_callback callback, void *context)
{
    options->loss_callback = callback;
    options->loss_context = context;
}

void tw_options_set_communicator(tw_options *options, const tw_communicator *communicator)
{
    options->communicator = communicator ? *communicator : (tw_communicator){0};
}

tw_status tw_progress(const tw_options *options, const char *stage, double fraction, tw_error *err)
{
    if (options->on_progress && !options->on_progress(options->progress_context, stage, fraction))
        return TW_FAIL(err, TW_ERROR_CANCELLED, "cancelled while %s", stage);
    return tw_cluster_check(options->cluster, err);
}
