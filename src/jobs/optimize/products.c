// The files that the build makes and the user's commands run: finding, saving and swapping them.
#include "elf/elf_file.h"
#include "jobs/optimize/job.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <unistd.h>

static const double SECONDS_TO_FIND = 0.5, SECONDS_TO_GIVE_UP = 3;
static const double LEAST_OWN_SHARE = 0.01; // No recipe gains more than the program's share.

static struct error *add_product(struct optimize_job *job, const char *path)
{
    for (size_t i = 0; i < job->products.count; i++)
        if (!strcmp(job->products.items[i], path))
            return NULL;
    const char *copy = arena_printf(job->arena, "%s", path);
    TRY_ALLOC(copy && VEC_PUSH(&job->products, copy));
    return NULL;
}

struct sample_shares {
    uint64_t all, own;
    const char *elsewhere; // The file with most of the others,
    uint64_t most;         // and how many those are.
};

// Not a copy that the training has made, though that may have kept its date.
static bool is_left_by_build(const struct optimize_job *job, const char *path)
{
    struct stat status;
    return wrapped_build_made(&job->plain->build, path) && !stat(path, &status) &&
           !time_is_before(job->plain->build.ended, status.st_ctim);
}

static bool is_named_as_link(const struct optimize_job *job, const char *path)
{
    const build_steps *steps = &job->plain->build.steps;
    for (size_t i = 0; i < steps->count; i++)
        if (steps->items[i].kind == STEP_LINK &&
            !strcmp(basename(steps->items[i].path), basename(path)))
            return true;
    return false;
}

static struct error *add_file(struct optimize_job *job, const struct mapped_file *file,
                              struct sample_shares *shares)
{
    bool is_left = is_left_by_build(job, file->path);
    shares->all += file->samples;
    if (is_left || is_named_as_link(job, file->path)) {
        shares->own += file->samples;
    } else if (file->samples > shares->most) {
        shares->most = file->samples;
        TRY_ALLOC(shares->elsewhere = arena_printf(job->arena, "%s", file->path));
    }
    return is_left ? add_product(job, file->path) : NULL;
}

// Samples show also the copies that the build made, wherever it put them.
static struct error *add_sampled(struct optimize_job *job, const char *recording,
                                 struct sample_shares *shares)
{
    if (!recording)
        return NULL;
    struct warnings unheard = WARNINGS_INIT;
    struct trace_summary summary;
    struct error *error = trace_read(recording, &(struct trace_options){.threads = 1, &unheard},
                                     &(struct trace_consumer){0}, &summary);
    for (size_t i = 0; !error && i < summary.file_count; i++)
        error = add_file(job, &summary.files[i], shares);
    trace_summary_deinit(&summary);
    warnings_deinit(&unheard);
    return error;
}

static bool has_own_samples(const struct sample_shares *shares)
{
    return shares->own && (double)shares->own >= LEAST_OWN_SHARE * (double)shares->all;
}

// A short recording can miss a program, so it takes several to show that one is idle.
static struct error *sample_command(struct optimize_job *job, const char *what, const char *command,
                                    double *seconds, struct sample_shares *shares)
{
    optimize_say(job, "trying %s: %s", what, command);
    *seconds = INFINITY;
    double count = 1, spent = 0;
    do {
        struct recorded_runs runs;
        TRY(record_runs(job, job->plain, what, command, count, &runs));
        TRY(add_sampled(job, runs.path, shares));
        *seconds = fmin(*seconds, runs.seconds / count);
        spent += runs.seconds;
        count = ceil(SECONDS_TO_FIND / *seconds);
    } while (spent < (has_own_samples(shares) ? SECONDS_TO_FIND : SECONDS_TO_GIVE_UP));
    return NULL;
}

// Of a file in the project that the build did not make.
static struct error *error_not_built(const struct optimize_job *job, const char *path)
{
    struct stat status;
    bool is_new = stat(path, &status) || time_is_before(job->plain->build.ended, status.st_ctim);
    return error_new(ERROR_USAGE, "%s takes much of the training's time, but %s",
                     shown_path(job, path),
                     is_new ? "the training made it, so no recipe reaches it; let --build make it "
                              "(with libtool, configure with --disable-fast-install)"
                            : "the build did not make it; if it is built from source, let --clean "
                              "remove it");
}

static struct error *judge_training(struct optimize_job *job, struct sample_shares shares)
{
    bool has_own = has_own_samples(&shares);
    if (shares.most > shares.all / 10 && path_below(job->root, shares.elsewhere)) {
        struct error *error = error_not_built(job, shares.elsewhere);
        if (!has_own)
            return error;
        warnings_add(job->options.warnings, "%s", error->message);
        error_free(error);
    }
    if (has_own)
        return NULL;
    TRY_ALLOC(
        job->result->why_plain = arena_printf(
            job->arena,
            "the training spends next to no processor time in code that the build compiles%s%s; "
            "train on work that keeps the program busy",
            shares.most ? ", and most in " : "", shares.most ? shares.elsewhere : ""));
    return NULL;
}

static struct error *sample_commands(struct optimize_job *job)
{
    const struct optimize_options *options = &job->options;
    struct sample_shares shares = {0};
    if (options->train) {
        TRY(sample_command(job, "the training", options->train, &job->train_seconds, &shares));
        TRY(judge_training(job, shares));
        job->test_seconds = job->train_seconds;
    }
    if (options->train && !strcmp(options->test, options->train))
        return NULL;
    return sample_command(job, "the test", options->test, &job->test_seconds, &shares);
}

