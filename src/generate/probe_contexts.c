// Profiles by probes, one for each calling context. The context of a probe is made in three steps:
//
//     call addresses                 0x1200 (in main)              0x1500 (in b, inlined in c)
//     with the missing tail calls    0x1200     0x1340 (a to c)    0x1500
//     as probes, inlining included   main:2     a:4                c:3 @ b:5
//
// and then the probe's own inlining is appended, and recursion is removed.
#include "generate/call_path.h"
#include "generate/lost_calls.h"
#include "generate/tail_calls.h"

_Static_assert(LARGEST_PROBE_INDEX < FIRST_NOTE_OFFSET, "a probe must not look like a note");

enum { USUAL_ENTRIES = 6 }; // In the body of a context that owes its zeros.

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
DEFINE_MAP(note_map, uint64_t, uint32_t) // To an index in the thread's table, plus one.
DEFINE_MAP(call_site_map, uint64_t, struct probe_site)

// The path as it is under one context of addresses.
struct level {
    uint32_t context;
    uint32_t first_frame, frame_count;
    bool lost_callers; // Frames were cut off where a precise profile keeps them.
};

struct probe_pass {
    struct generator *generator;
    struct call_site_map call_sites;
    struct lost_calls lost_calls;
    frame_list jumps, inliners;
    struct call_path path;
    bool lost_callers;
    struct level level;      // Of the context at hand.
    VEC(struct level) below; // Of those that it extends, which the next one mostly shares.
    struct context_route route;
    struct placement_map placements;
    struct note_map notes_by_record, notes_by_hash;
    // Of the probe placed last.
    const struct function_range *range;
    struct placement_map_entry *placement;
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
static struct error *push_inliners(struct probe_pass *pass, const struct scope *scope)
{
    if (!scope->depth)
        return NULL;
    frame_list *inliners = &pass->inliners;
    inliners->count = 0;
    if (pass->generator->options->precise)
        TRY(frames_append_inliners(inliners, scope));
    else
        TRY(frames_append_probe_inliners(inliners, scope));
    if (inliners->count < scope->depth) {
        pass->path.first = pass->path.frames.count;
        pass->lost_callers = true;
    }
    for (size_t i = 0; i < inliners->count; i++)
        TRY(call_path_push(&pass->path, inliners->items[i]));
    return NULL;
}

// A call that cannot be named cuts off all that is outside it.
static struct error *push_call(struct probe_pass *pass, uint64_t address)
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
        pass->path.first = pass->path.frames.count;
        return NULL;
    }
    const struct scope *scope = &call.record->scope;
    TRY(push_inliners(pass, scope));
    return call_path_push(&pass->path, (struct frame){scope->function, .at = {call.index, 0}});
}

// Starts from the context at hand, and pushes the tail calls that led from its last call to
// `reached`.
static struct error *push_missing_calls(struct probe_pass *pass, uint64_t reached)
{
    const struct generator *generator = pass->generator;
    struct level level = pass->level;
    call_path_keep(&pass->path, level.frame_count);
    pass->path.first = level.first_frame;
    pass->lost_callers = level.lost_callers;
    if (!generator->tail_calls || level.context == EMPTY_CONTEXT)
        return NULL;
    pass->jumps.count = 0;
    uint64_t call = counts_link(generator->counts, level.context).last.address;
    TRY(tail_calls_append(generator->tail_calls, call, reached, &pass->jumps));
    for (size_t i = 0; i < pass->jumps.count; i++)
        TRY(push_call(pass, pass->jumps.items[i].address));
    return NULL;
}

static struct error *enter_context(struct probe_pass *pass, uint32_t context)
{
    const struct counts *counts = pass->generator->counts;
    placement_map_clear(&pass->placements);
    pass->placement = NULL;
    TRY(counts_route(counts, pass->level.context, context, &pass->route));
    while (pass->level.context != pass->route.shared)
        pass->level = pass->below.items[--pass->below.count];
    for (size_t i = pass->route.onward.count; i--;) {
        context = pass->route.onward.items[i];
        uint64_t call = counts_link(counts, context).last.address;
        TRY(push_missing_calls(pass, call));
        TRY(push_call(pass, call));
        TRY_ALLOC(VEC_PUSH(&pass->below, pass->level));
        pass->level = (struct level){context, (uint32_t)pass->path.first,
                                     (uint32_t)pass->path.frames.count, pass->lost_callers};
    }
    return NULL;
}

