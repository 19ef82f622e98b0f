#include "cli/flags/help.h"

#include "cli/flags/flags.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { WIDTH = 80, HELP_COLUMN = 28, SUMMARY_COLUMN = 12 };

// Prints `text` from `indent` on, wrapped, when `column` characters are on the line already.
static void print_wrapped(int column, int indent, const char *text)
{
    if (column && column + 2 > indent) {
        putchar('\n');
        column = 0;
    }
    while (*text) {
        int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > WIDTH) {
            putchar('\n');
            column = 0;
        }
        int padding = column <= indent ? indent - column : 1;
        column += printf("%*s%.*s", padding, "", length, text);
        text += length;
        if (*text == '\n') {
            putchar('\n');
            column = 0;
        }
        text += *text != '\0';
    }
    putchar('\n');
}

const char *flag_value_name(const struct flag *flag)
{
    if (!flag_takes_value(flag))
        return NULL;
    if (flag->value_name)
        return flag->value_name;
    if (flag->kind == FLAG_CHOICE)
        return "CHOICE";
    return flag->kind == FLAG_STRING || flag->kind == FLAG_LIST ? "TEXT" : "N";
}

const char *flag_dashes(const char *name)
{
    return name[1] ? "--" : "-";
}

static void describe_default(const struct flag *flag, const void *value, struct buffer *text)
{
    switch (flag->kind) {
    case FLAG_BOOL:
        buffer_text(text, *(const bool *)value ? " (default on)" : "");
        break;
    case FLAG_INT32:
        buffer_printf(text, " (default %" PRId32 ")", *(const int32_t *)value);
        break;
    case FLAG_UINT32:
        buffer_printf(text, " (default %" PRIu32 ")", *(const uint32_t *)value);
        break;
    case FLAG_UINT64:
        buffer_printf(text, " (default %" PRIu64 ")", *(const uint64_t *)value);
        break;
    case FLAG_DOUBLE:
        buffer_printf(text, " (default %g)", *(const double *)value);
        break;
    case FLAG_STRING:
        if (*(const char *const *)value)
            buffer_printf(text, " (default %s)", *(const char *const *)value);
        break;
    case FLAG_CHOICE:
        for (const struct choice *choice = flag->choices; choice->name; choice++) {
            if (choice->help && choice->value == *(const int *)value)
                buffer_printf(text, " (default %s)", choice->name);
        }
        break;
    case FLAG_CONSTANT:
        buffer_text(text, *(const int *)value == flag->constant ? " (default)" : "");
        break;
    case FLAG_LIST:
    case FLAG_THREADS:
        break;
    }
}

const char *flag_description(const struct command *command, const struct flag *flag,
                             struct buffer *text)
{
    text->count = 0;
    buffer_text(text, flag->help);
    if (flag->default_text)
        buffer_printf(text, " (default: %s)", flag->default_text);
    else if (!flag->ignored && !flag->notes_use) // The latter's value counts only once given.
        describe_default(flag, (const char *)command->defaults + flag->offset, text);
    return buffer_string(text);
}

static void print_flag(const struct command *command, const struct flag *flag)
{
    int column = printf("  ");
    if (flag->alias)
        column += printf("%s%s, ", flag_dashes(flag->alias), flag->alias);
    column += printf("%s%s", flag_dashes(flag->name), flag->name);
    if (flag_value_name(flag))
        column += printf("=%s", flag_value_name(flag));
    struct buffer text = {0};
    print_wrapped(column, HELP_COLUMN, flag_description(command, flag, &text));
    buffer_deinit(&text);
    for (const struct choice *choice = flag->choices; choice && choice->name; choice++) {
        if (choice->help)
            print_wrapped(printf("      =%s", choice->name), HELP_COLUMN + 2, choice->help);
    }
}

static void print_flags(const struct command *command, bool common)
{
    for (const struct flag *flag = command->flags; flag->name; flag++) {
        if (flag->common == common)
            print_flag(command, flag);
    }
}

static void print_example(const char *lines)
{
    puts("\nExample:");
    while (*lines) {
        int length = (int)strcspn(lines, "\n");
        printf("  %.*s\n", length, lines);
        lines += length + (lines[length] != '\0');
    }
}

void print_command_help(const struct command *command, bool all_flags)
{
    printf("%s.\n\nUsage: %s%s %s\n", command->summary, command_prefix(command), command->name,
           command->usage);
    if (command->description) {
        putchar('\n');
        print_wrapped(0, 0, command->description);
    }
    puts("\nFlags:");
    print_flags(command, true);
    print_example(command->example);
    size_t others = 0;
    for (const struct flag *flag = command->flags; flag->name; flag++)
        others += !flag->common;
    if (!others)
        return;
    if (!all_flags) {
        printf("\n'%s%s --help-all' lists %zu more.\n", command_prefix(command), command->name,
               others);
        return;
    }
    puts("\nMore flags:");
    print_flags(command, false);
    puts("\n" FLAG_SPELLING);
}

void print_overview(void)
{
    puts(PROGRAM_PURPOSE "\n\nUsage: csprof " PROGRAM_USAGE "\n\nCommands:");
    for (const struct command *const *command = commands; *command; command++)
        print_wrapped(printf("  %s", (*command)->name), SUMMARY_COLUMN, (*command)->summary);
    print_example(PROGRAM_EXAMPLE);
    puts("\n" MORE_HELP);
}
