#include "cli/flags/manual.h"

#include "cli/flags/help.h"

#include <ctype.h>
#include <stdio.h>

// Escapes what roff would take for a request, or would print as a typographic character.
static void print_text(const char *text)
{
    for (const char *c = text; *c; c++) {
        if (*c == '.' && (c == text || c[-1] == '\n'))
            fputs("\\&", stdout);
        if (*c == '\\')
            fputs("\\e", stdout);
        else if (*c == '-')
            fputs("\\-", stdout);
        else if (*c == '\'')
            fputs("\\(aq", stdout);
        else if (*c == '^')
            fputs("\\(ha", stdout);
        else if (*c == '\n' && c[1] == '\n')
            fputs("\n.PP", stdout);
        else
            putchar(*c);
    }
}

static void print_between(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    print_text(text);
    fputs(after, stdout);
}

static void print_flag_name(const char *name)
{
    print_between("\\fB", flag_dashes(name), "");
    print_between("", name, "\\fR");
}

static void print_flag(const struct command *command, const struct flag *flag)
{
    puts(".TP");
    if (flag->alias) {
        print_flag_name(flag->alias);
        fputs(", ", stdout);
    }
    print_flag_name(flag->name);
    if (flag_value_name(flag))
        print_between("=\\fI", flag_value_name(flag), "\\fR");
    struct buffer text = {0};
    print_between("\n", flag_description(command, flag, &text), ".\n");
    buffer_deinit(&text);
    for (const struct choice *choice = flag->choices; choice && choice->name; choice++) {
        if (!choice->help)
            continue;
        print_between(".RS\n.TP\n.B ", choice->name, "\n");
        print_between("", choice->help, ".\n.RE\n");
    }
}

static void print_flags(const struct command *command, bool common, const char *heading)
{
    for (const struct flag *flag = command->flags; flag->name; flag++) {
        if (flag->common != common)
            continue;
        fputs(heading, stdout);
        heading = "";
        print_flag(command, flag);
    }
}

static void print_example(const char *lines)
{
    print_between(".SH EXAMPLES\n.EX\n", lines, "\n.EE\n");
}

static void print_command_page(const struct command *command)
{
    fputs(".TH CSPROF\\-", stdout);
    for (const char *c = command->name; *c; c++)
        putchar(toupper(*c));
    printf(" 1 \"\" \"csprof " CSPROF_VERSION "\"\n.SH NAME\ncsprof\\-%s", command->name);
    print_between(" \\- ", command->summary, "\n");
    printf(".SH SYNOPSIS\n.B csprof %s\n", command->name);
    print_between("", command->usage, "\n");
    if (command->description)
        print_between(".SH DESCRIPTION\n", command->description, "\n");
    print_flags(command, true, ".SH OPTIONS\n");
    print_flags(command, false, ".SH MORE OPTIONS\n");
    print_example(command->example);
    puts(".SH SEE ALSO\n.BR csprof (1)");
}

static void print_program_page(void)
{
    puts(".TH CSPROF 1 \"\" \"csprof " CSPROF_VERSION "\"\n"
         ".SH NAME\ncsprof \\- " CSPROF_DESCRIPTION "\n"
         ".SH SYNOPSIS\n.B csprof\n" PROGRAM_USAGE "\n"
         ".SH DESCRIPTION\n" PROGRAM_PURPOSE "\n.SH COMMANDS");
    for (const struct command *const *command = commands; *command; command++) {
        printf(".TP\n.BR csprof\\-%s (1)\n", (*command)->name);
        print_between("", (*command)->summary, ".\n");
    }
    print_between(".SH OPTIONS\n", FLAG_SPELLING, "\n.PP\n");
    print_between("", MORE_HELP, "\n");
    print_example(PROGRAM_EXAMPLE);
    puts(".SH FILES\nUnder the prefix that csprof is installed in:\n"
         ".TP\n.I share/doc/csprof\nThe full manual.\n"
         ".TP\n.I libexec/csprof\nLinks through which csprof stands in for LLVM's and AutoFDO's "
         "tools.");
}

void print_manual_page(const struct command *command)
{
    if (command)
        print_command_page(command);
    else
        print_program_page();
}
