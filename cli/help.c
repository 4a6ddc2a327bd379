/* --help, from the tables of commands and options. */
#include <stdio.h>
#include <string.h>

#include "arguments.h"

enum { PAGE_WIDTH = 80, OPTION_INDENT = 28, COMMAND_INDENT = 14, EXIT_INDENT = 5 };

/* Continues a line that has reached `column`, and wraps it to `indent`. Returns the new column. */
static int wrap(const char *text, int column, int indent)
{
    while (*text) {
        const int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > PAGE_WIDTH)
            column = printf("\n") - 1;
        column += printf("%*s%.*s", column < indent ? indent - column : 1, "", length, text);
        text += length + (text[length] == ' ');
    }
    return column;
}

static void print_option(const tw_option_info *option)
{
    const char *value = option->choices ? option->choices : option->value_name;
    int column = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
    char preset[64] = "";

    column += printf("--%s%s%s", option->name, value ? " " : "", value ? value : "");
    if (column + 2 > OPTION_INDENT)
        column = printf("\n") - 1;
    if (option->preset)
        snprintf(preset, sizeof preset, "(default: %s)", option->preset);
    wrap(preset, wrap(option->help, column, OPTION_INDENT), OPTION_INDENT);
    printf("\n");
}

static void print_example(const command *subject, const example *sample)
{
    printf("  # %s\n  thalweg %s %s\n", sample->purpose, subject->name, sample->words);
}

void print_command_help(const command *subject)
{
    const tw_option_info *option = NULL;
    const char *group = "";

    printf("thalweg %s: %s\n\nUsage: thalweg %s %s\n", subject->name, subject->purpose,
           subject->name, subject->usage);
    for (int index = 0; (option = next_option(subject->takes, &index));) {
        if (strcmp(group, option->group) != 0)
            printf("\n%s:\n", option->group);
        group = option->group;
        print_option(option);
    }
    for (const example *sample = subject->examples; sample->words; sample++) {
        printf(sample == subject->examples ? "\nExamples:\n" : "\n");
        print_example(subject, sample);
    }
}

void print_overview(void)
{
    printf("thalweg: %s\n\nUsage: thalweg COMMAND [ARGUMENTS]\n       thalweg --version\n\n"
           "Commands:\n",
           PROGRAM_PURPOSE);
    for (const command *subject = COMMANDS; subject->name; subject++) {
        wrap(subject->purpose, printf("  %s", subject->name), COMMAND_INDENT);
        printf("\n");
    }
    printf("\nExamples:\n");
    for (const command *subject = COMMANDS; subject->takes; subject++) {
        print_example(subject, subject->examples);
        printf("\n");
    }
    printf("Exit codes:\n");
    for (int code = 0; code < EXIT_CODE_COUNT; code++) {
        wrap(EXIT_MEANINGS[code], printf("  %d", code), EXIT_INDENT);
        printf("\n");
    }
    printf("\n'thalweg COMMAND --help' lists a command's options, with more examples.\n");
}

exit_code run_help(invocation *call)
{
    if (call->operand_count == 0) {
        print_overview();
        return EXIT_DONE;
    }
    const command *subject = find_command(call->operands[0]);
    if (subject)
        print_command_help(subject);
    return subject ? EXIT_DONE : EXIT_BAD_USAGE;
}
