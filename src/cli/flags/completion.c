#include "cli/flags/completion.h"

#include "cli/flags/help.h"

#include <stdio.h>
#include <string.h>

static void print_choices(const struct flag *flag)
{
    for (const struct choice *choice = flag->choices; choice->name; choice++) {
        if (choice->help)
            printf(" %s", choice->name);
    }
}

static void print_bash_command(const struct command *command)
{
    printf("    %s)\n        flags='--help --help-all", command->name);
    for (const struct flag *flag = command->flags; flag->name; flag++)
        printf(" %s%s%s", flag_dashes(flag->name), flag->name, flag_value_name(flag) ? "=" : "");
    puts("'\n        case $flag in");
    for (const struct flag *flag = command->flags; flag->name; flag++) {
        if (!flag->choices)
            continue;
        printf("        %s%s) words='", flag_dashes(flag->name), flag->name);
        print_choices(flag);
        puts("' ;;");
    }
    puts("        esac ;;");
}

// Bash splits --format=te into three words. Where nothing is offered, it completes file names.
void print_bash_completion(void)
{
    fputs("_csprof() {\n"
          "    local word=$2 flag=${COMP_WORDS[COMP_CWORD-1]} flags='--help --version' words=\n"
          "    [[ $flag == = ]] && flag=${COMP_WORDS[COMP_CWORD-2]}\n"
          "    COMPREPLY=()\n"
          "    [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" == *' -- '* ]] && return\n"
          "    [[ $COMP_CWORD == 1 || ${COMP_WORDS[1]} == help ]] && words='help",
          stdout);
    for (const struct command *const *command = commands; *command; command++)
        printf(" %s", (*command)->name);
    puts("'\n    case ${COMP_WORDS[1]} in");
    for (const struct command *const *command = commands; *command; command++)
        print_bash_command(*command);
    puts("    esac\n"
         "    [[ $word == -* ]] && words=$flags\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
         "    [[ ${COMPREPLY[0]-} == *= ]] && compopt -o nospace\n"
         "    return 0\n"
         "}\n"
         "complete -o default -F _csprof csprof");
}

// For use between single quotes, in a description that _arguments or _describe reads.
static void print_zsh_text(const char *text)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\'", stdout);
        else if (strchr("[]:\\", *text))
            putchar('\\');
        putchar(*text);
    }
}

// As in '*--format=[The format]:FORMAT:(text gcc)'. Any flag may be repeated.
static void print_zsh_flag(const struct command *command, const struct flag *flag, const char *name)
{
    const char *value = flag_value_name(flag);
    printf("            '*%s%s%s[", flag_dashes(name), name, value ? "=" : "");
    struct buffer text = {0};
    print_zsh_text(flag_description(command, flag, &text));
    buffer_deinit(&text);
    putchar(']');
    if (value) {
        putchar(':');
        print_zsh_text(value);
        putchar(':');
    }
    if (flag->choices) {
        putchar('(');
        print_choices(flag);
        putchar(')');
    } else if (flag->kind == FLAG_STRING || flag->kind == FLAG_LIST) {
        fputs("_files", stdout);
    }
    puts("' \\");
}

static void print_zsh_command(const struct command *command)
{
    printf("    %s)\n        _arguments -S --help --help-all \\\n", command->name);
    for (const struct flag *flag = command->flags; flag->name; flag++) {
        print_zsh_flag(command, flag, flag->name);
        if (flag->alias)
            print_zsh_flag(command, flag, flag->alias);
    }
    printf("            '%s' ;;\n", command->runs_program ? "*::program:_normal" : "*:file:_files");
}

void print_zsh_completion(void)
{
    puts("#compdef csprof\n"
         "if (( CURRENT == 2 )) || [[ $words[2] == help ]]; then\n"
         "    local -a subcommands=(\n"
         "        'help:Describe a command'");
    for (const struct command *const *command = commands; *command; command++) {
        printf("        '%s:", (*command)->name);
        print_zsh_text((*command)->summary);
        puts("'");
    }
    puts("    )\n"
         "    _describe command subcommands\n"
         "else\n"
         "    shift words\n"
         "    (( CURRENT-- ))\n"
         "    case $words[1] in");
    for (const struct command *const *command = commands; *command; command++)
        print_zsh_command(*command);
    puts("    esac\nfi");
}
