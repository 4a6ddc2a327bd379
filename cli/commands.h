/* The table of commands, which the parser, the help, the man page and completion all read. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include <thalweg/thalweg.h>

typedef enum exit_code {
    EXIT_DONE,
    EXIT_BAD_DATA,
    EXIT_BAD_USAGE,
    EXIT_NOT_CONVERGED,
    EXIT_DIVERGED,
    EXIT_CODE_COUNT
} exit_code;

extern const char *const EXIT_MEANINGS[EXIT_CODE_COUNT];
extern const char PROGRAM_PURPOSE[];

typedef struct example {
    const char *purpose;
    const char *words; /* what follows "thalweg COMMAND" */
} example;

struct invocation;

enum { MOST_EXAMPLES = 8, ANY_NUMBER = 1 << 30 };

typedef struct command {
    const char *name;
    const char *usage; /* what follows the name */
    const char *purpose;
    unsigned takes; /* its TW_FOR_ bit in the options table, or 0 */
    int least_operands, most_operands;
    const char *operand_choices; /* "a|b", where the operands are not files */
    bool collective;             /* the whole team runs it, and not just the leader */
    exit_code (*run)(struct invocation *call);
    example examples[MOST_EXAMPLES]; /* ends at the first empty one */
} command;

/* Ends at an entry with no name. */
extern const command COMMANDS[];

/* Complains, with a suggestion, and returns NULL if there is no such command. */
const command *find_command(const char *name);

/* Walks the options that have any of the bits `takes`. Start with *index at 0. */
const tw_option_info *next_option(unsigned takes, int *index);

exit_code run_fit(struct invocation *call);
exit_code run_minimize(struct invocation *call);
exit_code run_predict(struct invocation *call);
exit_code run_eval(struct invocation *call);
exit_code run_show(struct invocation *call);
exit_code run_help(struct invocation *call);
exit_code run_manual(struct invocation *call);
exit_code run_completion(struct invocation *call);

void print_overview(void);
void print_command_help(const command *subject);

#endif
