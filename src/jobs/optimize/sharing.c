// A compiler takes one profile for each source, and one object may go into several programs. Such a
// source gets the sum of their profiles. One sum for all sources would not do, since each program
// has its own `main`, and perhaps more functions of the same names.
#include "base/names.h"
#include "binary/units.h"
#include "jobs/merge/merge.h"
#include "jobs/optimize/job.h"

struct sharing {
    struct optimize_job *job;
    const struct trial *trial;
    struct lesson *lesson;
    VEC(const struct build_step *) sources; // By the names of their files.
    // For each source, a row with a '1' for each program that has it, and a '0' for the others.
    char *rows;
    size_t width;
    struct names groups; // The distinct rows,
    word_list profiles;  // and the profile of each.
};

struct error *merge_for_compiler(struct optimize_job *job, const word_list *paths,
                                 const char *match, const char *output)
{
    struct merge_options options = {output,
                                    job->options.threads,
                                    .match_path = match,
                                    .thresholds = THRESHOLD_DEFAULTS,
                                    .cold_depth = 1,
                                    .keep_attributes = true};
    if (job->basis.compiler.family == COMPILER_GCC)
        options.write.format = FORMAT_GCC;
    struct merge_inputs inputs = {0};
    struct warnings unheard = WARNINGS_INIT;
    struct error *error = NULL;
    for (size_t i = 0; !error && i < paths->count; i++)
        error = merge_inputs_add(&inputs, paths->items[i]);
    if (!error)
        error = merge_profiles(&inputs, &options, &unheard);
    merge_inputs_deinit(&inputs);
    warnings_deinit(&unheard);
    return error;
}

static int compare_file_names(const void *left, const void *right)
{
    const struct build_step *a = *(const struct build_step *const *)left;
    const struct build_step *b = *(const struct build_step *const *)right;
    int order = strcmp(basename(a->path), basename(b->path));
    return order ? order : strcmp(a->path, b->path);
}

