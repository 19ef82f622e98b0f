#include "wrap/identify.h"

#include "base/input.h"
#include "base/map.h"
#include "shell/shell.h"

#include <stdio.h>
#include <unistd.h>

// Other wrappers may be asking at this moment, so the answer takes its place whole.
static struct error *ask(const char *file, const char *answer, struct arena *arena)
{
    const char *unfinished = arena_printf(arena, "%s.%d", answer, getpid());
    TRY_ALLOC(unfinished);
    struct buffer text = {0};
    buffer_text(&text, "LC_ALL=C exec ");
    buffer_shell_word(&text, file);
    buffer_text(&text, " --version");
    struct shell shell;
    struct shell_outcome outcome;
    struct shell_command command = {.text = buffer_string(&text), .output = unfinished};
    shell_begin(&shell);
    struct error *error = text.failed ? error_no_memory() : shell_run(&shell, &command, &outcome);
    shell_end(&shell);
    buffer_deinit(&text);
    return !error && rename(unfinished, answer) ? error_from_errno(answer, "write") : error;
}

struct error *identify_compiler(const char *file, const char *folder, struct arena *arena,
                                struct compiler *out)
{
    const char *answer =
        arena_printf(arena, "%s/compiler-%08x", folder, map_hash(file, strlen(file)));
    TRY_ALLOC(answer);
    if (access(answer, F_OK))
        TRY(ask(file, answer, arena));
    struct input text;
    TRY(input_open(&text, answer));
    const char *banner = arena_string(arena, (const char *)text.bytes.data, text.bytes.size);
    input_close(&text);
    TRY_ALLOC(banner);
    *out = compiler_from_banner(banner);
    return NULL;
}
