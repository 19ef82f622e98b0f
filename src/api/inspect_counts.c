#include "api/gen_report.h"
#include "api/inspect_kinds.h"
#include "base/input.h"
#include "counts/counts_file.h"

static struct error *examine(const struct counts_origin *origin, const struct account *account,
                             struct counts_shape shape, struct inspection *out)
{
    struct bytes name = origin->binary_name, id = origin->binary_id;
    struct account_page samples = account_page(account, GROUP_SAMPLES);
    out->counts = (struct counts_facts){
        .binary = arena_string(&out->arena, (const char *)name.data, name.size),
        .binary_id = {arena_copy(&out->arena, id.data, id.size, 1), id.size},
        .samples = samples.total,
        .used_samples = samples.used,
        .by_probes = origin->by_probes,
        .has_branches = !shape.has_hits,
        .has_contexts = shape.has_contexts,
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
    struct input file;
    TRY(input_open(&file, path));
    struct counts_origin origin;
    struct account account = {0};
    struct counts counts = {0};
    struct error *error = counts_read(path, file.bytes, &origin, &account, &counts);
    if (!error)
        error = examine(&origin, &account, counts.shape, out);
    counts_deinit(&counts);
    input_close(&file);
    return error;
}
