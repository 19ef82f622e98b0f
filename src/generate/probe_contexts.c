// Profiles by probes, one for each calling context. The context of a probe is made in three steps:
//
//     call addresses                 0x1200 (in main)              0x1500 (in b, inlined in c)
//     with the missing tail calls    0x1200     0x1340 (a to c)    0x1500
//     as probes, inlining included   main:2     a:4                c:3 @ b:5
//
// and then the probe's own inlining is appended, and recursion is removed.
#include "generate/lost_calls.h"
#include "generate/tail_calls.h"

// The probes of one record, in one function, under the counts' context at hand.
struct probe_placement {
    const struct probe_record *record;
    const struct function *function;
};

struct placed {
    struct context *node;
    bool zeros_filled, lost_callers;
};

DEFINE_MAP(placement_map, struct probe_placement, struct placed)
DEFINE_MAP(call_site_map, uint64_t, struct probe_site)

struct probe_pass {
    struct generator *generator;
    struct call_site_map call_sites;
    struct lost_calls lost_calls;
    frame_list calls, jumps;
    frame_list callers; // `calls` as source frames.
    // The next context mostly starts with the same calls, whose frames then stay.
    frame_list earlier_calls;
    VEC(size_t) caller_counts; // After each call.
    bool was_cut;              // Then no frames can stay.
    bool lost_callers;         // The cut was one that a precise profile does not make.
    struct placement_map placements;
    const struct function_range *range; // Of the probe placed last.
};

// A jump that was read from the code may be in a function that no sample touched.
static struct error *find_call_site(struct probe_pass *pass, uint64_t address,
                                    struct probe_site *out)
{
    struct generator *generator = pass->generator;
    const struct probe *call = touched_call_probe(generator->touched, address);
    struct probes others = {0};
    if (!call && generator->options->precise)
        TRY(binary_probes_at(generator->binary, address, &others));
    for (size_t i = 0; !call && i < others.count; i++)
        if (others.items[i].kind != PROBE_BLOCK)
            call = &others.items[i];
    if (call)
        *out = (struct probe_site){call->record, call->at.offset};
    else if (generator->options->precise)
        TRY(lost_call_site(&pass->lost_calls, address, out));
    return NULL;
}

// llvm-profgen cuts off all that is outside an inlined call that had no probe.
static struct error *append_inliners(const struct probe_pass *pass, frame_list *frames,
                                     const struct scope *scope, bool *cut)
{
    size_t uncut = frames->count + scope->depth;
    if (pass->generator->options->precise)
        TRY(frames_append_inliners(frames, scope));
    else
        TRY(frames_append_probe_inliners(frames, scope));
    *cut |= frames->count != uncut;
    return NULL;
}

// A call that cannot be named cuts off all that is outside it.
static struct error *append_call(struct probe_pass *pass, frame_list *frames, uint64_t address)
{
    size_t known = pass->call_sites.count;
    struct call_site_map_entry *entry = call_site_map_put(&pass->call_sites, address);
    TRY_ALLOC(entry);
    if (pass->call_sites.count > known)
        TRY(find_call_site(pass, address, &entry->value));
    struct probe_site call = entry->value;
    if (!call.record) {
        const struct binary *binary = pass->generator->binary;
        const struct function_range *range = binary_range_at(binary, address);
        pass->lost_callers = range && binary_has_probes_in(binary, range->function);
        pass->was_cut = true;
        frames->count = 0;
        return NULL;
    }
    const struct scope *scope = &call.record->scope;
    TRY(append_inliners(pass, frames, scope, &pass->lost_callers));
    pass->was_cut |= pass->lost_callers;
    TRY_ALLOC(VEC_PUSH(frames, (struct frame){scope->function, .at = {call.index, 0}}));
    return NULL;
}

static struct error *append_missing_calls(struct probe_pass *pass, frame_list *frames,
                                          uint64_t call, uint64_t reached)
{
    if (!pass->generator->tail_calls)
        return NULL;
    pass->jumps.count = 0;
    TRY(tail_calls_append(pass->generator->tail_calls, call, reached, &pass->jumps));
    for (size_t i = 0; i < pass->jumps.count; i++)
        TRY(append_call(pass, frames, pass->jumps.items[i].address));
    return NULL;
}

static struct error *enter_context(struct probe_pass *pass, uint32_t context)
{
    TRY(frames_copy(&pass->earlier_calls, &pass->calls));
    TRY(counts_frames(pass->generator->counts, context, &pass->calls));
    placement_map_clear(&pass->placements);
    size_t shared = frames_shared_prefix(&pass->calls, &pass->earlier_calls);
    pass->caller_counts.count = pass->was_cut ? 0 : shared;
    pass->callers.count = pass->caller_counts.count ? VEC_LAST(&pass->caller_counts) : 0;
    pass->was_cut = pass->lost_callers = false;
    const struct frame *calls = pass->calls.items;
    for (size_t i = pass->caller_counts.count; i < pass->calls.count; i++) {
        if (i)
            TRY(append_missing_calls(pass, &pass->callers, calls[i - 1].address, calls[i].address));
        TRY(append_call(pass, &pass->callers, calls[i].address));
        TRY_ALLOC(VEC_PUSH(&pass->caller_counts, pass->callers.count));
    }
    return NULL;
}

