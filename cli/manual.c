/* The man page, from the tables of commands and options. */
#include <stdio.h>
#include <string.h>

#include "commands.h"

/* Keeps roff from reading text as a request, and from prettifying what users will copy. */
static void print_escaped(const char *text)
{
    printf("\\&");
    for (; *text; text++) {
        const char *escape = *text == '-'    ? "\\-"
                             : *text == '\'' ? "\\(aq"
                             : *text == '^'  ? "\\(ha"
                             : *text == '\\' ? "\\e"
                                             : NULL;
        if (escape)
            printf("%s", escape);
        else
            putchar(*text);
    }
}

static void print_line(const char *before, const char *text, const char *after)
{
    printf("%s", before);
    print_escaped(text);
    printf("%s\n", after);
}

static void print_option(const tw_option_info *option)
{
    const char *separator = "(";

    printf(".TP\n");
    if (option->letter)
        printf("\\fB\\-%c\\fR, ", option->letter);
    print_line("\\fB\\-\\-", option->name, option->value_name ? "\\fR \\c" : "\\fR");
    if (option->value_name)
        print_line("\\fI", option->choices ? option->choices : option->value_name, "\\fR");
    for (const command *subject = COMMANDS; subject->name; subject++) {
        if (subject->takes & option->commands) {
            printf("%s%s", separator, subject->name);
            separator = ", ";
        }
    }
    print_line(") ", option->help, "");
    if (option->preset)
        print_line("(default: ", option->preset, ")");
}

static void print_options(void)
{
    const tw_option_info *option = NULL;
    const char *group = "";

    printf(".SH OPTIONS\nEach option names the commands that take it.\n");
    for (int index = 0; (option = tw_option_at(index)); index++) {
        if (strcmp(group, option->group) != 0)
            printf(".SS %s\n", option->group);
        group = option->group;
        print_option(option);
    }
}

exit_code run_manual(struct invocation *call)
{
    (void)call;
    printf(".TH THALWEG 1 \"\" \"thalweg %s\" \"User Commands\"\n.nh\n.ad l\n", tw_version());
    print_line(".SH NAME\nthalweg \\- ", PROGRAM_PURPOSE, "");

    printf(".SH SYNOPSIS\n.nf\n");
    for (const command *subject = COMMANDS; subject->name; subject++) {
        printf("\\fBthalweg %s\\fR", subject->name);
        print_line(" ", subject->usage, "");
    }
    printf("\\fBthalweg \\-\\-version\\fR\n.fi\n.SH DESCRIPTION\n"
           "Results go to standard output; notes and the progress bar go to standard error.\n"
           "Each file is written whole or not at all.\n");
    for (const command *subject = COMMANDS; subject->name; subject++) {
        printf(".TP\n.B %s\n", subject->name);
        print_line("", subject->purpose, "");
    }
    print_options();

    printf(".SH EXIT STATUS\n");
    for (int code = 0; code < EXIT_CODE_COUNT; code++) {
        printf(".TP\n.B %d\n", code);
        print_line("", EXIT_MEANINGS[code], "");
    }
    printf(".SH EXAMPLES\n");
    for (const command *subject = COMMANDS; subject->name; subject++) {
        for (const example *sample = subject->examples; sample->words; sample++) {
            print_line(".TP\n", sample->purpose, ":");
            printf("\\fBthalweg %s", subject->name);
            print_line(" ", sample->words, "\\fR");
        }
    }
    return EXIT_DONE;
}