static size_t first_named(const struct sharing *s, const char *name)
{
    size_t low = 0, high = s->sources.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(basename(s->sources.items[middle]->path), name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// A build may disguise its paths in the debug information. Then the file's name must do.
static void mark_unit(struct sharing *s, const char *unit, size_t program)
{
    char real[PATH_MAX];
    const char *path = realpath(unit, real) ? real : unit;
    size_t first = first_named(s, basename(path)), end = first;
    bool is_exact = false;
    for (; end < s->sources.count && !strcmp(basename(s->sources.items[end]->path), basename(path));
         end++)
        is_exact |= !strcmp(s->sources.items[end]->path, path);
    for (size_t i = first; i < end; i++)
        if (!is_exact || !strcmp(s->sources.items[i]->path, path))
            s->rows[i * s->width + program] = '1';
}

static struct error *mark_units(struct sharing *s, size_t program)
{
    const struct recipe *learned = &s->lesson->recipe;
    const struct build_step *link =
        wrapped_build_link(&s->trial->build, learned, &learned->programs.items[program]);
    struct warnings unheard = WARNINGS_INIT;
    struct binary_options opening = {
        .ignore_probes = true, .threads = s->job->options.threads, .warnings = &unheard};
    struct binary *binary = NULL;
    struct buffer units = {0};
    struct error *error = binary_open(link->detail, &opening, &binary);
    if (!error)
        binary_unit_paths(binary, &units);
    for (size_t at = 0; !units.failed && at < units.count; at += strlen(units.items + at) + 1)
        mark_unit(s, units.items + at, program);
    if (units.failed)
        error = error_no_memory();
    buffer_deinit(&units);
    binary_close(binary);
    warnings_deinit(&unheard);
    return error;
}

static struct error *make_group_profile(struct sharing *s, const char *row, word_list *paths,
                                        const char **name)
{
    for (size_t i = 0; i < s->width; i++) {
        if (row[i] == '0')
            continue;
        *name = s->lesson->recipe.programs.items[i].profile;
        const char *path = arena_printf(s->job->arena, "%s/%s", s->lesson->folder, *name);
        TRY_ALLOC(path && VEC_PUSH(paths, path));
    }
    if (paths->count < 2)
        return NULL;
    const char *path;
    TRY(name_for_program(s->job, s->lesson->folder, "shared", "prof", name, &path));
    return merge_for_compiler(s->job, paths, NULL, path);
}

// `*out` is NULL for a source that is in no program.
static struct error *profile_of_row(struct sharing *s, const char *row, const char **out)
{
    const struct name *group = names_intern(&s->groups, row, s->width);
    TRY_ALLOC(group);
    if (group->id < s->profiles.count) {
        *out = s->profiles.items[group->id];
        return NULL;
    }
    word_list paths = {0};
    *out = NULL;
    struct error *error = make_group_profile(s, row, &paths, out);
    VEC_FREE(&paths);
    return error || VEC_PUSH(&s->profiles, *out) ? error : error_no_memory();
}

// Only where it would be taken for a new source need the recipe say that one is skipped.
static struct error *add_skipped(struct sharing *s)
{
    struct recipe *learned = &s->lesson->recipe;
    const recipe_entries *all = &s->job->basis.sources;
    recipe_entries skipped = {0};
    bool fits = true;
    for (size_t i = 0; fits && i < all->count; i++)
        if (!recipe_find(&learned->sources, all->items[i].key) &&
            recipe_source(learned, s->job->root, all->items[i].key))
            fits = VEC_PUSH(&skipped, (struct recipe_entry){all->items[i].key, .is_skipped = true});
    for (size_t i = 0; fits && i < skipped.count; i++)
        fits = VEC_PUSH(&learned->sources, skipped.items[i]);
    VEC_FREE(&skipped);
    recipe_sort(&learned->sources);
    return fits ? NULL : error_no_memory();
}

static struct error *replace_summary(struct sharing *s, const char *name,
                                     const struct summary *summary)
{
    const char *path = arena_printf(s->job->arena, "%s/%s", s->lesson->folder, name);
    TRY_ALLOC(path);
    struct profile *profile;
    TRY(profile_read(path, NULL, &profile));
    struct error *error = profile_write(profile, path, &(struct write_options){.summary = summary},
                                        s->job->options.warnings);
    profile_destroy(profile);
    return error;
}

// Clang's LTO refuses objects whose profiles disagree on what counts as hot. So each profile gets
// the summary of the sum of all.
static struct error *unify_summaries(struct sharing *s)
{
    const recipe_entries *programs = &s->lesson->recipe.programs;
    char *all = arena_alloc(s->job->arena, s->width, 1);
    TRY_ALLOC(all);
    const char *name;
    TRY(profile_of_row(s, memset(all, '1', s->width), &name));
    const char *path = arena_printf(s->job->arena, "%s/%s", s->lesson->folder, name);
    TRY_ALLOC(path);
    struct file_facts facts;
    struct profile *sum;
    TRY(profile_read(path, &(struct read_options){.facts = &facts}, &sum));
    profile_destroy(sum);
    for (size_t i = 0; i < programs->count; i++)
        TRY(replace_summary(s, programs->items[i].profile, &facts.summary));
    for (size_t i = 0; i < s->profiles.count; i++)
        if (s->profiles.items[i])
            TRY(replace_summary(s, s->profiles.items[i], &facts.summary));
    return NULL;
}

static struct error *assign(struct sharing *s)
{
    struct recipe *learned = &s->lesson->recipe;
    const build_steps *steps = &s->trial->build.steps;
    for (const struct build_step *step = steps->items; step < steps->items + steps->count; step++)
        if (step->kind == STEP_SOURCE && step->took_recipe &&
            recipe_find(&s->job->basis.sources, step->key))
            TRY_ALLOC(VEC_PUSH(&s->sources, step));
    VEC_SORT(&s->sources, compare_file_names);
    recipe_sort(&learned->programs);
    s->width = learned->programs.count;
    TRY_ALLOC(s->rows = arena_alloc(s->job->arena, s->sources.count, s->width));
    // Each crate's functions have names of their own, so one sum serves all.
    bool is_rust = s->job->basis.compiler.family == COMPILER_RUSTC;
    memset(s->rows, is_rust ? '1' : '0', s->sources.count * s->width);
    for (size_t program = 0; !is_rust && program < s->width; program++)
        TRY(mark_units(s, program));
    for (size_t i = 0; i < s->sources.count; i++) {
        struct recipe_entry source = {.key = s->sources.items[i]->key};
        TRY(profile_of_row(s, s->rows + i * s->width, &source.profile));
        TRY_ALLOC(!source.profile || VEC_PUSH(&learned->sources, source));
    }
    if (!learned->sources.count)
        return error_new(ERROR_BAD_DATA, "none of the sources that the build compiled is in %s",
                         learned->programs.items[0].key);
    recipe_sort(&learned->sources);
    if (s->width > 1 && s->job->basis.compiler.family != COMPILER_GCC)
        TRY(unify_summaries(s));
    return add_skipped(s);
}

struct error *share_profiles(struct optimize_job *job, const struct trial *trial,
                             struct lesson *lesson)
{
    struct sharing s = {.job = job, .trial = trial, .lesson = lesson};
    struct error *error = assign(&s);
    VEC_FREE(&s.sources);
    VEC_FREE(&s.profiles);
    names_deinit(&s.groups);
    return error;
}