static struct error *find_node(struct probe_pass *pass, const struct probe *probe,
                               struct placed *placed)
{
    struct generator *generator = pass->generator;
    const struct scope *scope = &probe->record->scope;
    frame_list *frames = &generator->frames;
    TRY(frames_copy(frames, &pass->callers));
    if (pass->calls.count)
        TRY(append_missing_calls(pass, frames, VEC_LAST(&pass->calls).address, probe->address));
    placed->lost_callers = pass->lost_callers;
    TRY(append_inliners(pass, frames, scope, &placed->lost_callers));
    frames_shorten(frames, generator->options->limits);
    TRY(generator_node(generator, frames, scope->function, &placed->node));
    placed->node->checksum = probe->record->checksum;
    if (scope->caller)
        placed->node->attributes |= CONTEXT_WAS_INLINED;
    return NULL;
}

static struct error *place_probe(struct probe_pass *pass, const struct probe *probe,
                                 struct placed **out)
{
    const struct function_range *range = pass->range;
    if (!range || probe->address < range->start || probe->address >= range->end)
        pass->range = range = binary_range_at(pass->generator->binary, probe->address);
    struct placement_map_entry *entry = placement_map_put(
        &pass->placements, (struct probe_placement){probe->record, range ? range->function : NULL});
    TRY_ALLOC(entry);
    *out = &entry->value;
    return entry->value.node ? NULL : find_node(pass, probe, &entry->value);
}

static struct error *fill_zeros(struct generator *generator, struct context *node,
                                const struct probe_record *record)
{
    TRY_ALLOC(profile_reserve(generator->profile, node, record->location_count, 0));
    for (uint32_t i = 0, known = 0; i < record->location_count; i++, known++) {
        struct location at = record->locations[i];
        while (known < node->body.count &&
               location_rank(node->body.items[known].at) < location_rank(at))
            known++;
        if (known == node->body.count && known < node->body.capacity)
            node->body.items[node->body.count++] = (struct body_entry){.at = at};
        else if (known == node->body.count || !location_equal(node->body.items[known].at, at))
            TRY(generator_add_body(generator, node, at, 0));
    }
    return NULL;
}

static struct error *count_block(struct probe_pass *pass, const struct probe *probe, uint64_t count)
{
    struct generator *generator = pass->generator;
    const struct probe_record *record = probe->record;
    struct placed *placed;
    TRY(place_probe(pass, probe, &placed));
    struct context *node = placed->node;
    // The other probes of a body that ran are known to be cold, which is not the same as unknown.
    if (!placed->zeros_filled)
        TRY(fill_zeros(generator, node, record));
    placed->zeros_filled = true;

    TRY(generator_add_body(generator, node, probe->at, count));
    profile_add(generator->profile, &node->total, count);
    if (placed->lost_callers)
        generator->cut_samples = saturating_add(generator->cut_samples, count);
    if (probe->at.offset != ENTRY_PROBE)
        return NULL;
    profile_add(generator->profile, &node->head, count);
    // No branch enters an inlined function, so its first block stands for the call.
    if (!record->scope.caller || node->parent == &generator->profile->root)
        return NULL;
    node->parent->checksum = record_caller(record)->checksum;
    return node->call_site.offset ? generator_add_call(generator, node, count) : NULL;
}

static struct error *count_stretch(struct probe_pass *pass, struct stretch stretch)
{
    const struct touched *touched = pass->generator->touched;
    for (size_t i = touched_probe_from(touched, stretch.first);
         i < touched->probes.count && touched->probes.items[i]->address <= stretch.last; i++) {
        const struct probe *probe = touched->probes.items[i];
        if (probe->kind == PROBE_BLOCK &&
            binary_instruction(pass->generator->binary, probe->address).kind != INSTRUCTION_NONE)
            TRY(count_block(pass, probe, stretch.count));
    }
    return NULL;
}

static struct error *count_branch(struct probe_pass *pass, const struct count_entry *branch)
{
    struct generator *generator = pass->generator;
    const struct probe *call = touched_call_probe(generator->touched, branch->key.from);
    if (!call)
        return NULL;
    struct placed *placed;
    TRY(place_probe(pass, call, &placed));
    struct context *node = placed->node;
    TRY(generator_add_body(generator, node, (struct location){call->at.offset, 0}, branch->value));
    profile_add(generator->profile, &node->total, branch->value);
    const struct name *callee;
    TRY(generator_callee(generator, branch->key.to, &callee));
    return callee ? generator_add_target(generator, node, call->at, callee, branch->value) : NULL;
}

static struct error *count_context(struct probe_pass *pass, const struct context_counts *group)
{
    struct coverage *coverage = &pass->generator->coverage;
    TRY(enter_context(pass, group->context));
    TRY(coverage_add_ranges(coverage, group->ranges));
    TRY(coverage_sum(coverage));
    for (size_t i = 0; i < coverage->stretches.count; i++)
        if (coverage->stretches.items[i].count)
            TRY(count_stretch(pass, coverage->stretches.items[i]));
    for (size_t i = 0; i < group->branches.count; i++)
        TRY(count_branch(pass, &group->branches.items[i]));
    return NULL;
}

struct error *generate_by_probes_in_context(struct generator *generator, struct group_list groups)
{
    struct probe_pass pass = {.generator = generator, .lost_calls.generator = generator};
    struct error *error = NULL;
    for (size_t i = 0; !error && i < groups.count; i++)
        error = count_context(&pass, &groups.items[i]);
    call_site_map_deinit(&pass.call_sites);
    lost_calls_deinit(&pass.lost_calls);
    placement_map_deinit(&pass.placements);
    VEC_FREE(&pass.calls);
    VEC_FREE(&pass.earlier_calls);
    VEC_FREE(&pass.caller_counts);
    VEC_FREE(&pass.jumps);
    VEC_FREE(&pass.callers);
    return error;
}
