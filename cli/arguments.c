#include "arguments.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "terminal.h"

/* What getopt_long returns, besides a short flag's letter. */
enum { OPERAND = 1, MISSING_VALUE = ':', UNKNOWN = '?', HELP = 'h', FIRST_ROW = 256 };

/* Every option is listed, not just the command's, so that an abbreviation has only one meaning. */
static void describe_options(int count, struct option *long_flags, char *short_flags)
{
    short_flags = stpcpy(short_flags, "-:h"); /* operands in order; no messages */
    for (int i = 0; i < count; i++) {
        const tw_option_info *option = tw_option_at(i);
        long_flags[i] =
            (struct option){option->name, option->value_name ? required_argument : no_argument,
                            NULL, FIRST_ROW + i};
        if (option->letter) {
            *short_flags++ = option->letter;
            short_flags = stpcpy(short_flags, option->value_name ? ":" : "");
        }
    }
    long_flags[count] = (struct option){"help", no_argument, NULL, HELP};
}

/* The row of the options table for what getopt_long returned, or -1. */
static int row_of(int code)
{
    for (int i = 0; tw_option_at(i); i++)
        if (code == FIRST_ROW + i || (code != 0 && code == tw_option_at(i)->letter))
            return i;
    return -1;
}

static exit_code refuse_foreign(const invocation *call, const tw_option_info *option)
{
    const command *owner = COMMANDS;

    while (!(owner->takes & option->commands))
        owner++;
    complain("--%s is an option of 'thalweg %s', not of 'thalweg %s'", option->name, owner->name,
             call->command->name);
    return EXIT_BAD_USAGE;
}

static exit_code refuse_unknown(const invocation *call, const char *word)
{
    if (optopt >= FIRST_ROW || optopt == HELP) {
        complain("%.*s takes no value", (int)strcspn(word, "="), word);
        return EXIT_BAD_USAGE;
    }
    if (optopt) {
        complain("unknown option '-%c'; 'thalweg %s --help' lists the options", optopt,
                 call->command->name);
        return EXIT_BAD_USAGE;
    }

    /* The library words the suggestion. It also takes '_' for '-', which flags do not. */
    tw_error err;
    char name[128];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word + 2, "="), word + 2);
    if (tw_options_set(call->options, name, NULL, &err) != TW_OK && strstr(err.message, name))
        return report_failure(TW_ERROR_USAGE, &err);
    for (char *low_line = name; (low_line = strchr(low_line, '_'));)
        *low_line = '-';
    complain("unknown option '%s'; did you mean '--%s'?", word, name);
    return EXIT_BAD_USAGE;
}

/* A repeated list, as in `--drop a --drop b`, grows. Any other repeated option is replaced. */
static exit_code take_option(invocation *call, int row, const char *value)
{
    const tw_option_info *option = tw_option_at(row);
    char *before = call->typed[row];
    const bool grows = before && option->value_name && strpbrk(option->value_name, ",=");
    char *text = NULL;
    tw_error err;

    if (!(option->commands & call->command->takes))
        return refuse_foreign(call, option);
    if (asprintf(&text, "%s%s%s", grows ? before : "", grows ? "," : "", value) < 0)
        return report_no_memory();
    free(before);
    call->typed[row] = text;
    return report_failure(tw_options_set(call->options, option->name, text, &err), &err);
}

/* An expression such as '-x*exp(-x)' would pass for a bundle of short flags. */
static bool is_negated_expression(const invocation *call, const char *word)
{
    return call->command->takes == TW_FOR_MINIMIZE && word && word[0] == '-' &&
           word[1 + strspn(word + 1, "qh")] && word[1] != '-';
}

/* A long option with one dash, as in `-output`, would pass for `-o utput`. */
static bool lacks_a_dash(const char *word)
{
    for (int i = 0; word && word[0] == '-' && tw_option_at(i); i++)
        if (strcmp(word + 1, tw_option_at(i)->name) == 0)
            return true;
    return false;
}

static exit_code take_words(invocation *call, int count, char **words,
                            const struct option *long_flags, const char *short_flags)
{
    exit_code outcome = EXIT_DONE;

    while (outcome == EXIT_DONE) {
        if (lacks_a_dash(words[optind])) {
            complain("unknown option '%s'; did you mean '-%s'?", words[optind], words[optind]);
            return EXIT_BAD_USAGE;
        }
        if (is_negated_expression(call, words[optind])) {
            call->operands[call->operand_count++] = words[optind++];
            continue;
        }
        const int code = getopt_long(count, words, short_flags, long_flags, NULL);
        if (code == -1)
            break;
        if (code == OPERAND) {
            call->operands[call->operand_count++] = optarg;
        } else if (code == HELP) {
            call->wants_help = true;
        } else if (code == MISSING_VALUE) {
            complain("%s needs a value", words[optind - 1]);
            outcome = EXIT_BAD_USAGE;
        } else if (code == UNKNOWN) {
            outcome = refuse_unknown(call, words[optind - 1]);
        } else {
            outcome = take_option(call, row_of(code), optarg ? optarg : "true");
        }
    }
    while (optind < count) /* those after "--" */
        call->operands[call->operand_count++] = words[optind++];
    return outcome;
}

static exit_code check_operands(const invocation *call)
{
    const command *subject = call->command;

    if (call->operand_count < subject->least_operands)
        complain("too few arguments; usage: thalweg %s %s", subject->name, subject->usage);
    else if (call->operand_count > subject->most_operands)
        complain("unexpected argument '%s'; usage: thalweg %s %s",
                 call->operands[subject->most_operands], subject->name, subject->usage);
    else
        return EXIT_DONE;
    return EXIT_BAD_USAGE;
}

exit_code parse_arguments(const command *subject, int count, char **words, invocation *call)
{
    *call = (invocation){.command = subject};
    while (tw_option_at(call->option_count))
        call->option_count++;

    const size_t rows = (size_t)call->option_count + 2; /* with --help and the terminator */
    struct option *long_flags = calloc(rows, sizeof *long_flags);
    char *short_flags = calloc(rows, 2);
    exit_code outcome = EXIT_DONE;

    call->typed = calloc(rows, sizeof *call->typed);
    call->operands = calloc((size_t)count, sizeof *call->operands);
    if (long_flags && short_flags && call->typed && call->operands &&
        tw_options_new(&call->options, NULL) == TW_OK) {
        describe_options(call->option_count, long_flags, short_flags);
        outcome = take_words(call, count, words, long_flags, short_flags);
        if (outcome == EXIT_DONE && !call->wants_help)
            outcome = check_operands(call);
    } else {
        outcome = report_no_memory();
    }
    free(long_flags);
    free(short_flags);
    return outcome;
}

void free_invocation(invocation *call)
{
    for (int i = 0; call->typed && i < call->option_count; i++)
        free(call->typed[i]);
    free(call->typed);
    free(call->operands);
    tw_options_free(call->options);
}

const char *given(const invocation *call, const char *name)
{
    for (int i = 0; i < call->option_count; i++)
        if (strcmp(tw_option_at(i)->name, name) == 0)
            return call->typed[i];
    return NULL;
}
