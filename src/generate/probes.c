// Profiles by probes, nested as the binary was inlined.
#include "generate/generator.h"

static struct error *find_node(struct generator *generator, const struct probe_record *record,
                               struct context **out)
{
    generator->frames.count = 0;
    TRY(frames_append_probe_inliners(&generator->frames, &record->scope));
    TRY(generator_node(generator, &generator->frames, record->scope.function, out));
    for (struct context *node = *out; node->parent; node = node->parent) {
        node->checksum = record->checksum;
        record = record_caller(record);
    }
    return NULL;
}

// Copies of a probe, which unrolling and tail duplication make, add up.
static struct error *count_stretch(struct generator *generator, struct stretch stretch)
{
    const struct touched *touched = generator->touched;
    const struct probe_record *record = NULL;
    struct context *node = NULL;
    for (size_t i = touched_probe_from(touched, stretch.first);
         i < touched->probes.count && touched->probes.items[i]->address <= stretch.last; i++) {
        const struct probe *probe = touched->probes.items[i];
        if (binary_instruction(generator->binary, probe->address).kind == INSTRUCTION_NONE)
            continue;
        if (!node || probe->record != record)
            TRY(find_node(generator, record = probe->record, &node));
        TRY(generator_add_body(generator, node, probe->at, stretch.count));
        generator_add_nested_total(generator, node, stretch.count);
        if (probe->at.offset == ENTRY_PROBE)
            profile_add(generator->profile, &node->head, stretch.count);
    }
    return NULL;
}

static struct error *count_branch(struct generator *generator, const struct count_entry *branch)
{
    const struct probe *call = touched_call_probe(generator->touched, branch->key.from);
    const struct name *callee = NULL;
    if (call)
        TRY(generator_callee(generator, branch->key.to, &callee));
    if (!callee)
        return NULL;
    struct context *node;
    TRY(find_node(generator, call->record, &node));
    return generator_add_target(generator, node, (struct location){call->at.offset, 0}, callee,
                                branch->value);
}

struct error *generate_by_probes(struct generator *generator, struct plain_counts counts)
{
    return generator_count_plain(generator, counts, count_stretch, count_branch);
}
