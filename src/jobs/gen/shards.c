// Counts files in the main job: writing them, and joining those that fit its binary and options.
#include "base/buffer.h"
#include "base/file_kind.h"
#include "base/input.h"
#include "counts/counts_file.h"
#include "jobs/gen/job.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

bool is_counts_file(const char *path)
{
    enum file_kind kind;
    return file_kind_at(path, &kind) && kind == FILE_COUNTS;
}

static struct error *origin_of(const struct gen_job *job, struct target *target,
                               struct counts_origin *origin)
{
    const struct binary_info *info = binary_info(target->sum.binary);
    if (!info->build_id.size && !target->file_hash) {
        struct input file;
        TRY(input_open(&file, target->path));
        target->file_hash = XXH3_64bits(file.bytes.data, file.bytes.size);
        input_close(&file);
    }
    const char *name = basename(target->path);
    struct bytes hash = {(const uint8_t *)&target->file_hash, sizeof target->file_hash};
    *origin = (struct counts_origin){{(const uint8_t *)name, strlen(name)},
                                     info->build_id.size ? info->build_id : hash,
                                     info->has_probes,
                                     job->options.binary.ignore_symbols,
                                     job->options.rules};
    return NULL;
}

struct error *gen_write_counts(struct gen_job *job, struct target *target, const char *path)
{
    struct counts_origin origin;
    TRY(origin_of(job, target, &origin));
    return counts_write(path, &origin, &target->sum.account, &target->sum.counts);
}

static struct error *check_options(const struct counts_origin *file,
                                   const struct counts_origin *own, bool for_gcc)
{
    const struct counting_rules *was = &file->rules, *now = &own->rules;
    // The flags below would be no help, since the format overrides them.
    if (for_gcc && (file->by_probes || !was->ignore_stacks))
        return error_new(ERROR_BAD_DATA, "it was not counted for GCC; count its recordings again "
                                         "with csprof count --format=gcc");
    const struct {
        const char *flag;
        int32_t was, now;
    } options[] = {
        {"use-dwarf-correlation", !file->by_probes, !own->by_probes},
        {"load-function-from-symbol", !file->ignore_symbols, !own->ignore_symbols},
        {"ignore-stack-samples", was->ignore_stacks, now->ignore_stacks},
        {"precise", was->repair_stacks, now->repair_stacks},
        {"compress-recursion", was->limits.longest_repeat, now->limits.longest_repeat},
        {"csprof-max-context-depth", was->limits.callers, now->limits.callers},
        {"csprof-max-unsymbolized-context-depth", was->address_callers, now->address_callers},
    };
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (options[i].was != options[i].now)
            return error_new(ERROR_BAD_DATA,
                             "it was counted with --%s=%d, and this run has %d; pass the same "
                             "value, or count its recordings again",
                             options[i].flag, options[i].was, options[i].now);
    return NULL;
}

static void describe_binary(struct buffer *text, const struct counts_origin *origin)
{
    buffer_append(text, origin->binary_name.data, origin->binary_name.size);
    buffer_text(text, " with id ");
    buffer_hex(text, origin->binary_id.data, origin->binary_id.size);
}

static struct error *of_another_binary(const struct counts_origin *file,
                                       const struct counts_origin *own)
{
    struct buffer text = {0};
    describe_binary(&text, file);
    if (own->binary_id.size) {
        buffer_text(&text, ", not of ");
        describe_binary(&text, own);
    }
    struct error *error =
        error_new(ERROR_BAD_DATA, "it holds the counts of %s; pass that very binary with --binary",
                  buffer_string(&text));
    buffer_deinit(&text);
    return error;
}

static struct error *add_to_sum(struct binary_counts *sum, const struct counts *counts,
                                struct account account)
{
    // Counts of no samples have no shape to speak of.
    if (!sum->account.samples[SAMPLE_USED])
        sum->counts.shape = counts->shape;
    else if (account.samples[SAMPLE_USED])
        TRY(counts_check_shape(counts->shape, sum->counts.shape));
    account_add(&sum->account, account);
    return counts_merge(&sum->counts, counts);
}

static struct error *join(struct gen_job *job, const struct counts_file *file)
{
    const struct counts_origin *origin = &file->origin;
    struct counts_origin own = {0};
    for (size_t i = 0; i < job->options.binary_count; i++) {
        struct target *target = job->targets.all.items[i];
        TRY(origin_of(job, target, &own));
        if (own.binary_id.size != origin->binary_id.size ||
            memcmp(own.binary_id.data, origin->binary_id.data, own.binary_id.size) != 0)
            continue;
        TRY(check_options(origin, &own, job->options.generate.for_gcc));
        target->was_mapped = true;
        job->may_have_bursts |= !file->counts.shape.has_hits;
        return add_to_sum(&target->sum, &file->counts, file->account);
    }
    return of_another_binary(origin, &own);
}

struct error *gen_join_counts(struct gen_job *job, const char *path)
{
    struct counts_file file;
    TRY(counts_file_open(&file, path));
    struct error *error = join(job, &file);
    counts_file_close(&file);
    if (error)
        return error_prefix(error, "%s: ", path);
    // Shards may each have chosen their own processes, so this is no mismatch.
    const struct trace_options *trace = &job->options.trace;
    if (trace->pid || trace->comm || trace->event)
        warnings_add(job->warnings,
                     "--pid, --comm and --event do not apply to counts files, which are taken "
                     "whole; give them to the csprof count that reads the recordings");
    return NULL;
}
