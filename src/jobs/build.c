#include "jobs/build.h"

#include "base/files.h"
#include "base/span.h"
#include "format/format.h"
#include "shell/build_systems.h"
#include "wrap/bolt.h"
#include "wrap/wrapped_build.h"

#include <unistd.h>

enum { MISFITS_NAMED = 3 };

struct build_job {
    struct build_options options;
    struct build_result *result;
    struct arena *arena;
    struct shell shell;
    char profiles[PATH_MAX];
    const char *workspace;
    struct recipe recipe;
    struct wrapped_build build;
    recipe_entries missed; // Sources that exist, and that it did not compile.
};

struct error *measure_program_fit(const char *profile, const char *binary, unsigned threads,
                                  struct arena *arena, struct program_fit *fit)
{
    struct warnings unheard = WARNINGS_INIT;
    struct check_options options = {profile, binary, .threads = threads, .warnings = &unheard};
    struct check_verdict verdict;
    struct error *error = check_files(&options, &verdict);
    fit->percent = 100 * (double)verdict.fitting / (double)MAX(verdict.samples, 1);
    struct buffer text = {0};
    for (size_t i = 0; i < MIN(verdict.misfits.count, MISFITS_NAMED); i++)
        buffer_printf(&text, "%s%s is %s", i ? ", " : " (", verdict.misfits.items[i].readable_name,
                      misfit_cause_name(verdict.misfits.items[i].cause));
    buffer_text(&text, text.count ? ")" : "");
    fit->misfits = arena_printf(arena, "%s", buffer_string(&text));
    buffer_deinit(&text);
    verdict_deinit(&verdict);
    warnings_deinit(&unheard);
    return error || fit->misfits ? error : error_no_memory();
}

// A compiler may take a damaged profile for an empty one.
static struct error *check_file(struct build_job *job, struct names *seen, const char *name,
                                bool is_profile)
{
    if (!name || names_find(seen, name, strlen(name)))
        return NULL;
    const char *path = arena_printf(job->arena, "%s/%s", job->options.folder, name);
    TRY_ALLOC(path && names_intern(seen, name, strlen(name)));
    if (access(path, R_OK))
        return error_from_errno(path, "read this part of the recipe");
    struct profile *profile = NULL;
    struct error *error = is_profile ? profile_read(path, NULL, &profile) : NULL;
    profile_destroy(profile);
    return error;
}

static struct error *check_files_of(struct build_job *job, const recipe_entries *entries,
                                    struct names *seen)
{
    for (size_t i = 0; i < entries->count; i++) {
        TRY(check_file(job, seen, entries->items[i].profile, true));
        TRY(check_file(job, seen, entries->items[i].layout, false));
    }
    return NULL;
}

static struct error *open_folder(struct build_job *job)
{
    const char *path = arena_printf(job->arena, "%s/" RECIPE_FILE, job->options.folder);
    TRY_ALLOC(path);
    if (access(path, F_OK) || !realpath(job->options.folder, job->profiles))
        return error_new(ERROR_USAGE,
                         "%s: there is no recipe; name the folder that csprof optimize wrote with "
                         "-i, or run that first",
                         path);
    TRY(recipe_read(path, job->arena, &job->recipe));
    struct names seen = {0};
    struct error *error = check_files_of(job, &job->recipe.programs, &seen);
    if (!error)
        error = check_files_of(job, &job->recipe.sources, &seen);
    names_deinit(&seen);
    char bolt[PATH_MAX];
    if (!error && job->recipe.parts & PART_BOLT && !find_bolt_tool("llvm-bolt", bolt))
        return error_new(
            ERROR_UNSUPPORTED,
            "%s: the recipe needs llvm-bolt, which is not on PATH; install it (Debian: "
            "bolt-22)",
            path);
    return error;
}

static struct error *command_outcome(struct build_job *job, const char *command,
                                     struct shell_outcome outcome)
{
    char how[FAILURE_TEXT_SIZE];
    job->result->wait_status = outcome.status;
    return outcome.status ? error_new(ERROR_IO, "'%s' %s", command, shell_failure(outcome, how))
                          : NULL;
}

