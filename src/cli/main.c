// Picks the command, runs it, and turns its outcome into messages and an exit status.
#include "cli/command.h"
#include "cli/drop_in.h"
#include "cli/flags/completion.h"
#include "cli/flags/flags.h"
#include "cli/flags/help.h"
#include "cli/flags/manual.h"
#include "cli/flags/suggest.h"
#include "cli/process.h"
#include "hook/protocol.h"
#include "wrap/wrapper.h"

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

const struct command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "cli/commands.def"
#undef COMMAND
    NULL,
};

struct ending {
    int status, signal;
};

// Messages quote names from the inputs, whose control characters must not reach the terminal.
static void print_message(const char *severity, const char *message)
{
    fprintf(stderr, "csprof: %s%s", severity, *severity ? ": " : "");
    for (const unsigned char *c = (const unsigned char *)message; *c; c++) {
        if ((*c < ' ' && *c != '\n' && *c != '\t') || *c == 0x7f)
            fprintf(stderr, "\\x%02x", *c);
        else
            fputc(*c, stderr);
    }
    fputc('\n', stderr);
}

void print_progress(const char *line)
{
    print_message("", line);
}

void print_warnings(struct warnings *warnings)
{
    for (size_t i = 0; i < warnings->messages.count; i++)
        print_message("warning", warnings->messages.items[i]);
    if (warnings->incomplete)
        print_message("warning", "more warnings were left out");
    warnings_deinit(warnings);
    *warnings = (struct warnings)WARNINGS_INIT;
}

void print_buffer(FILE *stream, struct buffer *text)
{
    if (text->count)
        fwrite(text->items, 1, text->count, stream);
    if (text->failed)
        print_message("warning", "memory ran out, so some lines were left out");
    buffer_deinit(text);
    *text = (struct buffer){0};
}

static struct error *find_command(const char *name, const struct command **found)
{
    struct suggestion suggestion = suggestion_for(name, strlen(name));
    suggestion_offer(&suggestion, "help");
    for (const struct command *const *command = commands; *command; command++) {
        *found = *command;
        if (!strcmp(name, (*command)->name))
            return NULL;
        suggestion_offer(&suggestion, (*command)->name);
    }
    if (suggestion.best)
        return error_new(ERROR_USAGE, "unknown command '%s'; did you mean '%s'?", name,
                         suggestion.best);
    return error_new(ERROR_USAGE, "unknown command '%s'; 'csprof --help' lists the commands", name);
}

// `command` is NULL for the program as a whole.
static void answer(enum request request, const struct command *command)
{
    if (request == REQUEST_VERSION)
        puts("csprof " CSPROF_VERSION);
    else if (command)
        print_command_help(command, request == REQUEST_HELP_ALL);
    else
        print_overview();
}

static struct error *run_command(const struct command *command, char **words, struct ending *ending)
{
    struct arena arena = {0};
    struct invocation invocation = {.warnings = WARNINGS_INIT};
    enum request request;
    struct error *error = flags_parse(command, words, &arena, &invocation, &request);
    if (!error && request == REQUEST_RUN)
        error = command->run(&invocation);
    else if (!error)
        answer(request, command);
    print_warnings(&invocation.warnings);
    *ending = (struct ending){error ? invocation.error_status : invocation.exit_status,
                              invocation.ending_signal};
    flags_release(command, &invocation);
    arena_deinit(&arena);
    return error;
}

// "csprof help --as=FORM [COMMAND]" prints the files that are installed beside the program.
static struct error *print_help_as(const char *form, const char *name)
{
    const struct command *command = NULL;
    if (name)
        TRY(find_command(name, &command));
    if (!strcmp(form, "man"))
        print_manual_page(command);
    else if (!strcmp(form, "bash"))
        print_bash_completion();
    else if (!strcmp(form, "zsh"))
        print_zsh_completion();
    else
        return error_new(ERROR_USAGE, "there is no help as '%s'; --as takes man, bash or zsh",
                         form);
    return NULL;
}

// `words` is what follows "csprof help".
static struct error *run_help(char **words)
{
    if (words[0] && !strncmp(words[0], "--as=", strlen("--as=")))
        return print_help_as(words[0] + strlen("--as="), words[1]);
    const struct command *command = NULL;
    if (words[0] && request_of(words[0]) == REQUEST_RUN && strcmp(words[0], "help") != 0)
        TRY(find_command(words[0], &command));
    bool all = command && words[1] && request_of(words[1]) == REQUEST_HELP_ALL;
    answer(all ? REQUEST_HELP_ALL : REQUEST_HELP, command);
    return NULL;
}

static struct error *dispatch(char **words, struct ending *ending)
{
    if (!words[0])
        return error_new(ERROR_USAGE, "no command was given; 'csprof --help' lists the commands");
    if (!strcmp(words[0], "help"))
        return run_help(words + 1);
    if (request_of(words[0]) != REQUEST_RUN) {
        answer(request_of(words[0]), NULL);
        return NULL;
    }
    const struct command *command = NULL;
    TRY(find_command(words[0], &command));
    return run_command(command, words + 1, ending);
}

static struct error *run_program(char **argv, struct ending *ending)
{
    if (is_named_as(argv[0], "llvm-profgen"))
        return run_command(&gen_command, argv + 1, ending);
    if (is_named_as(argv[0], create_gcov_command.name))
        return run_command(&create_gcov_command, argv + 1, ending);
    if (is_named_as(argv[0], create_llvm_prof_command.name))
        return run_command(&create_llvm_prof_command, argv + 1, ending);
    if (is_named_as(argv[0], "llvm-profdata"))
        TRY(hand_over_unless_sample(argv));
    return dispatch(argv + 1, ending);
}

static struct error *stand_in_for_compiler(char **words, struct ending *ending)
{
    int status = 0;
    TRY(wrapper_run(words, &status));
    *ending = WIFSIGNALED(status) ? (struct ending){.signal = WTERMSIG(status)}
                                  : (struct ending){.status = WEXITSTATUS(status)};
    return NULL;
}

static struct error *start(int argc, char **argv, struct ending *ending)
{
    if (argc && !strcmp(argv[0], WRAPPER_NAME))
        return stand_in_for_compiler(argv + 1, ending);
    TRY(prepare_process());
    TRY(argc ? run_program(argv, ending) : dispatch(argv, ending));
    if (!fflush(stdout) && !ferror(stdout))
        return NULL;
    ending->status = 0;
    return error_from_errno("standard output", "write");
}

int main(int argc, char **argv)
{
    setvbuf(stderr, NULL, _IOLBF, 0);
    struct ending ending = {0};
    struct error *error = start(argc, argv, &ending);
    if (error) {
        if (error->kind == ERROR_CLOSED_PIPE)
            end_if_output_is_unread();
        print_message("error", error->message);
        error_free(error);
        ending.status = ending.status ? ending.status : 1;
    }
    if (!ending.signal)
        return ending.status;
    die_by(ending.signal);
    return 128 + ending.signal;
}
