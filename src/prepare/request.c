#include "prepare/request.h"

#include "base/text.h"
#include "prepare/list.h"
#include "prepare/terms.h"

/* The reader follows the first request that names a column. */
typedef struct request_list {
    tw_buffer columns;
    tw_arena *arena;
} request_list;

static void add(request_list *list, tw_column_request column)
{
    if (column.name)
        tw_buffer_append(&list->columns, &column, sizeof column);
}

static void ask(request_list *list, const char *name, tw_want want)
{
    add(list, (tw_column_request){.name = name, .want = want});
}

/* The header is not known yet, so this asks for every stretch of the text that could be a name. */
static void ask_for_stretches(request_list *list, const char *text, const char *separators,
                              tw_want want)
{
    for (const char *begin = text; begin && *begin; begin += *begin != '\0') {
        const char *start = begin + strspn(begin, " ");
        const char *closing = *start == '`' || *start == '"' ? strchr(start + 1, *start) : NULL;
        if (closing) {
            ask(list, tw_unquote(start, closing + 1, list->arena), want);
            begin = closing + 1;
            continue;
        }
        const char *end = begin;
        for (int spanned = 0; spanned <= TW_MOST_SEPARATORS; spanned++, end++) {
            end += strcspn(end, separators);
            if (end > start)
                ask(list, tw_unquote(start, end, list->arena), want);
            if (!*end)
                break;
        }
        begin += strcspn(begin, separators);
    }
}

static tw_status finish(request_list *list, tw_want others, tw_read_request *request, tw_error *err)
{
    const int64_t count = (int64_t)(list->columns.size / sizeof(tw_column_request));
    *request = (tw_read_request){
        .columns =
            tw_arena_copy(list->arena, list->columns.bytes, count, sizeof(tw_column_request)),
        .column_count = count,
        .others = others,
    };
    list->arena->failed |= list->columns.failed;
    tw_buffer_free(&list->columns);
    return tw_arena_check(list->arena, err);
}

tw_status tw_request_for_fit(const tw_options *options, tw_arena *arena, tw_read_request *request,
                             tw_error *err)
{
    request_list list = {.arena = arena};

    ask(&list, options->target, TW_WANT_TARGET);
    ask(&list, options->weights, TW_WANT_NUMBERS);
    ask(&list, options->offset, TW_WANT_NUMBERS);
    ask(&list, options->exposure, TW_WANT_NUMBERS);
    ask_for_stretches(&list, options->drop, ",", TW_WANT_NOTHING);
    ask_for_stretches(&list, options->categorical, ",", TW_WANT_TEXT);
    ask_for_stretches(&list, options->numeric, ",", TW_WANT_NUMBERS);
    if (!tw_is(options->features, "1"))
        ask_for_stretches(&list, options->features, ",:*()+-/^<>=!&|", TW_WANT_INFERRED);

    const bool all_named = options->features && !options->model;
    return finish(&list, all_named ? TW_WANT_NOTHING : TW_WANT_INFERRED, request, err);
}

tw_column_request tw_variable_request(const tw_plan_variable *variable)
{
    static const tw_want WANTS[] = {
        [TW_VARIABLE_NUMBER] = TW_WANT_NUMBERS,
        [TW_VARIABLE_DATE] = TW_WANT_DATES,
        [TW_VARIABLE_FACTOR] = TW_WANT_TEXT,
    };
    return (tw_column_request){variable->name, WANTS[variable->kind], variable->spelling};
}

tw_column_request tw_role_request(const tw_plan *plan, tw_role role)
{
    const tw_role_source *source = &plan->roles[role];
    const bool labels = role == TW_TARGET && plan->classes.count > 0;
    return (tw_column_request){source->name, labels ? TW_WANT_TARGET : TW_WANT_NUMBERS,
                               source->spelling};
}

tw_status tw_request_for_plan(const tw_plan *plan, const tw_options *options, bool labelled,
                              tw_arena *arena, tw_read_request *request, tw_error *err)
{
    request_list list = {.arena = arena};

    for (int64_t v = 0; v < plan->variable_count; v++)
        add(&list, tw_variable_request(&plan->variables[v]));
    for (int64_t j = 0; plan->whole_array && plan->feature_names && j < plan->feature_count; j++)
        ask(&list, plan->feature_names[j], TW_WANT_NUMBERS);

    if (labelled)
        ask(&list, options->weights, TW_WANT_NUMBERS);
    for (int role = labelled ? 0 : TW_OFFSET; role < TW_ROLE_COUNT; role++)
        add(&list, tw_role_request(plan, role));
    const bool by_position = plan->unnamed || plan->libsvm;
    return finish(&list, by_position ? TW_WANT_INFERRED : TW_WANT_NOTHING, request, err);
}
