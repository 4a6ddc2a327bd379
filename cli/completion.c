/* Completion scripts, from the tables of commands and options. */
#include <stdio.h>
#include <string.h>

#include "arguments.h"
#include "terminal.h"

static bool takes_file(const tw_option_info *option)
{
    return option->value_name &&
           (strcmp(option->value_name, "FILE") == 0 || strcmp(option->value_name, "MODEL") == 0);
}

/* "a|b" as "a b". */
static void print_choices(const char *choices)
{
    for (; choices && *choices; choices++)
        putchar(*choices == '|' ? ' ' : *choices);
}

/* The first clause of a help text, without what any of the shells would need escaped. */
static void print_gist(const char *help)
{
    size_t length = strcspn(help, ";:");
    const char *aside = strstr(help, " (default");

    if (aside && (size_t)(aside - help) < length)
        length = (size_t)(aside - help);
    for (size_t i = 0; i < length; i++)
        if (!strchr("'[]\\", help[i]))
            putchar(help[i]);
}

static void print_bash_command(const command *subject)
{
    const tw_option_info *option = NULL;

    printf("    %s:-*) words='--help", subject->name);
    for (int index = 0; (option = next_option(subject->takes, &index));)
        printf(" --%s", option->name);
    printf("' ;;\n");
    if (subject->operand_choices) {
        printf("    %s:*) words='", subject->name);
        print_choices(subject->operand_choices);
        printf("' ;;\n");
    }
}

static void print_bash(void)
{
    const tw_option_info *option = NULL;

    printf("_thalweg() {\n  local word=$2 before=$3 words=FILE\n"
           "  [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}\n"
           "  case $COMP_CWORD:$before in\n  1:*) words='--help --version");
    for (const command *subject = COMMANDS; subject->name; subject++)
        printf(" %s", subject->name);
    printf("' ;;\n");
    for (int index = 0; (option = tw_option_at(index)); index++) {
        if (!option->value_name)
            continue;
        printf("  *:--%s", option->name);
        if (option->letter)
            printf(" | *:-%c", option->letter);
        printf(") words='");
        print_choices(takes_file(option) ? "FILE" : option->choices);
        printf("' ;;\n");
    }
    printf("  *) case ${COMP_WORDS[1]}:$word in\n");
    for (const command *subject = COMMANDS; subject->name; subject++)
        print_bash_command(subject);
    printf("    esac ;;\n  esac\n"
           "  if [[ $words == FILE ]]; then\n    compopt -o default\n"
           "  else\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n  fi\n}\n"
           "complete -F _thalweg thalweg\n");
}

static void print_zsh_values(bool files, const char *choices)
{
    printf(files ? "_files" : choices ? "(" : " ");
    print_choices(choices);
    printf(choices ? ")" : "");
}

static void print_zsh_command(const command *subject)
{
    const tw_option_info *option = NULL;

    printf("%s) _arguments '--help[explain this command]' \\\n", subject->name);
    for (int index = 0; (option = next_option(subject->takes, &index));) {
        if (option->letter)
            printf("  {-%c,--%s}'[", option->letter, option->name);
        else
            printf("  '--%s%s[", option->name, option->value_name ? "=" : "");
        print_gist(option->help);
        printf("]");
        if (option->value_name) {
            printf(":%s:", option->value_name);
            print_zsh_values(takes_file(option), option->choices);
        }
        printf("' \\\n");
    }
    printf("  '*:argument:");
    print_zsh_values(!subject->operand_choices, subject->operand_choices);
    printf("' ;;\n");
}

static void print_zsh(void)
{
    printf("#compdef thalweg\nif (( CURRENT == 2 )); then\n  local -a known=(\n");
    for (const command *subject = COMMANDS; subject->name; subject++) {
        printf("    '%s:", subject->name);
        print_gist(subject->purpose);
        printf("'\n");
    }
    printf("  )\n  _describe command known\n  return\nfi\n"
           "shift words\n(( CURRENT-- ))\ncase $words[1] in\n");
    for (const command *subject = COMMANDS; subject->name; subject++)
        print_zsh_command(subject);
    printf("esac\n");
}

static void print_fish_values(const char *choices)
{
    printf(" -x -a '");
    print_choices(choices);
    printf("'");
}

static void print_fish(void)
{
    static const char RULE[] = "complete -c thalweg -n '__fish_seen_subcommand_from %s'";

    for (const command *subject = COMMANDS; subject->name; subject++) {
        const tw_option_info *option = NULL;
        printf("complete -c thalweg -n __fish_use_subcommand -f -a %s -d '", subject->name);
        print_gist(subject->purpose);
        printf("'\n");
        if (subject->operand_choices) {
            printf(RULE, subject->name);
            print_fish_values(subject->operand_choices);
            printf("\n");
        }
        for (int index = 0; (option = next_option(subject->takes, &index));) {
            printf(RULE, subject->name);
            printf(" -l %s%s", option->name, takes_file(option) ? " -r" : "");
            if (option->letter)
                printf(" -s %c", option->letter);
            if (option->value_name && !takes_file(option))
                print_fish_values(option->choices);
            printf(" -d '");
            print_gist(option->help);
            printf("'\n");
        }
    }
}

exit_code run_completion(invocation *call)
{
    const char *shell = call->operands[0];

    if (strcmp(shell, "bash") == 0) {
        print_bash();
    } else if (strcmp(shell, "zsh") == 0) {
        print_zsh();
    } else if (strcmp(shell, "fish") == 0) {
        print_fish();
    } else {
        complain("there is completion for bash, zsh and fish, not for '%s'", shell);
        return EXIT_BAD_USAGE;
    }
    return EXIT_DONE;
}
