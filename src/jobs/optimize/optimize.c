#include "base/clock.h"
#include "base/span.h"
#include "elf/elf_file.h"
#include "jobs/optimize/job.h"
#include "shell/build_systems.h"
#include "wrap/added_flags.h"
#include "wrap/bolt.h"

#include <math.h>
#include <unistd.h>

static bool is_blank_command(const char *command)
{
    return command && !command[strspn(command, " \t\r\n")];
}

static struct error *complete_options(struct optimize_options *options, struct arena *arena)
{
    if (is_blank_command(options->build) || is_blank_command(options->train) ||
        is_blank_command(options->test))
        return error_new(ERROR_USAGE, "--build, --train and --test each need a command");
    if (!options->train && !options->recording_count)
        return error_new(ERROR_USAGE, "give the command that runs typical work, as in "
                                      "csprof optimize --train='./app input'");
    if (!(options->test = options->test ? options->test : options->train))
        return error_new(ERROR_USAGE, "with --recording, give the command to time with --test");
    if (options->binary_count && !options->recording_count)
        return error_new(ERROR_USAGE, "--binary is for --recording; the training needs none");
    if (!options->effort)
        return error_new(ERROR_USAGE, "--effort is the number of recipes to try, 1 or more");
    if (!(isfinite(options->timing_seconds) && options->timing_seconds > 0))
        return error_new(ERROR_USAGE, "--timing must be a number of seconds, above 0");
    if (options->recording_count)
        options->train = NULL;
    if (!options->build)
        TRY(usual_build_command(options->threads, arena, &options->build));
    if (!options->build)
        return error_new(
            ERROR_USAGE,
            "this folder has no build system that csprof knows, or it has several configured "
            "builds; give the command that builds the project with --build");
    if (!options->clean)
        TRY(usual_clean_command(options->build, arena, &options->clean));
    return folder_check(options->output);
}

static struct error *make_workspace(struct optimize_job *job)
{
    char root[PATH_MAX];
    if (!getcwd(root, sizeof root))
        return error_from_errno(".", "find the current folder");
    TRY(folder_make_unique(NULL, job->arena, &job->workspace));
    TRY_ALLOC((job->root = arena_printf(job->arena, "%s", root)) &&
              (job->output = arena_printf(job->arena, "%s/output", job->workspace)) &&
              (job->errors = arena_printf(job->arena, "%s/errors", job->workspace)));
    return NULL;
}

static struct error *try_test(struct optimize_job *job)
{
    TRY(test_once(job, job->plain));
    uint64_t first = job->plain->output_hash;
    TRY(test_once(job, job->plain));
    job->has_steady_output = !job->options.figure && job->plain->output_hash == first;
    return NULL;
}

static struct error *list_candidates(struct optimize_job *job)
{
    for (size_t i = 0; i < job->trials.count; i++) {
        const struct trial *trial = job->trials.items[i];
        struct candidate_result candidate = {trial->name, trial->why_dropped,
                                             trial->entrant.speed_up};
        TRY_ALLOC(!trial->is_candidate || VEC_PUSH(&job->result->candidates, candidate));
    }
    return NULL;
}

static struct program_size size_of_program(const char *path)
{
    struct elf_file elf;
    error_free(elf_open(&elf, path));
    struct program_size size = {.all = elf.input.bytes.size};
    for (size_t i = 0; i < elf.sections.count; i++) {
        const struct elf_section *section = &elf.sections.items[i];
        if (span_starts_with(span_of(section->name), ".pseudo_probe"))
            size.probes += section->stored.size;
        else if (span_starts_with(span_of(section->name), ".debug_"))
            size.debug += section->stored.size;
    }
    elf_close(&elf);
    return size;
}

static struct error *describe_program(struct optimize_job *job, size_t index)
{
    const char *path = job->products.items[index];
    const char *plain = arena_printf(job->arena, "%s/%zu", job->plain->saved, index);
    TRY_ALLOC(plain);
    struct program_result program = {shown_path(job, path), size_of_program(plain),
                                     size_of_program(path)};
    TRY_ALLOC(VEC_PUSH(&job->result->programs, program));
    return NULL;
}

