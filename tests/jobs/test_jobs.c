// Puts the jobs together as a command would: records, counts, generates and writes, several times
// in one process. test_jobs.py compares the files with what the command line makes.
#undef NDEBUG // The checks are assertions, and they have side effects.
#include "jobs/gen/gen.h"
#include "jobs/record.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/wait.h>

static void must(struct error *error)
{
    if (error)
        fprintf(stderr, "%s\n", error->message);
    assert(!error);
}

static void record(char *program, char *exit_status, const char *output, struct warnings *warnings)
{
    char *command[] = {program, exit_status, NULL};
    struct record_request request = {.options = {.command = command,
                                                 .output = output,
                                                 .mode = RECORD_SOFTWARE,
                                                 .budget = DEFAULT_BUDGET,
                                                 .warnings = warnings}};
    struct record_outcome outcome;
    must(record_run(&request, &outcome));
    assert(outcome.plan.mode == RECORD_SOFTWARE && WIFEXITED(outcome.wait_status));
    printf("%s %d %" PRIu64 "\n", output, WEXITSTATUS(outcome.wait_status),
           outcome.summary.samples);
    fflush(stdout);
}

static void generate_and_write(struct gen_job *job, struct gen_options options, const char *output,
                               enum counts_use use, struct warnings *warnings)
{
    options.output = output;
    struct gen_profile made;
    must(gen_generate(job, 0, &options, use, &made));
    must(gen_write(&made, &options.write, warnings));
    printf("%s %d %" PRIu64 "\n", made.outcome.output, made.outcome.has_contexts,
           made.outcome.account.samples[SAMPLE_USED]);
    gen_profile_deinit(&made);
}

static void assert_refused(struct gen_job *job, struct gen_options options, const char *cause)
{
    options.output = "refused.prof";
    struct gen_profile made;
    struct error *error = gen_generate(job, 0, &options, KEEP_COUNTS, &made);
    assert(error && strstr(error->message, cause) && !made.profile && !made.outcome.output);
    error_free(error);
    gen_profile_deinit(&made);
}

static struct gen_job *count(struct gen_options *options, const char *const *binary,
                             const struct gen_input *input, struct warnings *warnings,
                             struct gen_outcome *outcome)
{
    options->binaries = binary;
    options->inputs = input;
    options->binary_count = options->input_count = 1;
    struct gen_job *job = NULL;
    must(gen_count(options, warnings, outcome, &job));
    assert(gen_binary_count(job) == 1);
    return job;
}

static void make_llvm_profiles(const char *binary, const char *recording, struct warnings *warnings)
{
    struct gen_options options = GEN_DEFAULTS;
    struct gen_input input = {.path = recording};
    struct gen_outcome outcome = {0};
    struct gen_job *job = count(&options, &binary, &input, warnings, &outcome);
    generate_and_write(job, options, "default.prof", KEEP_COUNTS, warnings);

    struct gen_options other = GEN_DEFAULTS;
    other.write.format = FORMAT_GCC;
    assert_refused(job, other, "not counted for GCC");
    other.write.format = FORMAT_TEXT;
    other.refine.preinline = other.refine.nest = false;
    other.threads = 2;
    generate_and_write(job, other, "contexts.prof", KEEP_COUNTS, warnings);

    generate_and_write(job, options, "again.prof", SPEND_COUNTS, warnings);
    assert_refused(job, options, "went into an earlier profile");
    gen_job_destroy(job);
    gen_outcome_deinit(&outcome);
}

static void make_gcc_profile(const char *binary, const char *recording, struct warnings *warnings)
{
    struct gen_options options = GEN_DEFAULTS;
    options.write.format = FORMAT_GCC;
    options.precise = true;
    struct gen_input input = {.path = recording};
    struct gen_outcome outcome = {0};
    struct gen_job *job = count(&options, &binary, &input, warnings, &outcome);
    generate_and_write(job, options, "gcc.prof", SPEND_COUNTS, warnings);
    gen_job_destroy(job);
    gen_outcome_deinit(&outcome);
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 3) {
        fprintf(stderr, "usage: test-jobs PROGRAM [RECORDING]\n");
        return 2;
    }
    struct warnings warnings = WARNINGS_INIT;
    if (argc == 3) {
        make_llvm_profiles(argv[1], argv[2], &warnings);
    } else {
        record(argv[1], "3", "first.data", &warnings);
        make_llvm_profiles(argv[1], "first.data", &warnings);
        fflush(stdout);
        record(argv[1], "4", "second.data", &warnings);
        make_gcc_profile(argv[1], "second.data", &warnings);
    }
    warnings_deinit(&warnings);
    return 0;
}
