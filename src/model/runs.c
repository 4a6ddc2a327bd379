/*
 * Comparisons. `method` is a list of entries such as "adam:lr=0.1:schedule=cosine". An entry is
 * one run, or one for each rate in `lr` if it takes a rate and names none.
 */
#include <math.h>
#include <thalweg/minimize.h>

#include "base/number.h"
#include "base/options.h"
#include "base/text.h"
#include "solver/rules/rule.h"

/* A piece of a longer text. */
typedef struct span {
    const char *text;
    size_t length;
} span;

/* Cuts off and returns what precedes `separator`, trimmed. `rest->text` is NULL after the last. */
static span cut(span *rest, char separator)
{
    const char *found = memchr(rest->text, separator, rest->length);
    span piece = {rest->text, found ? (size_t)(found - rest->text) : rest->length};

    *rest = found ? (span){found + 1, rest->length - piece.length - 1} : (span){0};
    while (piece.length > 0 && piece.text[0] == ' ')
        piece = (span){piece.text + 1, piece.length - 1};
    while (piece.length > 0 && piece.text[piece.length - 1] == ' ')
        piece.length--;
    return piece;
}

static bool takes_listed_rates(span entry)
{
    const span method = cut(&entry, ':');
    char name[16];

    tw_format(name, sizeof name, "%.*s", (int)method.length, method.text);
    while (entry.text) {
        span setting = cut(&entry, ':');
        const span key = cut(&setting, '=');
        if (key.length == 2 && memcmp(key.text, "lr", 2) == 0)
            return false;
    }
    return tw_rule_find(name) != NULL;
}

static int runs_of(span entry, const tw_options *options)
{
    return options->lr.count > 1 && takes_listed_rates(entry) ? (int)options->lr.count : 1;
}

int tw_options_run_count(const tw_options *options)
{
    int64_t count = 0;

    options = tw_options_or_defaults(options);
    for (span list = {options->method, strlen(options->method)}; list.text;)
        count += runs_of(cut(&list, ','), options);
    return (int)tw_min(count, INT32_MAX);
}

static tw_status apply_setting(span setting, tw_options *run, tw_error *err)
{
    const span key = cut(&setting, '=');
    const char *name = tw_arena_slice(&run->arena, key.text, key.length);
    const char *value = NULL;

    if (setting.text) {
        const span text = cut(&setting, ':');
        value = tw_arena_slice(&run->arena, text.text, text.length);
    }
    TW_CHECK(tw_arena_check(&run->arena, err));
    return tw_options_set(run, name, value, err);
}

/* `rate` says which of the listed rates is this run's. */
static tw_status apply_entry(span entry, int rate, bool comparing, tw_options *run, tw_error *err)
{
    tw_status status = TW_OK;
    tw_buffer label = {0};
    const bool listed = run->lr.count > 0 && takes_listed_rates(entry);
    const span method = cut(&entry, ':');
    const bool among_others = strchr(run->method, ',') != NULL;

    run->method = tw_arena_slice(&run->arena, method.text, method.length);
    if (among_others && (tw_is(run->method, "gd") || tw_is(run->method, "sgd")))
        run->momentum = NAN; /* it was meant for the others, and would turn this into one of them */
    tw_buffer_append(&label, method.text, method.length);
    if (listed) {
        char text[TW_NUMBER_TEXT_SIZE];
        run->lr = (tw_numbers){.count = 1, .values = run->lr.values + rate};
        tw_number_text(run->lr.values[0], text);
        tw_buffer_print(&label, " lr=%s", text);
    } else if (comparing) {
        run->lr = (tw_numbers){0};
    }
    while (entry.text) {
        const span setting = cut(&entry, ':');
        tw_buffer_print(&label, " %.*s", (int)setting.length, setting.text);
        TW_TRY(apply_setting(setting, run, err));
    }
    TW_TRY(tw_buffer_check(&label, err));
    run->label = comparing ? tw_arena_string(&run->arena, label.bytes) : run->label;
    status = tw_arena_check(&run->arena, err);
done:
    tw_buffer_free(&label);
    return status;
}

tw_status tw_options_for_run(const tw_options *options, int index, tw_options **run, tw_error *err)
{
    const int count = tw_options_run_count(options);
    tw_options *made = NULL;

    if (index < 0 || index >= count)
        return TW_FAIL(err, TW_ERROR_USAGE, "there is no run %d among %d", index, count);
    options = tw_options_or_defaults(options);

    span list = {options->method, strlen(options->method)};
    span entry = cut(&list, ',');
    for (; list.text && index >= runs_of(entry, options); entry = cut(&list, ','))
        index -= runs_of(entry, options);

    TW_CHECK(tw_options_copy(options, &made, err));
    const tw_status status = apply_entry(entry, index, count > 1, made, err);
    if (status == TW_OK) {
        *run = made;
    } else {
        tw_error_prefix(err, "in --method %.*s: ", (int)entry.length, entry.text);
        tw_options_free(made);
    }
    return status;
}