static struct error *run_steps(struct optimize_job *job)
{
    struct optimize_result *result = job->result;
    TRY(make_workspace(job));
    TRY(deployed_gather(job));
    if (job->options.clean)
        optimize_say(job, "cleaning before each build: %s", job->options.clean);
    TRY(establish_baseline(job));
    struct trial *winner = job->plain;
    if (!result->why_plain) {
        TRY(try_test(job));
        TRY(choose_recipe(job, &winner));
    }
    result->recipe = winner->name;
    result->uses_bolt = winner->recipe.parts & PART_BOLT;
    result->leaves_bitcode = winner->recipe.parts & PART_LTO &&
                             job->basis.compiler.family == COMPILER_CLANG &&
                             !has_fat_objects(job->basis.compiler);
    if (result->uses_bolt)
        warnings_add(job->options.warnings, BOLT_STRIP_WARNING);
    TRY(list_candidates(job));
    if (job->has_steady_output && winner->output_hash != job->plain->output_hash)
        warnings_add(job->options.warnings,
                     "the test prints something else with %s than with your build; unless that is "
                     "a time, look for undefined behavior, and let the test check its results",
                     winner->name);
    TRY(deliver(job, winner));
    result->plain_build_seconds = job->plain->build.outcome.seconds;
    result->last_build_seconds = job->in_tree->build.outcome.seconds;
    for (size_t i = 0; winner != job->plain && i < job->products.count; i++)
        TRY(describe_program(job, i));
    return NULL;
}

static bool succeeded(struct error *error)
{
    error_free(error);
    return !error;
}

// Whoever interrupts does not want to wait for a build.
static const char *restore_tree(struct optimize_job *job)
{
    struct trial *left = job->in_tree;
    if (!left)
        return NULL;
    if (left->recipe.parts && !job->shell.interrupted_by) {
        job->is_built = false;
        if (succeeded(complete_tree(job)) &&
            !wrapped_build_first(&job->in_tree->build, STEP_SOURCE))
            job->in_tree = left; // It was taken as up to date.
    }
    if (!job->in_tree->recipe.parts && job->is_built)
        return "The tree holds your own build.";
    bool is_back = job->plain->saved && job->trials.count > 1 &&
                   succeeded(products_put_in_tree(job, job->plain));
    const char *programs = is_back ? ", with your own programs put back" : "";
    if (!job->in_tree->recipe.parts)
        return arena_printf(job->arena, "The tree holds your own build, unfinished%s.", programs);
    return arena_printf(
        job->arena,
        "The tree holds files of csprof's build '%s'%s. Clean it before you build again.",
        job->in_tree->name, programs);
}

static void job_deinit(struct optimize_job *job)
{
    folder_remove(job->workspace);
    for (size_t i = 0; i < job->trials.count; i++)
        trial_destroy(job->trials.items[i]);
    VEC_FREE(&job->trials);
    recipe_deinit(&job->basis);
    VEC_FREE(&job->products);
    VEC_FREE(&job->deployed);
}

struct error *optimize_run(const struct optimize_options *options, struct optimize_result *out)
{
    *out = (struct optimize_result){0};
    struct optimize_job job = {.options = *options, .result = out, .arena = &out->arena};
    TRY(complete_options(&job.options, job.arena));
    out->build = job.options.build;
    double start = seconds_now();
    shell_begin(&job.shell);
    struct error *error = run_steps(&job);
    if (error && error->kind == ERROR_IO && job.workspace &&
        strstr(error->message, job.workspace) == error->message)
        error = error_prefix(error, "in the temporary folder, which TMPDIR chooses: ");
    if (error)
        out->tree = restore_tree(&job);
    job_deinit(&job);
    shell_end(&job.shell);
    out->interrupted_by = error ? job.shell.interrupted_by : 0;
    out->own_seconds +=
        seconds_now() - start - out->building_seconds - out->training_seconds - out->timing_seconds;
    return error;
}

void optimize_result_deinit(struct optimize_result *result)
{
    VEC_FREE(&result->candidates);
    VEC_FREE(&result->programs);
    buffer_deinit(&result->failed_output);
    arena_deinit(&result->arena);
}
