// Building the project by one recipe.
#include "jobs/optimize/job.h"

static struct error *copy_entries(const recipe_entries *from, bool with_profiles,
                                  recipe_entries *to)
{
    for (size_t i = 0; i < from->count; i++) {
        TRY_ALLOC(VEC_PUSH(to, from->items[i]));
        VEC_LAST(to).profile = with_profiles ? from->items[i].profile : NULL;
    }
    return NULL;
}

static struct error *name_trial(struct optimize_job *job, struct trial *trial)
{
    struct buffer name = {0};
    append_recipe_name(&name, trial->recipe.parts, trial->recipe.compiler.family);
    trial->name = name.failed ? NULL : arena_string(job->arena, name.items, name.count);
    buffer_deinit(&name);
    return trial->name ? NULL : error_no_memory();
}

struct error *trial_create(struct optimize_job *job, unsigned parts, struct trial **out)
{
    struct trial *trial = ARENA_NEW(job->arena, struct trial);
    TRY_ALLOC(trial && VEC_PUSH(&job->trials, trial));
    *out = trial->entrant.build = trial;
    trial->profiles = job->workspace;
    const struct recipe *basis = &job->basis;
    trial->recipe =
        (struct recipe){parts, basis->compiler,
                        .has_plain_names = parts & PARTS_WITH_PROFILE && basis->has_plain_names};
    if (parts & PART_LTO && basis->compiler.family == COMPILER_CLANG) {
        trial->recipe.level = basis->level;
        trial->recipe.links_with_lld = basis->links_with_lld;
    }
    return name_trial(job, trial);
}

struct error *trial_set_lists(struct trial *trial, const struct recipe *from, const char *profiles)
{
    bool with_profiles = trial->recipe.parts & PARTS_WITH_PROFILE;
    trial->profiles = profiles;
    TRY(copy_entries(&from->sources, with_profiles, &trial->recipe.sources));
    return copy_entries(&from->programs, with_profiles, &trial->recipe.programs);
}

void trial_destroy(struct trial *trial)
{
    recipe_deinit(&trial->recipe);
    recipe_deinit(&trial->with_contexts.recipe);
    recipe_deinit(&trial->without_contexts.recipe);
    wrapped_build_deinit(&trial->build);
    VEC_FREE(&trial->recordings);
}

// Before the first build there may be nothing to clean, and no Makefile to do it with.
struct error *trial_clean(struct optimize_job *job, struct trial *trial)
{
    bool was_built = job->is_built;
    job->in_tree = trial;
    job->is_built = false;
    if (!job->options.clean)
        return NULL;
    struct shell_outcome outcome;
    TRY(shell_run(&job->shell, &(struct shell_command){.text = job->options.clean}, &outcome));
    job->result->building_seconds += outcome.seconds;
    char how[FAILURE_TEXT_SIZE];
    if (outcome.status && was_built)
        warnings_add(job->options.warnings, "'%s' %s; give a command that works with --clean",
                     job->options.clean, shell_failure(outcome, how));
    return NULL;
}

static struct error *error_not_cleaned(const struct optimize_job *job, const char *what)
{
    if (job->options.clean)
        return error_new(ERROR_USAGE,
                         "the build did not compile %s again, so it can take no flags; '%s' must "
                         "remove all that the build makes, or give another command with --clean",
                         what, job->options.clean);
    return error_new(
        ERROR_USAGE,
        "the build did not compile %s again, so it can take no flags; give the command "
        "that removes all that the build makes with --clean",
        what);
}

// The first build may have compiled libraries that cleaning leaves, as Redis's does. So a build for
// recording may miss some sources, and the candidates then do without them.
static struct error *check_compiled(struct optimize_job *job, const struct trial *trial)
{
    recipe_entries missed = {0};
    struct error *error = wrapped_build_missed(&trial->build, &trial->recipe, &missed);
    size_t listed = 0;
    for (size_t i = 0; i < trial->recipe.sources.count; i++)
        listed += !trial->recipe.sources.items[i].is_skipped;
    if (!error && missed.count && (trial->is_candidate || missed.count == listed))
        error = error_not_cleaned(job, missed.items[0].key);
    VEC_FREE(&missed);
    return error;
}

struct error *trial_build(struct optimize_job *job, struct trial *trial)
{
    struct build_request request = {job->options.build, &trial->recipe, trial->profiles,
                                    job->workspace, false};
    TRY(wrapped_build_run(&job->shell, &request, job->arena, &trial->build));
    job->result->building_seconds += trial->build.outcome.seconds;
    job->result->own_seconds += trial->build.overhead;
    if (trial->build.outcome.status)
        return command_failed(job, trial, "the build", trial->build.outcome, trial->build.output);
    job->is_built = true;
    return check_compiled(job, trial);
}

struct error *trial_make(struct optimize_job *job, struct trial *trial)
{
    TRY(trial_clean(job, trial));
    TRY(trial_build(job, trial));
    return products_save(job, trial);
}

struct error *complete_tree(struct optimize_job *job)
{
    if (job->is_built)
        return NULL;
    optimize_say(job, "building as you do again");
    struct trial *again;
    TRY(trial_create(job, 0, &again));
    TRY(trial_clean(job, again));
    return trial_build(job, again);
}

struct error *drop_if_failed(struct optimize_job *job, struct trial *trial, struct error *outcome)
{
    if (!outcome || !trial->recipe.parts ||
        (outcome->kind != ERROR_BAD_DATA && outcome->kind != ERROR_UNSUPPORTED))
        return outcome;
    trial->entrant.failed = true;
    trial->why_dropped = arena_printf(job->arena, "%s", outcome->message);
    error_free(outcome);
    TRY_ALLOC(trial->why_dropped);
    if (trial->is_candidate)
        optimize_say(job, "  %s is dropped: %s", trial->name, trial->why_dropped);
    return NULL;
}
