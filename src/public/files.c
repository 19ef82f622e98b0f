// The public functions that read and write files.
#include "base/parallel.h"
#include "jobs/gen/gen.h"
#include "public/call.h"

static struct gen_options gen_options_of(const struct call *call)
{
    const struct csprof_options *given = &call->options;
    struct gen_options options = GEN_DEFAULTS;
    options.threads = given->threads ? given->threads : usable_cpus();
    options.stats = given->stats_path;
    options.binary.debug_path = given->debug_binary;
    options.write.format = call->format;
    options.write.gcov_version = given->gcov_version;
    options.precise = given->flags & CSPROF_PRECISE;
    options.rules.ignore_stacks = given->flags & CSPROF_IGNORE_STACKS;
    if (given->flags & CSPROF_ALL_CONTEXTS) {
        options.refine.preinline = options.refine.nest = options.refine.merge_cold = false;
        options.refine.has_merge_cold = true;
    }
    return options;
}

static struct error *take_profile(struct call *call, struct gen_job *job,
                                  const struct gen_options *options)
{
    struct gen_profile made;
    struct error *error = gen_generate(job, 0, options, SPEND_COUNTS, &made);
    call->result = made.profile;
    // The account says most when there is no profile.
    struct gen_outcome account = {.binaries = {&made.outcome, .count = 1}};
    if (options->stats && made.outcome.path)
        error = first_error(error, gen_outcome_write_stats(&account, options->stats));
    binary_outcome_deinit(&made.outcome);
    return error;
}

static struct error *generate(struct call *call, const char *binary, const char *const *recordings,
                              size_t count)
{
    if (!count)
        return error_new(ERROR_USAGE, "%s: there is no recording; give at least one", binary);
    struct gen_input *inputs = calloc(count, sizeof *inputs);
    TRY_ALLOC(inputs);
    for (size_t i = 0; i < count; i++)
        inputs[i] = (struct gen_input){recordings[i], TRACE_DETECT};
    struct gen_options options = gen_options_of(call);
    options.inputs = inputs;
    options.input_count = count;
    options.binaries = &binary;
    options.binary_count = 1;
    options.output = "the new profile";
    struct gen_outcome outcome = {0};
    struct gen_job *job = NULL;
    struct error *error = gen_count(&options, &call->warnings, &outcome, &job);
    if (!error) {
        error = take_profile(call, job, &options);
        gen_job_destroy(job);
    }
    gen_outcome_deinit(&outcome);
    free(inputs);
    return error;
}

struct csprof_error *csprof_generate(const char *binary, const char *const *recordings,
                                     size_t count, const struct csprof_options *options,
                                     struct csprof_profile **out)
{
    struct call call;
    struct error *error = call_start(&call, options);
    return call_finish(&call, error ? error : generate(&call, binary, recordings, count), out);
}

struct csprof_error *csprof_read(const char *path, const struct csprof_options *options,
                                 struct csprof_profile **out)
{
    struct call call;
    struct error *error = call_start(&call, options);
    return call_finish(&call, error ? error : profile_read(path, NULL, &call.result), out);
}

static struct error *write_profile(struct call *call, const struct profile *profile,
                                   const char *path)
{
    struct write_options options = {.format = call->format,
                                    .compress = call->options.flags & CSPROF_COMPRESS,
                                    .use_md5 = call->options.flags & CSPROF_USE_MD5,
                                    .gcov_version = call->options.gcov_version};
    return profile_write(profile, path, &options, &call->warnings);
}

struct csprof_error *csprof_write(const struct csprof_profile *profile, const char *path,
                                  const struct csprof_options *options)
{
    struct call call;
    struct error *error = call_start(&call, options);
    return call_finish(&call, error ? error : write_profile(&call, inner_profile(profile), path),
                       NULL);
}
