#include "generate/generator.h"

#include "base/parallel.h"

void generator_deinit(struct generator *generator)
{
    VEC_FREE(&generator->groups);
    coverage_deinit(&generator->coverage);
    VEC_FREE(&generator->frames);
    name_map_deinit(&generator->own_names);
    VEC_FREE(&generator->recent_frames);
    VEC_FREE(&generator->recent_nodes);
}

struct error *generator_name(struct generator *generator, const struct name *foreign,
                             const struct name **out)
{
    struct name_map_entry *entry = name_map_put(&generator->own_names, foreign);
    TRY_ALLOC(entry);
    if (!entry->value) {
        lock_shared(&generator->names->lock);
        entry->value = names_import(generator->names->table, foreign);
        unlock_shared(&generator->names->lock);
    }
    TRY_ALLOC(*out = entry->value);
    return NULL;
}

struct error *generator_callee(struct generator *generator, uint64_t address,
                               const struct name **out)
{
    if (generator->options->precise)
        TRY(binary_entered_name(generator->binary, address, out));
    else
        TRY(binary_callee_name(generator->binary, address, out));
    return *out ? generator_name(generator, *out, out) : NULL;
}

struct error *generator_child(struct generator *generator, struct calling_place call,
                              const struct name *function, struct context **out)
{
    TRY(generator_name(generator, function, &function));
    TRY_ALLOC(*out = profile_child(generator->profile, call.caller, call.site, function));
    return NULL;
}

// The last call of the first `depth` callers, whose nodes are known.
static struct calling_place place_under(const struct generator *generator, size_t depth)
{
    if (!depth)
        return (struct calling_place){.caller = &generator->profile->root};
    return (struct calling_place){generator->recent_nodes.items[depth - 1],
                                  generator->recent_frames.items[depth - 1].at};
}

struct error *generator_node(struct generator *generator, const frame_list *callers,
                             const struct name *function, struct context **out)
{
    size_t depth = frames_shared_prefix(callers, &generator->recent_frames);
    if (depth < callers->count)
        generator->recent_frames.count = generator->recent_nodes.count = depth;
    for (; depth < callers->count; depth++) {
        TRY(generator_child(generator, place_under(generator, depth),
                            callers->items[depth].function, out));
        (*out)->has_samples |= !generator->profile->flat_contexts;
        TRY_ALLOC(VEC_PUSH(&generator->recent_nodes, *out));
        TRY_ALLOC(VEC_PUSH(&generator->recent_frames, callers->items[depth]));
    }
    TRY(generator_child(generator, place_under(generator, depth), function, out));
    (*out)->has_samples = true;
    return NULL;
}

struct error *generator_add_body(struct generator *generator, struct context *node,
                                 struct location at, uint64_t amount)
{
    uint64_t *count = profile_body_count(generator->profile, node, at);
    TRY_ALLOC(count);
    profile_add(generator->profile, count, amount);
    return NULL;
}

struct error *generator_add_target(struct generator *generator, struct context *node,
                                   struct location at, const struct name *callee, uint64_t amount)
{
    uint64_t *count = profile_target_count(generator->profile, node, at, callee);
    TRY_ALLOC(count);
    profile_add(generator->profile, count, amount);
    return NULL;
}

struct error *generator_add_call(struct generator *generator, struct context *callee,
                                 uint64_t amount)
{
    struct context *caller = callee->parent;
    caller->has_samples = true;
    profile_add(generator->profile, &caller->total, amount);
    TRY(generator_add_body(generator, caller, callee->call_site, amount));
    return generator_add_target(generator, caller, callee->call_site, callee->function, amount);
}

void generator_add_nested_total(struct generator *generator, struct context *node, uint64_t amount)
{
    for (; amount && node != &generator->profile->root; node = node->parent)
        profile_add(generator->profile, &node->total, amount);
}

static struct error *cover_with_zeros(struct coverage *coverage, const struct function *function)
{
    for (uint32_t i = 0; i < function->range_count; i++)
        TRY(coverage_add(coverage, (struct stretch){function->ranges[i]->start,
                                                    function->ranges[i]->end - 1, 0}));
    return NULL;
}

static struct error *cover_functions(struct generator *generator, struct count_list ranges)
{
    struct coverage *coverage = &generator->coverage;
    TRY(coverage_add_ranges(coverage, ranges));
    if (generator->options->fill_zero_for_all) {
        size_t count;
        const struct function *functions = binary_functions(generator->binary, &count);
        for (size_t i = 0; i < count; i++)
            TRY(cover_with_zeros(coverage, &functions[i]));
    } else {
        const struct function *covered = NULL;
        for (size_t i = 0; i < ranges.count; i++) {
            const struct function_range *range =
                binary_range_at(generator->binary, ranges.items[i].key.from);
            if (range && range->function != covered)
                TRY(cover_with_zeros(coverage, covered = range->function));
        }
    }
    return coverage_sum(coverage);
}

struct error *generator_cover(struct generator *generator, struct group_list groups,
                              struct plain_counts *out)
{
    struct context_counts all = groups.count ? groups.items[0] : (struct context_counts){0};
    TRY(cover_functions(generator, all.ranges));
    const struct coverage *coverage = &generator->coverage;
    *out =
        (struct plain_counts){coverage->stretches.items, coverage->stretches.count, all.branches};
    return NULL;
}

struct error *generator_count_plain(struct generator *generator, struct plain_counts counts,
                                    stretch_counter *count_stretch, branch_counter *count_branch)
{
    for (size_t i = 0; i < counts.stretch_count; i++)
        TRY(count_stretch(generator, counts.stretches[i]));
    for (size_t i = 0; i < counts.branches.count; i++)
        TRY(count_branch(generator, &counts.branches.items[i]));
    return NULL;
}