// A fresh checkout may have nothing to clean with, so only the build's own outcome counts.
static struct error *clean(struct build_job *job, const char *command)
{
    struct shell_outcome outcome;
    TRY(shell_run(&job->shell, &(struct shell_command){command, .in_foreground = true}, &outcome));
    return access(job->profiles, F_OK)
               ? error_new(ERROR_USAGE, "%s: '%s' has removed it; commit it, or keep it elsewhere",
                           job->options.folder, command)
               : NULL;
}

static bool may_exist(const char *key)
{
    return span_starts_with(span_of(key), CRATE_KEY) || span_starts_with(span_of(key), ".../") ||
           !access(key, F_OK);
}

static struct error *build(struct build_job *job)
{
    wrapped_build_deinit(&job->build);
    job->build = (struct wrapped_build){0};
    struct build_request request = {job->options.command, &job->recipe, job->profiles,
                                    job->workspace, true};
    TRY(wrapped_build_run(&job->shell, &request, job->arena, &job->build));
    TRY(command_outcome(job, request.command, job->build.outcome));
    job->missed.count = 0;
    TRY(wrapped_build_missed(&job->build, &job->recipe, &job->missed));
    size_t kept = 0;
    for (size_t i = 0; i < job->missed.count; i++)
        if (may_exist(job->missed.items[i].key))
            job->missed.items[kept++] = job->missed.items[i];
    job->missed.count = kept;
    return NULL;
}

// Of the sources that the recipe names. Other versions of its compiler get their own flags.
static struct error *check_compilers(const struct build_job *job)
{
    struct compiler own = job->recipe.compiler;
    const build_steps *steps = &job->build.steps;
    const struct build_step *other = NULL;
    bool is_used = false;
    for (const struct build_step *step = steps->items; step < steps->items + steps->count; step++) {
        if (step->kind != STEP_SOURCE || !recipe_source(&job->recipe, ".", step->key))
            continue;
        is_used |= step->took_recipe;
        if (step->compiler.family && !compiler_is_same_release(step->compiler, own))
            other = step;
    }
    if (other && !is_used)
        return error_new(ERROR_USAGE,
                         "%s: the recipe is for %s %u, and the build ran %s %u, which got none of "
                         "it; build with the first, or run csprof optimize again",
                         job->options.folder, compiler_name(own.family), own.major,
                         compiler_name(other->compiler.family), other->compiler.major);
    if (other)
        warnings_add(job->options.warnings,
                     "%s: the recipe was measured with %s %u.%u, and the build ran %s %u.%u; run "
                     "csprof optimize again",
                     job->options.folder, compiler_name(own.family), own.major, own.minor,
                     compiler_name(other->compiler.family), other->compiler.major,
                     other->compiler.minor);
    if (is_used || job->missed.count || !job->recipe.sources.count ||
        !wrapped_build_first(&job->build, STEP_SOURCE))
        return NULL;
    return error_new(ERROR_USAGE,
                     "%s: the build compiled none of the recipe's sources, such as %s, so it is "
                     "plain; run csprof build in the folder where csprof optimize ran",
                     job->options.folder, job->recipe.sources.items[0].key);
}

