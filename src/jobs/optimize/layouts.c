// BOLT's own profiles, which its perf2bolt makes from our recordings.
#include "jobs/optimize/job.h"
#include "wrap/bolt.h"

// A profile is lines of counts, so those of several recordings can simply be joined.
static void append_conversion(struct buffer *text, const char *tool, const char *binary,
                              const char *recording, const char *scratch, const char *layout)
{
    const char *const words[] = {tool, binary, "-p", recording, "-o", scratch};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        buffer_shell_word(text, words[i]);
        buffer_char(text, ' ');
    }
    buffer_text(text, "&& cat ");
    buffer_shell_word(text, scratch);
    buffer_text(text, " >>");
    buffer_shell_word(text, layout);
    buffer_text(text, " && ");
}

static struct error *learn_layout(struct optimize_job *job, const struct trial *recorded,
                                  struct trial *trial, const char *tool, size_t index)
{
    struct recipe_entry *program = &trial->recipe.programs.items[index];
    const struct build_step *link = wrapped_build_link(&recorded->build, &trial->recipe, program);
    const char *layout, *scratch = arena_printf(job->arena, "%s/layout", job->workspace);
    TRY_ALLOC(scratch);
    if (!link)
        return NULL;
    TRY(name_for_program(job, trial->profiles, program->key, "fdata", &program->layout, &layout));
    struct buffer text = {0};
    for (size_t i = 0; i < recorded->recordings.count; i++)
        append_conversion(&text, tool, link->detail, recorded->recordings.items[i].path, scratch,
                          layout);
    buffer_text(&text, "true");
    struct shell_command command = {buffer_string(&text), .output = job->output,
                                    .errors = job->output};
    struct shell_outcome outcome;
    struct error *error =
        text.failed ? error_no_memory() : shell_run(&job->shell, &command, &outcome);
    buffer_deinit(&text);
    TRY(error);
    return outcome.status ? command_failed(job, trial, "perf2bolt", outcome, job->output) : NULL;
}

struct error *learn_layouts(struct optimize_job *job, const struct trial *recorded,
                            struct trial *trial)
{
    char tool[PATH_MAX];
    if (!find_bolt_tool("perf2bolt", tool))
        return error_new(ERROR_UNSUPPORTED, "perf2bolt is not on PATH");
    TRY(complete_tree(job));
    TRY(products_put_in_tree(job,
                             recorded)); // It runs perf, which reads the files that were mapped.
    for (size_t i = 0; i < trial->recipe.programs.count; i++)
        TRY(learn_layout(job, recorded, trial, tool, i));
    return NULL;
}
