#include <stdio.h>
#include <string.h>

#include "arguments.h"
#include "outputs.h"
#include "signals.h"
#include "team.h"
#include "terminal.h"

static exit_code run_command(const command *subject, int count, char **words)
{
    invocation call;
    exit_code outcome = parse_arguments(subject, count, words, &call);

    if (outcome == EXIT_DONE && call.wants_help) {
        print_command_help(subject);
    } else if (outcome == EXIT_DONE && (subject->collective || leads_team())) {
        if (given(&call, "quiet"))
            be_quiet();
        tw_options_on_progress(call.options, show_progress, NULL);
        if (leads_team())
            outcome = check_outputs(&call);
        if (outcome == EXIT_DONE && subject->collective)
            outcome = equip_for_team(&call);
        if (outcome == EXIT_DONE)
            outcome = subject->run(&call);
    }
    free_invocation(&call);
    return outcome;
}

static exit_code dispatch(int count, char **words)
{
    if (count == 0) {
        complain("a command is needed, such as: thalweg fit data.csv -y price\n"
                 "'thalweg --help' lists the commands");
        return EXIT_BAD_USAGE;
    }
    if (strcmp(words[0], "--help") == 0 || strcmp(words[0], "-h") == 0) {
        print_overview();
        return EXIT_DONE;
    }
    if (strcmp(words[0], "--version") == 0 || strcmp(words[0], "-V") == 0) {
        printf("thalweg %s\ninstruction set: %s\nOpenBLAS kernel: %s\n", tw_version(),
               tw_instruction_set(), tw_blas_kernel());
        return EXIT_DONE;
    }
    const command *subject = find_command(words[0]);
    return subject ? run_command(subject, count, words) : EXIT_BAD_USAGE;
}

int main(int argc, char **argv)
{
    join_team(&argc, &argv);
    install_signal_handlers();
    return (int)leave_team(finish_results(dispatch(argc - 1, argv + 1)));
}
