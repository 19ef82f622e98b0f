// From a dump of data accesses to a profile's vtable counts.
#include "jobs/gen/job.h"
#include "trace/data_access.h"

struct gathering {
    struct targets *targets;
    struct counts accesses;
};

static struct error *bind(void *context, const struct mapping *mapping, struct binding *out)
{
    return targets_bind(((struct gathering *)context)->targets, mapping, out);
}

static struct error *consume(void *context, const struct data_access *access)
{
    uint64_t bias = access->window ? access->window->bias : 0;
    return counts_add(&((struct gathering *)context)->accesses,
                      (struct count_key){.from = access->ip - bias, .to = access->data - bias}, 1);
}

struct error *gen_count_vtables(struct gen_job *job, const struct gen_options *options,
                                struct binary *binary, struct profile *profile)
{
    const char *path = options->data_accesses;
    if (profile->probe_based || profile->flat_contexts)
        return error_new(ERROR_USAGE,
                         "%s: vtables are counted only by lines and without contexts; add "
                         "--use-dwarf-correlation and --ignore-stack-samples",
                         path);
    struct gathering gathering = {.targets = &job->targets};
    struct data_access_consumer consumer = {&gathering, bind, consume};
    struct error *error = data_accesses_read(path, &options->trace, &consumer);
    if (!error)
        error = generate_vtables(binary, &gathering.accesses, &options->generate, profile);
    counts_deinit(&gathering.accesses);
    return error;
}
