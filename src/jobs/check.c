#include "jobs/check.h"

#include "format/demangle.h"
#include "jobs/gen/gen.h"

struct check_job {
    const struct profile *profile;
    struct binary *binary;
    const struct check_options *options;
    const struct compiler_recipe *recipe; // NULL if the compiler is unknown.
    struct check_verdict *verdict;
    struct outline outline;
    struct profile_fit fit;
    struct spellings spellings;
    struct buffer text;
};

const char *misfit_cause_name(enum misfit_cause cause)
{
    static const char *const names[MISFIT_CAUSE_COUNT] = {
        [MISFIT_CHANGED] = "changed",           [MISFIT_GONE] = "gone",
        [MISFIT_RENAMED] = "renamed",           [MISFIT_UNUSABLE_NAME] = "unusable name",
        [MISFIT_OUT_OF_REACH] = "out of reach",
    };
    return names[cause];
}

// Moves what is in `job->text` to the verdict; NULL if it is empty.
static struct error *keep_text(struct check_job *job, const char **out)
{
    struct buffer *text = &job->text;
    *out = text->count ? arena_string(&job->verdict->arena, text->items, text->count) : NULL;
    TRY_ALLOC(!text->failed && (*out || !text->count));
    text->count = 0;
    return NULL;
}

static void describe_wrong_format(struct check_job *job)
{
    struct compiler compiler = job->verdict->compiler;
    unsigned have = job->profile->gcov_version, need = job->recipe->gcov_version;
    buffer_printf(&job->text, "%s %u.%u ", compiler_name(compiler.family), compiler.major,
                  compiler.minor);
    if (have && need)
        buffer_printf(&job->text,
                      "reads version %u of GCC's format, and the profile has version %u; convert "
                      "it with 'csprof merge --gcc --gcov-version=%u', or record this build",
                      need, have, need);
    else
        buffer_printf(&job->text,
                      "does not read %s; record this build, and make its profile with "
                      "'csprof gen --precise%s'",
                      have ? "GCC's format" : "LLVM's formats", have ? "" : " --format=gcc");
}

static void describe_obstacle(struct check_job *job)
{
    const struct compiler_recipe *recipe = job->recipe;
    if (recipe && recipe->gcov_version != job->profile->gcov_version) {
        describe_wrong_format(job);
    } else if (job->profile->probe_based && !binary_info(job->binary)->has_probes) {
        buffer_text(&job->text, "the profile goes by pseudo probes and the binary has none, so the "
                                "compiler would ignore it; ");
        if (recipe && *recipe->probe_flags)
            buffer_printf(&job->text, "build with %s", recipe->probe_flags);
        else
            buffer_text(&job->text, "record this build");
    } else if (!job->verdict->samples) {
        buffer_text(&job->text, "the profile has no samples; generate it from a longer recording");
    }
}

static void describe_new_recording(struct check_job *job)
{
    buffer_text(&job->text, "record this program again");
    const struct compiler_recipe *recipe = job->recipe;
    if (recipe)
        buffer_printf(&job->text, ", built with %s, and give the new profile to %s",
                      job->profile->probe_based ? recipe->probe_flags : recipe->line_flags,
                      recipe->use_flag);
}

static void describe_matching(struct check_job *job)
{
    buffer_text(&job->text, "rename them with 'csprof merge ");
    buffer_shell_word(&job->text, job->options->profile);
    buffer_text(&job->text, " --match=");
    buffer_shell_word(&job->text, job->options->binary);
    buffer_text(&job->text, " -o NEW_PROFILE'");
}

static void describe_remedy(struct check_job *job, enum misfit_cause cause)
{
    const struct compiler_recipe *recipe = job->recipe;
    struct buffer *text = &job->text;
    bool is_gcc = job->verdict->compiler.family == COMPILER_GCC;
    if (cause == MISFIT_CHANGED || cause == MISFIT_GONE)
        describe_new_recording(job);
    if (cause == MISFIT_CHANGED && recipe && *recipe->probe_flags && !job->profile->probe_based)
        buffer_printf(text, "; with %s, a profile outlasts more edits", recipe->probe_flags);
    if (cause == MISFIT_RENAMED)
        describe_matching(job);
    if (cause == MISFIT_RENAMED && recipe && *recipe->path_flag)
        buffer_printf(text, "; with %s=SOURCE_FOLDER=. names are the same in every checkout",
                      recipe->path_flag);
    if (cause == MISFIT_UNUSABLE_NAME || cause == MISFIT_OUT_OF_REACH)
        buffer_printf(text, "make the profile with 'csprof gen --precise%s'",
                      is_gcc ? " --format=gcc" : "");
    if (cause == MISFIT_UNUSABLE_NAME && recipe)
        buffer_printf(text, ", from a build with %s",
                      job->profile->probe_based ? recipe->probe_flags : recipe->line_flags);
    if (cause == MISFIT_OUT_OF_REACH && job->verdict->compiler.family == COMPILER_CLANG)
        buffer_text(text, ", or build with -flto=thin");
}

