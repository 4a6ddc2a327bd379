#include "commands.h"

#include <string.h>

#include "terminal.h"

const char PROGRAM_PURPOSE[] = "fit models by minimising average loss, and see the descent";

const char *const EXIT_MEANINGS[EXIT_CODE_COUNT] = {
    [EXIT_DONE] = "done",
    [EXIT_BAD_DATA] = "bad data, a bad model file, or a file that cannot be read or written",
    [EXIT_BAD_USAGE] = "bad command line",
    [EXIT_NOT_CONVERGED] = "not converged; the model is written, and marked so",
    [EXIT_DIVERGED] = "diverged, or no finite optimum; only the trace and report are written",
};

const command COMMANDS[] = {
    {
        .name = "fit",
        .usage = "DATA... -y COL [OPTIONS]",
        .purpose = "fit a model to CSV or LIBSVM files; - is standard input",
        .takes = TW_FOR_FIT,
        .least_operands = 1,
        .most_operands = ANY_NUMBER,
        .collective = true,
        .run = run_fit,
        .examples =
            {
                {"Predict one column from all the others, and save the model",
                 "policies.csv -y lapsed -o model.json"},
                {"Claim rates, with metrics on rows that the fit never saw",
                 "policies.csv -y claims -x age,region --exposure exposure --holdout 0.2"},
                {"A lasso, with its penalty chosen by cross-validation",
                 "policies.csv -y value --l1 cv"},
                {"Watch gradient descent",
                 "commute.csv -y minutes --method gd --lr 0.01 --tol 0.01 --log-every 500"},
                {"Compare three learning rates on an interactive page",
                 "commute.csv -y minutes --method gd --lr 0.001,0.01,0.02 --report r.html"},
                {"A loss of your own, where being late costs four times as much",
                 "commute.csv -y minutes --loss 'if(y > pred, 4, 1) * (y - pred)^2'"},
                {"A nonlinear model",
                 "commute.csv -y minutes --model 'a*exp(-b*departure_hour)' --init a=100,b=0.1"},
            },
    },
    {
        .name = "predict",
        .usage = "MODEL DATA... [OPTIONS]",
        .purpose = "write a prediction for each row, as CSV",
        .takes = TW_FOR_PREDICT,
        .least_operands = 2,
        .most_operands = ANY_NUMBER,
        .run = run_predict,
        .examples =
            {
                {"Predictions beside an ID column",
                 "model.json new.csv --keep policy_id -o predictions.csv"},
                {"Labels in place of probabilities", "model.json new.csv --kind class"},
            },
    },
    {
        .name = "eval",
        .usage = "MODEL DATA... [OPTIONS]",
        .purpose = "measure a model on rows that include the target",
        .takes = TW_FOR_EVAL,
        .least_operands = 2,
        .most_operands = ANY_NUMBER,
        .collective = true,
        .run = run_eval,
        .examples = {{"Metrics beside those of the intercept-only baseline", "model.json new.csv"}},
    },
    {
        .name = "show",
        .usage = "MODEL [OPTIONS]",
        .purpose = "print the summary of a saved model",
        .takes = TW_FOR_SHOW,
        .least_operands = 1,
        .most_operands = 1,
        .run = run_show,
        .examples = {{"Every coefficient, for another program", "model.json --json"}},
    },
    {
        .name = "minimize",
        .usage = "EXPR --init NAME=X,... [OPTIONS]",
        .purpose = "minimise any expression, with derivatives found for you",
        .takes = TW_FOR_MINIMIZE,
        .least_operands = 1,
        .most_operands = 1,
        .operand_choices = "",
        .run = run_minimize,
        .examples =
            {
                {"Rosenbrock's valley", "'(1-x)^2+100*(y-x^2)^2' --init x=-1.2,y=1"},
                {"Race three methods",
                 "'x^2+10*y^2' --init x=3,y=1 --method gd:lr=0.09,adam:lr=0.1,lbfgs"},
            },
    },
    {
        .name = "help",
        .usage = "[COMMAND]",
        .purpose = "explain a command, with examples",
        .most_operands = 1,
        .operand_choices = "fit|predict|eval|show|minimize",
        .run = run_help,
    },
    {
        .name = "manual",
        .usage = "",
        .purpose = "print the man page; read it with: thalweg manual | man -l -",
        .operand_choices = "",
        .run = run_manual,
    },
    {
        .name = "completion",
        .usage = "bash|zsh|fish",
        .purpose = "print a shell's completion script",
        .least_operands = 1,
        .most_operands = 1,
        .operand_choices = "bash|zsh|fish",
        .run = run_completion,
    },
    {0},
};

const command *find_command(const char *name)
{
    const char *names[sizeof COMMANDS / sizeof COMMANDS[0]];
    int count = 0;

    for (; COMMANDS[count].name; count++) {
        names[count] = COMMANDS[count].name;
        if (strcmp(name, names[count]) == 0)
            return &COMMANDS[count];
    }
    const char *nearest = tw_nearest_word(name, names, count);
    if (nearest)
        complain("unknown command '%s'; did you mean '%s'?", name, nearest);
    else
        complain("unknown command '%s'; 'thalweg --help' lists the commands", name);
    return NULL;
}

const tw_option_info *next_option(unsigned takes, int *index)
{
    const tw_option_info *option = NULL;

    do
        option = tw_option_at((*index)++);
    while (option && !(option->commands & takes));
    return option;
}