static struct error *find_node(struct probe_pass *pass, const struct probe *probe,
                               struct placed *placed)
{
    const struct scope *scope = &probe->record->scope;
    TRY(push_missing_calls(pass, probe->address));
    TRY(push_inliners(pass, scope));
    placed->lost_callers = pass->lost_callers;
    TRY(call_path_node(&pass->path, pass->generator, scope->function, &placed->node));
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
    struct probe_placement key = {probe->record, range ? range->function : NULL};
    struct placement_map_entry *entry = pass->placement;
    if (!entry || entry->key.record != key.record || entry->key.function != key.function)
        TRY_ALLOC(entry = pass->placement = placement_map_put(&pass->placements, key));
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

static bool same_locations(struct location_list a, struct location_list b)
{
    return a.count == b.count && !memcmp(a.items, b.items, a.count * sizeof *a.items);
}

// Copies of a function mostly have the same probes, and then share a note.
static struct error *find_note(struct probe_pass *pass, const struct probe_record *record,
                               uint32_t *number)
{
    location_lists *table = &pass->generator->zeros->tables.items[pass->generator->worker];
    struct location_list list = {record->locations, record->location_count};
    uint64_t hash = 0;
    for (uint32_t i = 0; i < list.count; i++)
        hash = hash_mix(hash, location_rank(list.items[i]));
    struct note_map_entry *like = note_map_put(&pass->notes_by_hash, hash);
    TRY_ALLOC(like);
    if (!like->value || !same_locations(table->items[like->value - 1], list)) {
        TRY_ALLOC(VEC_PUSH(table, list));
        like->value = (uint32_t)table->count;
    }
    *number = like->value;
    return NULL;
}

// The pre-inliner looks at a context's first entry, so that one is real.
static struct error *owe_zeros(struct probe_pass *pass, struct context *node,
                               const struct probe_record *record)
{
    struct generator *generator = pass->generator;
    if (!generator->zeros || record->location_count <= USUAL_ENTRIES)
        return fill_zeros(generator, node, record);
    struct note_map_entry *note = note_map_put(&pass->notes_by_record, (uintptr_t)record);
    TRY_ALLOC(note && profile_reserve(generator->profile, node, USUAL_ENTRIES, 0));
    if (!note->value)
        TRY(find_note(pass, record, &note->value));
    TRY(generator_add_body(generator, node, record->locations[0], 0));
    return generator_add_body(generator, node, note_for(generator->worker, note->value - 1), 0);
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
        TRY(owe_zeros(pass, node, record));
    placed->zeros_filled = true;

    TRY(generator_add_body(generator, node, probe->at, count));
    profile_add(generator->profile, &node->total, count);
    if (placed->lost_callers)
        accumulate(&generator->cut_samples, count);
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
    if (!generator->probe_pass)
        TRY_ALLOC(generator->probe_pass = calloc(1, sizeof *generator->probe_pass));
    struct probe_pass *pass = generator->probe_pass;
    pass->lost_calls.generator = pass->generator = generator;
    for (size_t i = 0; i < groups.count; i++)
        TRY(count_context(pass, &groups.items[i]));
    return NULL;
}

void probe_pass_destroy(struct probe_pass *pass)
{
    if (!pass)
        return;
    call_site_map_deinit(&pass->call_sites);
    lost_calls_deinit(&pass->lost_calls);
    VEC_FREE(&pass->jumps);
    VEC_FREE(&pass->inliners);
    call_path_deinit(&pass->path);
    VEC_FREE(&pass->below);
    VEC_FREE(&pass->route.onward);
    placement_map_deinit(&pass->placements);
    note_map_deinit(&pass->notes_by_record);
    note_map_deinit(&pass->notes_by_hash);
    free(pass);
}