static struct error *add_opened(struct optimize_job *job, const struct build_step *link)
{
    if (wrapped_build_made(&job->plain->build, link->path))
        return add_product(job, link->path);
    return error_new(ERROR_USAGE,
                     "%s: the training or the test makes it anew, or removes it, which would undo "
                     "each recipe; let only --build do that",
                     shown_path(job, link->path));
}

// Watching what is opened shows also the programs that are too brief to be sampled, and those that
// a command copies before it runs them. A link that cannot be watched is taken to have run.
static struct error *watch_commands(struct optimize_job *job, int watcher, int *watches)
{
    const build_steps *steps = &job->plain->build.steps;
    for (size_t i = 0; i < steps->count; i++)
        if (steps->items[i].kind == STEP_LINK &&
            wrapped_build_made(&job->plain->build, steps->items[i].path))
            watches[i] = inotify_add_watch(watcher, steps->items[i].path, IN_OPEN | IN_ONESHOT);
    TRY(sample_commands(job));
    for (struct inotify_event event; read(watcher, &event, sizeof event) == sizeof event;)
        for (size_t i = 0; i < steps->count; i++)
            watches[i] = watches[i] == event.wd ? -1 : watches[i];
    for (size_t i = 0; i < steps->count; i++)
        if (watches[i] < 0)
            TRY(add_opened(job, &steps->items[i]));
    return NULL;
}

struct error *products_find(struct optimize_job *job)
{
    int *watches = ARENA_ARRAY(job->arena, int, job->plain->build.steps.count);
    TRY_ALLOC(watches);
    int watcher = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    struct error *error = watch_commands(job, watcher, watches);
    if (watcher >= 0)
        close(watcher);
    TRY(error);
    if (job->products.count)
        return products_save(job, job->plain);
    const struct build_step *link = wrapped_build_first(&job->plain->build, STEP_LINK);
    if (!link)
        return error_new(ERROR_USAGE,
                         "'%s' linked no executable or shared library; let it build "
                         "the program that '%s' runs as well",
                         job->options.build, job->options.test);
    return error_new(ERROR_USAGE,
                     "'%s' ran nothing that the build made, such as %s; give the program's path, "
                     "so that an installed copy does not run instead",
                     job->options.train ? job->options.train : job->options.test,
                     shown_path(job, link->path));
}

static void name_saved(const struct trial *trial, size_t index, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/%zu", trial->saved, index);
}

struct error *products_save(struct optimize_job *job, struct trial *trial)
{
    TRY(folder_make_unique(job->workspace, job->arena, &trial->saved));
    bool made_any = false;
    for (size_t i = 0; i < job->products.count; i++)
        made_any |= wrapped_build_made(&trial->build, job->products.items[i]);
    for (size_t i = 0; i < job->products.count; i++) {
        const char *product = job->products.items[i];
        if (!made_any || access(product, F_OK))
            return error_new(ERROR_USAGE,
                             "%s: the build did not make it again; --clean must remove it, and "
                             "--build must make it in the same place each time",
                             shown_path(job, product));
        if (trial->recipe.parts && !wrapped_build_made(&trial->build, product))
            warnings_add(job->options.warnings,
                         "%s was not built again, so it gets no profile; let --clean remove it",
                         shown_path(job, product));
        char saved[PATH_MAX];
        name_saved(trial, i, saved);
        TRY(file_copy(product, saved));
    }
    return NULL;
}

// Each time is a new copy. Where a file's pages lie in memory changes its speed a little, and that
// must count as noise. Its date stays, so that a test that runs make finds nothing to do.
struct error *products_put_in_tree(struct optimize_job *job, const struct trial *trial)
{
    for (size_t i = 0; i < job->products.count; i++) {
        const char *product = job->products.items[i];
        char saved[PATH_MAX];
        name_saved(trial, i, saved);
        struct stat old;
        bool existed = !stat(product, &old);
        TRY(file_copy(saved, product));
        if (existed)
            utimensat(AT_FDCWD, product, (struct timespec[]){old.st_atim, old.st_mtim}, 0);
    }
    return NULL;
}

bool have_same_build_id(const char *one, const char *other)
{
    struct elf_file a, b;
    error_free(elf_open(&a, one));
    error_free(elf_open(&b, other));
    bool same = a.build_id.size && a.build_id.size == b.build_id.size &&
                !memcmp(a.build_id.data, b.build_id.data, a.build_id.size);
    elf_close(&a);
    elf_close(&b);
    return same;
}

const struct build_step *product_link(struct optimize_job *job, const struct trial *trial,
                                      size_t index)
{
    const char *product = job->products.items[index];
    char saved[PATH_MAX];
    name_saved(trial, index, saved);
    const struct build_step *best = NULL;
    int best_score = 1;
    for (size_t i = 0; i < trial->build.steps.count; i++) {
        const struct build_step *link = &trial->build.steps.items[i];
        if (link->kind != STEP_LINK || (trial->recipe.parts && !link->took_recipe))
            continue;
        int score = 4 * have_same_build_id(saved, *link->detail ? link->detail : link->path) +
                    2 * !strcmp(link->path, product) +
                    !strcmp(basename(link->path), basename(product));
        if (score >= best_score) {
            best = link;
            best_score = score;
        }
    }
    return best;
}
