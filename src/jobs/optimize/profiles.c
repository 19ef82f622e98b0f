// From recordings to a profile for each program that ran.
#include "base/span.h"
#include "jobs/build.h"
#include "jobs/optimize/job.h"

#include <ctype.h>
#include <inttypes.h>
#include <unistd.h>

struct learning {
    struct optimize_job *job;
    struct trial *trial;
    struct lesson *lesson;
    bool from_production;
    VEC(const struct build_step *) links;
    word_list binaries; // For each link, the file that was recorded.
    VEC(struct gen_input) inputs;
    struct gen_options options;
    struct warnings unheard; // They speak of files that the user never sees.
    struct error *first_failure;
};

static struct error *list_binaries(struct learning *l)
{
    for (size_t i = 0; i < l->job->products.count; i++) {
        const struct build_step *link = product_link(l->job, l->trial, i);
        const struct deployed *deployed = l->from_production ? deployed_for(l->job, i) : NULL;
        bool is_new = link && (deployed || !l->from_production);
        for (size_t j = 0; is_new && j < l->links.count; j++)
            is_new =
                l->links.items[j] != link && (!deployed || l->binaries.items[j] != deployed->path);
        if (is_new)
            TRY_ALLOC(VEC_PUSH(&l->links, link) &&
                      VEC_PUSH(&l->binaries, deployed ? deployed->path : link->detail));
    }
    return l->links.count
               ? NULL
               : error_new(ERROR_UNSUPPORTED, "%s was not linked through Clang, GCC or rustc",
                           shown_path(l->job, l->job->products.items[0]));
}

struct error *name_for_program(struct optimize_job *job, const char *folder, const char *key,
                               const char *extension, const char **name, const char **path)
{
    struct bytes text = span_of(basename(key));
    span_take(&text, CRATE_KEY);
    char *stem = arena_string(job->arena, (const char *)text.data, MIN(text.size, 100));
    TRY_ALLOC(stem);
    for (char *c = stem; *c; c++)
        if (!isalnum((uint8_t)*c) && (c == stem || !strchr(".+-", *c)))
            *c = '_';
    for (unsigned number = 1;; number++) {
        *name = number > 1 ? arena_printf(job->arena, "%s-%u.%s", stem, number, extension)
                           : arena_printf(job->arena, "%s.%s", stem, extension);
        TRY_ALLOC(*name && (*path = arena_printf(job->arena, "%s/%s", folder, *name)));
        if (access(*path, F_OK))
            return NULL;
    }
}

// The deployed binary may be of older sources, and have been built in another folder.
static struct error *fit_to_build(struct learning *l, const struct build_step *link,
                                  const char *path)
{
    const struct optimize_options *options = &l->job->options;
    TRY(merge_for_compiler(l->job, &(word_list){&path, 1, 1}, link->detail, path));
    struct program_fit fit = {.program = link->key};
    TRY(measure_program_fit(path, link->detail, options->threads, l->job->arena, &fit));
    if (fit.percent < DEFAULT_MIN_FIT)
        warnings_add(
            options->warnings,
            "only %.0f%% of the recorded counts fit %s as it is now%s; record a newer build",
            fit.percent, link->key, fit.misfits);
    return NULL;
}

static struct error *write_profile(struct learning *l, struct gen_job *counted, size_t index)
{
    const struct build_step *link = l->links.items[index];
    struct recipe_entry program = {.key = link->key};
    struct gen_options options = l->options;
    TRY(name_for_program(l->job, l->lesson->folder, link->key, "prof", &program.profile,
                         &options.output));
    struct gen_profile made;
    struct error *error = gen_generate(counted, index, &options, SPEND_COUNTS, &made);
    if (!error)
        error = gen_write(&made, &options.write, &l->unheard);
    uint64_t used = made.outcome.account.samples[SAMPLE_USED];
    uint64_t all = account_page(&made.outcome.account, GROUP_SAMPLES).total;
    gen_profile_deinit(&made);
    if (error && error->kind == ERROR_BAD_DATA) {
        optimize_say(l->job, "  %s gets no profile: %s", link->key,
                     used ? error->message : "none of the samples is in it");
        l->first_failure = first_error(l->first_failure, error);
        return NULL;
    }
    TRY(error);
    optimize_say(l->job, "  the profile of %s has %" PRIu64 " of the %" PRIu64 " samples",
                 link->key, used, all);
    TRY_ALLOC(VEC_PUSH(&l->lesson->recipe.programs, program));
    return l->from_production ? fit_to_build(l, link, options.output) : NULL;
}

static struct error *set_options(struct learning *l)
{
    const struct optimize_options *given = &l->job->options;
    for (size_t i = 0; i < given->recording_count; i++)
        TRY_ALLOC(VEC_PUSH(&l->inputs, (struct gen_input){.path = given->recordings[i]}));
    struct gen_options *options = &l->options;
    options->inputs = l->from_production ? l->inputs.items : l->trial->recordings.items;
    options->input_count = l->from_production ? l->inputs.count : l->trial->recordings.count;
    options->binaries = l->binaries.items;
    options->binary_count = l->binaries.count;
    options->precise = true;
    options->rules.ignore_stacks = l->lesson == &l->trial->without_contexts;
    options->threads = given->threads;
    options->binary.ignore_probes = !(l->trial->recipe.parts & PART_PROBES);
    if (l->job->basis.compiler.family == COMPILER_GCC) {
        options->write.format = FORMAT_GCC;
        options->write.gcov_version = compiler_recipe(l->job->basis.compiler)->gcov_version;
    }
    return NULL;
}

static struct error *write_profiles(struct learning *l)
{
    TRY(folder_make_unique(l->job->workspace, l->job->arena, &l->lesson->folder));
    TRY(list_binaries(l));
    TRY(set_options(l));
    struct gen_outcome outcome = {0};
    struct gen_job *counted = NULL;
    struct error *error = gen_count(&l->options, &l->unheard, &outcome, &counted);
    for (size_t i = 0; !error && i < l->links.count; i++)
        error = write_profile(l, counted, i);
    if (counted)
        gen_job_destroy(counted);
    gen_outcome_deinit(&outcome);
    if (!error && !l->lesson->recipe.programs.count) {
        error = l->first_failure;
        l->first_failure = NULL;
    }
    return error;
}

struct error *learn_profiles(struct optimize_job *job, struct trial *trial, unsigned parts,
                             const struct lesson **out)
{
    struct lesson *lesson =
        parts & PART_NO_CONTEXTS ? &trial->without_contexts : &trial->with_contexts;
    *out = lesson;
    if (lesson->is_complete)
        return NULL;
    recipe_deinit(&lesson->recipe); // After a failure, another candidate may try again.
    struct learning l = {job,
                         trial,
                         lesson,
                         .from_production = job->options.recording_count,
                         .options = GEN_DEFAULTS,
                         .unheard = WARNINGS_INIT};
    if (!l.from_production)
        TRY(train(job, trial));
    struct error *error = write_profiles(&l);
    if (error && l.from_production && error->kind == ERROR_BAD_DATA) // No candidate can do without.
        error->kind = ERROR_USAGE;
    if (!error)
        error = share_profiles(job, trial, lesson);
    lesson->is_complete = !error;
    VEC_FREE(&l.links);
    VEC_FREE(&l.binaries);
    VEC_FREE(&l.inputs);
    warnings_deinit(&l.unheard);
    error_free(l.first_failure);
    return error;
}
