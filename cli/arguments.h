/* The command line, parsed. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "commands.h"

typedef struct invocation {
    const command *command;
    const char **operands;
    int operand_count;
    bool wants_help;

    tw_options *options;
    char **typed; /* for each row of the options table: its value as typed, or NULL */
    int option_count;
} invocation;

/* `words` starts at the command's name. Release the result with free_invocation in any case. */
exit_code parse_arguments(const command *subject, int count, char **words, invocation *call);
void free_invocation(invocation *call);

/* The value given for an option, "true" for a flag, or NULL. */
const char *given(const invocation *call, const char *name);

#endif
