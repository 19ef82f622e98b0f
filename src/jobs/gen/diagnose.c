// Why there is no profile. The checks go from the recording to the binary, so that the first cause
// is the one named.
#include "base/file_kind.h"
#include "jobs/gen/job.h"
#include "jobs/overwrite.h"
#include "trace/file_list.h"

#include <inttypes.h>

enum { FEWEST_TELLING = 16 }; // Fewer odd addresses or ranges than this may be chance.

static struct error *check_kept(const struct gen_options *options, const char *input)
{
    TRY(check_not_overwritten(input, options->output));
    return check_not_overwritten(input, options->stats);
}

struct error *gen_check_outputs(const struct gen_options *options)
{
    if (options->stats && options->output && !strcmp(options->stats, options->output) &&
        strcmp(options->stats, "/dev/null") != 0)
        return error_new(ERROR_USAGE, "--stats and -o both name %s; give each a file of its own",
                         options->stats);
    for (size_t i = 0; i < options->input_count; i++) {
        const char *path = options->inputs[i].path;
        // A profile may be refined in place, and counts may be added to.
        bool is_updated = options->source == SOURCE_PROFILE ||
                          (options->product == PRODUCT_COUNTS && is_counts_file(path));
        TRY(is_updated ? check_not_overwritten(path, options->stats) : check_kept(options, path));
    }
    for (size_t i = 0; i < options->binary_count; i++)
        TRY(check_kept(options, options->binaries[i]));
    TRY(check_kept(options, options->binary.debug_path));
    TRY(check_kept(options, options->binary.package_path));
    return check_kept(options, options->data_accesses);
}

static int compare_files(const void *left, const void *right)
{
    const struct mapped_file *a = left, *b = right;
    return a->samples != b->samples ? COMPARE(b->samples, a->samples) : strcmp(a->path, b->path);
}

bool gen_list_files(const struct gen_job *job, struct sampled_files *files)
{
    if (job->files.count && !VEC_RESIZE(files, job->files.count))
        return false;
    for (size_t i = 0; i < files->count; i++)
        files->items[i] = (struct mapped_file){job->files.items[i].path->text,
                                               .samples = job->files.items[i].samples};
    VEC_SORT(files, compare_files);
    return true;
}

static void list_files(const struct gen_job *job, struct buffer *text)
{
    struct sampled_files files = {0};
    text->failed |= !gen_list_files(job, &files);
    list_mapped_files(text, job->samples, files.items, files.count);
    VEC_FREE(&files);
}

static bool has_no_mappings(const struct gen_job *job)
{
    return job->files.count == 1 && !strcmp(job->files.items[0].path->text, UNKNOWN_FILE);
}

static struct reason commonest_reason(struct account_page page)
{
    struct reason commonest = page.reasons[0];
    for (size_t i = 1; i < page.reason_count; i++)
        if (page.reasons[i].count > commonest.count)
            commonest = page.reasons[i];
    return commonest;
}

static const char *why_none_inside(const struct gen_job *job, const struct target *target)
{
    bool in_kernel = target_is_in_kernel(&job->targets, target);
    if (target->was_mapped && (job->options.trace.pid || job->options.trace.comm))
        return "; check that --pid and --comm choose processes that run it";
    if (target->was_mapped)
        return in_kernel ? "; record the kernel's branches, with perf record -a -j any,k"
                         : "; record for longer, or while that code runs";
    if (has_no_mappings(job))
        return ", and it has no mappings; pass the perf.data itself, or add --show-mmap-events to "
               "`perf script`";
    return in_kernel ? ", whose address it does not give; record as root while that is loaded, "
                       "with the sysctl kernel.kptr_restrict below 2"
                     : ", which it never maps; pass a binary that ran, with the same build id or "
                       "name";
}

static void explain_no_samples(const struct gen_job *job, const struct target *target,
                               struct account_page page, struct buffer *text)
{
    struct reason reason = commonest_reason(page);
    bool mostly_outside = reason.count == target->sum.account.samples[SAMPLE_OUTSIDE];
    if (!mostly_outside && (target->was_mapped || has_no_mappings(job))) {
        buffer_printf(text,
                      "none of its %" PRIu64 " samples can be used, as %" PRIu64 " are %s; %s",
                      page.total, reason.count, reason.cause, reason.remedy);
        return;
    }
    buffer_printf(text, "none of its %" PRIu64 " samples is in %s%s", page.total, target->path,
                  why_none_inside(job, target));
    if (!mostly_outside)
        buffer_printf(text, "\nBesides, %" PRIu64 " are %s; %s", reason.count, reason.cause,
                      reason.remedy);
}

static bool was_rebuilt(const struct target *target)
{
    return target->stranger && !target->was_mapped;
}

