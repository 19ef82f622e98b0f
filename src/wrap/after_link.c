#include "wrap/after_link.h"

#include "base/files.h"
#include "base/input.h"
#include "shell/shell.h"
#include "wrap/bolt.h"

#include <unistd.h>

// A tool's chatter would be taken for the compiler's, so it is shown only after a failure.
static struct error *run_tool(struct buffer *text, const char *log)
{
    struct shell shell;
    struct shell_outcome outcome = {0};
    struct shell_command command = {.text = buffer_string(text), .output = log, .errors = log};
    shell_begin(&shell);
    struct error *error = text->failed ? error_no_memory() : shell_run(&shell, &command, &outcome);
    shell_end(&shell);
    if (!error && outcome.status) {
        struct input said;
        char how[FAILURE_TEXT_SIZE];
        error_free(input_open(&said, log));
        error =
            error_new(ERROR_IO, "'%s' %s:\n%.*s", command.text, shell_failure(outcome, how),
                      (int)said.bytes.size, said.bytes.size ? (const char *)said.bytes.data : "");
        input_close(&said);
    }
    buffer_deinit(text);
    return error;
}

static struct error *lay_out(const struct linked_program *program, const char *copy,
                             const char *log)
{
    char bolt[PATH_MAX];
    if (!find_bolt_tool("llvm-bolt", bolt))
        return error_new(ERROR_UNSUPPORTED, "the recipe needs llvm-bolt, which is not on PATH; "
                                            "install it (Debian: bolt-22)");
    struct buffer text = {0};
    const char *words[] = {bolt, copy, "-o", program->path, "-data", program->layout, NULL};
    for (const char **word = words; *word; word++) {
        buffer_shell_word(&text, *word);
        buffer_char(&text, ' ');
    }
    buffer_text(&text, BOLT_FLAGS);
    return run_tool(&text, log);
}

// The sections of probes are no debug information to strip, but nothing needs them at run time.
static struct error *strip(const struct linked_program *program, const char *log)
{
    char tool[PATH_MAX] = "strip";
    if (program->layout && !find_strip_for_bolt(tool))
        return error_new(ERROR_UNSUPPORTED,
                         "GNU strip breaks a program after BOLT, and there is no "
                         "llvm-strip beside llvm-bolt; install it (Debian: llvm-22)");
    struct buffer text = {0};
    buffer_shell_word(&text, tool);
    buffer_printf(&text, " %s -R .pseudo_probe -R .pseudo_probe_desc ",
                  program->stripping == STRIP_ALL ? "--strip-all" : "--strip-debug");
    buffer_shell_word(&text, program->path);
    return run_tool(&text, log);
}

struct error *finish_program(const struct linked_program *program, struct arena *arena,
                             const char **copy)
{
    const char *folder;
    TRY(folder_make_unique(program->meeting, arena, &folder));
    const char *log = arena_printf(arena, "%s.log", folder);
    TRY_ALLOC(log && (*copy = arena_printf(arena, "%s/%s", folder, basename(program->path))));
    TRY(file_copy(program->path, *copy));
    struct error *error = program->layout ? lay_out(program, *copy, log) : NULL;
    if (!error && program->stripping)
        error = strip(program, log);
    if (error) // Or the next build would find it up to date.
        unlink(program->path);
    return error;
}