static struct error *build_whole(struct build_job *job)
{
    const char *cleaner = job->options.clean;
    if (cleaner)
        TRY(clean(job, cleaner));
    TRY(build(job));
    if (!job->recipe.parts)
        return NULL;
    TRY(check_compilers(job));
    if (!cleaner && (job->missed.count || !wrapped_build_first(&job->build, STEP_SOURCE))) {
        TRY(usual_clean_command(job->options.command, job->arena, &cleaner));
        if (!cleaner)
            return error_new(ERROR_USAGE,
                             "'%s' did not compile %s, and what is up to date has no profile; give "
                             "the command that removes it with --clean",
                             job->options.command,
                             job->missed.count ? job->missed.items[0].key : "anything");
        const char *line = arena_printf(
            job->arena, "some files were up to date, so building again after: %s", cleaner);
        if (line && job->options.on_progress)
            job->options.on_progress(line);
        TRY(clean(job, cleaner));
        TRY(build(job));
        TRY(check_compilers(job));
    }
    bool is_used = false, is_optimized = false;
    const build_steps *steps = &job->build.steps;
    for (const struct build_step *step = steps->items; step < steps->items + steps->count; step++) {
        is_used |= step->kind == STEP_SOURCE && step->took_recipe;
        is_optimized |=
            step->kind == STEP_SOURCE && step->took_recipe && build_step_optimizes(step);
    }
    if (is_used && !is_optimized)
        warnings_add(job->options.warnings, "the build does not optimize, so the recipe gains "
                                            "nothing; build with -O2, or as a release");
    if (is_used)
        return NULL;
    return error_new(ERROR_USAGE,
                     "'%s' compiled none of the recipe's sources, even after '%s'; give a command "
                     "that removes its products with --clean, and run it where csprof optimize ran",
                     job->options.command, cleaner ? cleaner : "");
}

static struct error *check_programs(struct build_job *job)
{
    const struct build_options *options = &job->options;
    job->result->missed_sources = job->missed.count;
    if (job->recipe.parts & PART_BOLT)
        warnings_add(options->warnings, BOLT_STRIP_WARNING);
    if (job->missed.count)
        warnings_add(options->warnings,
                     "the build did not compile %zu of the recipe's sources, such as %s; if they "
                     "were up to date, remove their objects with --clean",
                     job->missed.count, job->missed.items[0].key);
    for (size_t i = 0; i < job->recipe.programs.count; i++) {
        const struct recipe_entry *program = &job->recipe.programs.items[i];
        const struct build_step *link = wrapped_build_link(&job->build, &job->recipe, program);
        if (!link)
            warnings_add(options->warnings,
                         "the build did not link %s, so its profile was not checked; if it has a "
                         "new name, run csprof optimize again",
                         program->key);
        job->result->has_profiles |= program->profile != NULL;
        if (!link || !program->profile)
            continue;
        struct program_fit fit = {
            link->key,
            .profile = arena_printf(job->arena, "%s/%s", options->folder, program->profile)};
        TRY_ALLOC(fit.profile);
        TRY(measure_program_fit(fit.profile, link->detail, options->threads, job->arena, &fit));
        TRY_ALLOC(VEC_PUSH(&job->result->fits, fit));
    }
    return NULL;
}

static struct error *run_steps(struct build_job *job)
{
    TRY(open_folder(job));
    struct buffer name = {0};
    append_recipe_name(&name, job->recipe.parts, job->recipe.compiler.family);
    job->result->recipe = arena_printf(job->arena, "%s", buffer_string(&name));
    job->result->is_plain = !job->recipe.parts;
    buffer_deinit(&name);
    TRY_ALLOC(job->result->recipe);
    if (!job->options.command)
        TRY(usual_build_command(job->options.threads, job->arena, &job->options.command));
    if (!job->options.command)
        return error_new(ERROR_USAGE, "give the command that builds the project, as in "
                                      "csprof build -- make -j");
    TRY(folder_make_unique(NULL, job->arena, &job->workspace));
    const char *line = arena_printf(
        job->arena,
        "adding the flags of %s as each compiler starts; the build's own output will not show them",
        job->result->recipe);
    if (line && job->recipe.parts && job->options.on_progress)
        job->options.on_progress(line);
    TRY(build_whole(job));
    return check_programs(job);
}

struct error *build_run(const struct build_options *options, struct build_result *out)
{
    *out = (struct build_result){0};
    struct build_job job = {.options = *options, .result = out, .arena = &out->arena};
    shell_begin(&job.shell);
    struct error *error = run_steps(&job);
    folder_remove(job.workspace);
    shell_end(&job.shell);
    out->interrupted_by = error ? job.shell.interrupted_by : 0;
    recipe_deinit(&job.recipe);
    wrapped_build_deinit(&job.build);
    VEC_FREE(&job.missed);
    return error;
}

void build_result_deinit(struct build_result *result)
{
    VEC_FREE(&result->fits);
    arena_deinit(&result->arena);
}