// Samples of another build still fall in the binary, but mostly between its instructions.
static bool is_another_build(const struct binary_counts *sum)
{
    const struct account *account = &sum->account;
    uint64_t used =
        sum->counts.shape.has_hits ? account->samples[SAMPLE_USED] : account->entries[ENTRY_USED];
    return account->doubts[DOUBT_MID_INSTRUCTION] > MAX(used / 4, FEWEST_TELLING);
}

static void explain(const struct gen_job *job, const struct target *target, struct buffer *text)
{
    const struct account *account = &target->sum.account;
    struct account_page samples = account_page(account, GROUP_SAMPLES);
    if (!samples.total) {
        buffer_text(text, "it has no samples; record for longer");
    } else if (was_rebuilt(target)) {
        buffer_printf(text, "%s; pass the very binary that ran, or record again", target->stranger);
    } else if (is_another_build(&target->sum)) {
        buffer_printf(text,
                      "%" PRIu64 " of its addresses fall inside instructions of %s, so another "
                      "build was recorded; pass the very binary that ran, or record again",
                      account->doubts[DOUBT_MID_INSTRUCTION], target->path);
    } else if (!samples.used) {
        explain_no_samples(job, target, samples, text);
    } else if (!account->ranges[RANGE_USED] && !target->sum.counts.shape.has_hits) {
        buffer_printf(text,
                      "%" PRIu64 " samples are in %s, but no two of their branches enclose a range "
                      "of its code; record all taken branches, with perf record -b",
                      samples.used, target->path);
    }
}

// The error that `text`, which it releases, tells of the inputs; NULL if it is empty.
static struct error *blame_inputs(const struct gen_job *job, struct buffer *text)
{
    if (text->count)
        list_files(job, text);
    struct error *error = text->failed ? error_no_memory() : NULL;
    const char *first = job->options.inputs[0].path;
    if (!error && text->count)
        error = error_new(ERROR_BAD_DATA, "%s%s: %s", strcmp(first, "-") ? first : "standard input",
                          job->options.input_count > 1 ? " and the other inputs" : "",
                          buffer_string(text));
    buffer_deinit(text);
    return error;
}

// Names each file with more than a hundredth of the samples that --all-binaries had to pass over.
static void warn_of_skipped(const struct gen_job *job)
{
    for (size_t i = 0; job->options.all_binaries && i < job->files.count; i++) {
        struct file_samples file = job->files.items[i];
        if (file.samples <= job->samples / 100)
            continue;
        const char *cause = targets_why_skipped(&job->targets, file.path->text);
        if (cause)
            warnings_add(job->warnings, "no profile for %" PRIu64 " samples: %s", file.samples,
                         cause);
    }
}

// On AArch64 every address is an instruction's, so only the ranges give another build away. The
// kernel rewrites its own calls and jumps, which has the same effect.
static void warn_of_impossible_ranges(const struct gen_job *job, const struct target *target)
{
    const uint64_t *ranges = target->sum.account.ranges;
    uint64_t impossible = saturating_add(ranges[RANGE_BACKWARD], ranges[RANGE_CROSSES_BRANCH]);
    if (impossible > MAX(ranges[RANGE_USED] / 4, FEWEST_TELLING) &&
        !target_is_in_kernel(&job->targets, target))
        warnings_add(job->warnings,
                     "%s: %" PRIu64 " of the sampled ranges cannot have run in it, so its profile "
                     "is probably wrong; pass the very binary that ran, and record all taken "
                     "branches, with perf record -b",
                     target->path, impossible);
}

struct error *gen_diagnose(struct gen_job *job, const struct target *target)
{
    if (!target->was_mapped && binary_info(target->sum.binary)->is_plain_object)
        return error_wrong_file(target->path, FILE_ELF_OBJECT, WANTED_BINARY);
    struct buffer text = {0};
    warn_of_skipped(job);
    explain(job, target, &text);
    struct error *error = blame_inputs(job, &text);
    // One shard of many may well have nothing of the binary, but none may be of another build.
    bool is_wrong = was_rebuilt(target) || is_another_build(&target->sum);
    if (error && (job->options.product != PRODUCT_COUNTS || is_wrong))
        return error;
    if (error)
        warnings_add(job->warnings, "%s", error->message);
    error_free(error);
    warn_of_impossible_ranges(job, target);
    if (target->stranger)
        warnings_add(job->warnings, "%s; its samples were left out", target->stranger);
    return NULL;
}

struct error *gen_diagnose_nothing_found(struct gen_job *job)
{
    struct buffer text = {0};
    buffer_printf(&text,
                  "none of its %" PRIu64 " samples is in a binary that is still at its path and "
                  "has debug information or probes; pass one with --binary",
                  job->samples);
    warn_of_skipped(job);
    return blame_inputs(job, &text);
}
