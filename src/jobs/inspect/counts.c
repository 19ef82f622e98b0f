#include "counts/counts_file.h"
#include "jobs/gen/outcome.h"
#include "jobs/inspect/kinds.h"

static struct error *examine(const struct counts_file *file, struct inspection *out)
{
    const struct counts_origin *origin = &file->origin;
    struct bytes name = origin->binary_name, id = origin->binary_id;
    struct account_page samples = account_page(&file->account, GROUP_SAMPLES);
    out->counts = (struct counts_facts){
        .binary = arena_string(&out->arena, (const char *)name.data, name.size),
        .binary_id = {arena_copy(&out->arena, id.data, id.size, 1), id.size},
        .samples = samples.total,
        .used_samples = samples.used,
        .by_probes = origin->by_probes,
        .has_branches = !file->counts.shape.has_hits,
        .has_contexts = file->counts.shape.has_contexts,
        .precise = origin->rules.repair_stacks,
    };
    TRY_ALLOC(out->counts.binary && out->counts.binary_id.data);
    if (samples.used)
        return NULL;
    return inspection_refuse(out, "none of its samples is in the binary, so it gives a profile "
                                  "only together with other counts");
}

struct error *inspect_counts(const char *path, struct inspection *out)
{
    struct counts_file file;
    TRY(counts_file_open(&file, path));
    struct error *error = examine(&file, out);
    counts_file_close(&file);
    return error;
}
