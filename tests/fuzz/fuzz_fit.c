/*
 * The first line is options, such as "target=y loss=huber", and the rest is a file of rows. They
 * must give an error, or a model that is safe to use.
 */
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "support.h"

enum { MOST_PROGRESS_CALLS = 300 };

/* Options that name a file or a folder, or take more of the machine, stay at their defaults. */
static bool may_set(const char *name)
{
    const char *const barred[] = {"FILE", "MODEL", "DIR", "SIZE"};
    const tw_option_info *option = NULL;

    for (int i = 0; (option = tw_option_at(i)) && !tw_is(option->name, name); i++) {
    }
    for (int i = 0; option && i < TW_COUNT(barred); i++)
        if (tw_is(option->value_name, barred[i]))
            return false;
    return option && !tw_is(name, "threads");
}

static void set_options(tw_options *options, char *line)
{
    for (char *value = NULL; (value = strsep(&line, " "));) {
        const char *name = strsep(&value, "=");
        /* In a list of methods, ':' sets further options. */
        if (may_set(name) && !(value && tw_is(name, "method") && strchr(value, ':')))
            tw_options_set(options, name, value, NULL);
    }
}

static bool has_patience(void *calls, const char *stage, double fraction)
{
    return ++*(int *)calls < MOST_PROGRESS_CALLS;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const uint8_t *line_end = memchr(bytes, '\n', size);
    if (!line_end)
        return 0;

    const size_t length = (size_t)(line_end - bytes);
    const memory_file file = memory_file_open(line_end + 1, size - length - 1);
    tw_arena arena = {0};
    tw_options *options = NULL;
    tw_data *data = NULL;
    tw_model *model = NULL;

    require(tw_options_new(&options, NULL) == TW_OK);
    require(tw_options_set(options, "max-iter", "200", NULL) == TW_OK);
    tw_options_on_progress(options, has_patience, &(int){0});
    set_options(options, tw_arena_slice(&arena, (const char *)bytes, length));
    if (tw_data_read(&(const char *){file.path}, 1, options, &data, NULL) == TW_OK &&
        tw_fit(data, options, &model, NULL) == TW_OK)
        check_model(model, file.path);

    tw_model_free(model);
    tw_data_free(data);
    tw_options_free(options);
    tw_arena_free(&arena);
    close(file.descriptor);
    return 0;
}
