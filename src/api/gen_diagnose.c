// Why there is no profile. The checks go from the recording to the binary, so that the first cause
// is the one named.
#include "api/gen_job.h"
#include "base/buffer.h"

#include <inttypes.h>

enum { LISTED_FILES = 12 };

static int compare_files(const void *left, const void *right)
{
    const struct file_samples *a = left, *b = right;
    return a->samples != b->samples ? COMPARE(b->samples, a->samples)
                                    : name_compare(a->path, b->path);
}

static void list_files(struct gen_job *job, struct buffer *text)
{
    VEC_SORT(&job->files, compare_files);
    buffer_text(text, job->files.count ? "\nThe samples fell in:" : "");
    for (size_t i = 0; i < MIN(job->files.count, LISTED_FILES); i++)
        buffer_printf(text, "\n%12" PRIu64 "  %s", job->files.items[i].samples,
                      job->files.items[i].path->text);
    if (job->files.count > LISTED_FILES)
        buffer_printf(text, "\nand %zu more files, which `csprof inspect` lists",
                      job->files.count - LISTED_FILES);
}

static struct reason commonest_reason(struct account_page page)
{
    struct reason commonest = page.reasons[0];
    for (size_t i = 1; i < page.reason_count; i++)
        if (page.reasons[i].count > commonest.count)
            commonest = page.reasons[i];
    return commonest;
}

static void explain_no_samples(struct gen_job *job, const struct target *target,
                               struct account_page page, struct buffer *text)
{
    struct reason reason = commonest_reason(page);
    bool mostly_outside = reason.count == target->sum.account.samples[SAMPLE_OUTSIDE];
    if (!mostly_outside && target->was_mapped) {
        buffer_printf(text,
                      "none of its %" PRIu64 " samples can be used, as %" PRIu64 " are %s; %s",
                      page.total, reason.count, reason.cause, reason.remedy);
    } else if (target->stranger && !target->was_mapped) {
        buffer_printf(text, "%s; pass the very binary that ran, or record again", target->stranger);
    } else {
        buffer_printf(text, "none of its %" PRIu64 " samples is in %s%s; ", page.total,
                      target->path, target->was_mapped ? "" : ", which it never maps");
        buffer_text(text, target->was_mapped
                              ? "record for longer, or while that code runs"
                              : "pass a binary that ran, with the same build id or name");
        if (!mostly_outside)
            buffer_printf(text, "\nBesides, %" PRIu64 " are %s; %s", reason.count, reason.cause,
                          reason.remedy);
    }
    list_files(job, text);
}

// Samples of another build still fall in the binary, but mostly between its instructions.
static bool is_another_build(const struct binary_counts *sum)
{
    const struct account *account = &sum->account;
    uint64_t used =
        sum->counts.shape.has_hits ? account->samples[SAMPLE_USED] : account->entries[ENTRY_USED];
    return account->doubts[DOUBT_MID_INSTRUCTION] > used / 4;
}

static void explain(struct gen_job *job, const struct target *target, struct buffer *text)
{
    const struct account *account = &target->sum.account;
    struct account_page samples = account_page(account, GROUP_SAMPLES);
    if (!samples.total) {
        buffer_text(text, "it has no samples; record for longer");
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
    struct error *error = text->failed ? error_no_memory() : NULL;
    if (!error && text->count)
        error = error_new(ERROR_BAD_DATA, "%s%s: %s", job->options.inputs[0].path,
                          job->options.input_count > 1 ? " and the other inputs" : "",
                          buffer_string(text));
    buffer_deinit(text);
    return error;
}

struct error *gen_diagnose(struct gen_job *job, const struct target *target)
{
    struct buffer text = {0};
    explain(job, target, &text);
    struct error *error = blame_inputs(job, &text);
    // One shard of many may well have nothing of the binary, but none may be of another build.
    bool is_wrong = (target->stranger && !target->was_mapped) || is_another_build(&target->sum);
    if (error && (job->options.product != PRODUCT_COUNTS || is_wrong))
        return error;
    if (error)
        warnings_add(job->warnings, "%s", error->message);
    error_free(error);
    if (target->stranger)
        warnings_add(job->warnings, "%s; its samples were left out", target->stranger);
    return NULL;
}

struct error *gen_diagnose_nothing_found(struct gen_job *job)
{
    struct buffer text = {0};
    buffer_printf(&text,
                  "none of its %" PRIu64 " samples is in a binary that is still at its path and "
                  "has debug information or probes; pass one with --binary to learn more",
                  job->samples);
    list_files(job, &text);
    return blame_inputs(job, &text);
}