static const char *copy_name(struct check_verdict *verdict, const struct name *name)
{
    return arena_string(&verdict->arena, name->text, name->length);
}

static struct error *add_misfit(struct check_job *job, struct misfit misfit)
{
    struct check_verdict *verdict = job->verdict;
    struct checked_function function = {
        .name = copy_name(verdict, misfit.function),
        .readable_name = copy_name(verdict, job->spellings.by_id[misfit.function->id]),
        .new_name = misfit.new_name ? copy_name(verdict, misfit.new_name) : NULL,
        .cause = misfit.cause,
        .samples = misfit.samples,
    };
    TRY_ALLOC(function.name && function.readable_name && (function.new_name || !misfit.new_name) &&
              VEC_PUSH(&verdict->misfits, function));
    if (verdict->remedies[misfit.cause])
        return NULL;
    describe_remedy(job, misfit.cause);
    return keep_text(job, &verdict->remedies[misfit.cause]);
}

static struct error *check_comparable(const struct check_job *job)
{
    const struct binary_info *info = binary_info(job->binary);
    if (job->profile->probe_based && info->has_probes) // Their descriptors outlast stripping.
        return NULL;
    TRY(binary_check_usable(job->binary));
    if (job->profile->probe_based || info->has_debug_info)
        return NULL;
    return error_new(ERROR_BAD_DATA,
                     "%s: it has no debug information to compare a profile by lines with; build "
                     "it with -g",
                     info->path);
}

static struct error *judge(struct check_job *job)
{
    struct check_verdict *verdict = job->verdict;
    const struct gen_options gen = GEN_DEFAULTS;
    verdict->wanted_density = gen.density_threshold;
    TRY(check_comparable(job));
    TRY(outline_init(&job->outline, job->binary, verdict->compiler, job->options->threads));
    TRY(measure_fit(&job->outline, job->profile, &job->fit));
    verdict->samples = job->fit.samples;
    describe_obstacle(job);
    TRY(keep_text(job, &verdict->obstacle));
    verdict->fitting = verdict->obstacle ? 0 : job->fit.fitting;
    verdict->passed =
        100 * (double)verdict->fitting >= job->options->min_fit * (double)MAX(verdict->samples, 1);
    if (verdict->obstacle || !job->fit.misfits.count)
        return NULL;
    TRY(spellings_init(&job->spellings, &job->profile->names, true));
    for (size_t i = 0; i < job->fit.misfits.count; i++)
        TRY(add_misfit(job, job->fit.misfits.items[i]));
    return NULL;
}

// One that reads the profile's format, unless it made only code that the profile does not name.
static struct compiler compiler_to_judge_by(const struct profile *profile,
                                            const struct binary *binary)
{
    struct compiler reader = binary_compiler_reading(binary, profile->gcov_version);
    if (profile->probe_based || profile->hashed_names)
        return reader;
    size_t count;
    const struct function *functions = binary_functions(binary, &count);
    for (const struct function *function = functions; function < functions + count; function++)
        if (names_find(&profile->names, function->name->text, function->name->length) &&
            binary_range_compiler(function->ranges[0]).family == reader.family)
            return reader;
    return binary_compiler(binary);
}

struct error *check_profile(const struct profile *profile, struct binary *binary,
                            const struct check_options *options, struct check_verdict *out)
{
    struct compiler compiler = compiler_to_judge_by(profile, binary);
    *out = (struct check_verdict){.by_probes = profile->probe_based,
                                  .compiler = compiler,
                                  .profile_use = binary_profile_use(binary, compiler.family)};
    struct check_job job = {.profile = profile,
                            .binary = binary,
                            .options = options,
                            .recipe = compiler_recipe(out->compiler),
                            .verdict = out};
    struct error *error = judge(&job);
    outline_deinit(&job.outline);
    VEC_FREE(&job.fit.misfits);
    spellings_deinit(&job.spellings);
    buffer_deinit(&job.text);
    return error;
}

struct error *check_files(const struct check_options *options, struct check_verdict *out)
{
    *out = (struct check_verdict){0};
    struct profile *profile;
    TRY(profile_read(options->profile, NULL, &profile));
    struct binary *binary = NULL;
    struct binary_options opening = {.debug_path = options->debug_path,
                                     .package_path = options->package_path,
                                     .threads = options->threads,
                                     .warnings = options->warnings};
    struct error *error = binary_open(options->binary, &opening, &binary);
    if (!error)
        error = check_profile(profile, binary, options, out);
    if (!error)
        error = profile_density_without_copies(profile, &out->density);
    binary_close(binary);
    profile_destroy(profile);
    return error;
}

void verdict_deinit(struct check_verdict *verdict)
{
    VEC_FREE(&verdict->misfits);
    arena_deinit(&verdict->arena);
}
