#include "generate/gcc_bodies.h"

#include "base/search.h"

static struct body_counts *counts_of(struct counted_bodies *bodies, const struct gcc_body *body)
{
    return &bodies->by_id.items[body->id];
}

static struct error *find_body(struct counted_bodies *bodies, const struct source_span *span,
                               const struct gcc_body **out)
{
    TRY(gcc_body_of(bodies->functions, span, out));
    if ((*out)->id >= bodies->by_id.count)
        TRY_ALLOC(VEC_RESIZE(&bodies->by_id, (size_t)(*out)->id + 1));
    for (const struct gcc_body *at = *out; at && !counts_of(bodies, at)->body; at = at->outer)
        counts_of(bodies, at)->body = at;
    return NULL;
}

static struct error *count_stretch(struct generator *generator, struct stretch stretch)
{
    struct counted_bodies *bodies = (struct counted_bodies *)generator;
    for (;;) {
        struct source_run run;
        TRY(stretch_next_run(generator->binary, &stretch, &run));
        if (!run.span)
            return NULL;
        const struct gcc_body *body;
        TRY(find_body(bodies, run.span, &body));
        struct body_counts *own = counts_of(bodies, body);
        uint64_t *count = profile_body_count(generator->profile, &own->counts,
                                             gcc_body_location(body, run.span->at));
        TRY_ALLOC(count);
        *count = MAX(*count, stretch.count);
        own->largest = MAX(own->largest, stretch.count);
    }
}

// The function whose code starts at `address`, or NULL.
static struct error *find_entered(struct counted_bodies *bodies, uint64_t address,
                                  const struct gcc_body **out)
{
    *out = NULL;
    const struct function_range *range = binary_range_at(bodies->generator.binary, address);
    const struct source_span *span = NULL;
    if (range && range->start == address)
        TRY(binary_source_at(bodies->generator.binary, address, &span));
    if (!span)
        return NULL;
    const struct gcc_body *body;
    TRY(find_body(bodies, span, &body));
    while (body->outer)
        body = body->outer;
    *out = body->entry == address ? body : NULL;
    return NULL;
}

// The source has no call of a part. It bears a line that the part counts again.
static struct error *count_call(struct counted_bodies *bodies, const struct gcc_body *caller,
                                const struct source_span *source, const struct gcc_body *callee,
                                uint64_t calls)
{
    struct context *counts = &counts_of(bodies, caller)->counts;
    struct location at = gcc_body_location(caller, source->at);
    if (!callee->is_part)
        return generator_add_target(&bodies->generator, counts, at, callee->name, calls);
    struct body_entry *line = context_find_body(counts, at);
    if (line)
        line->count -= MIN(line->count, calls);
    return NULL;
}

// It counts for each body that holds both its ends.
static struct error *count_jump_back(struct counted_bodies *bodies, const struct gcc_body *from,
                                     const struct count_entry *jump)
{
    const struct source_span *target;
    const struct gcc_body *to = NULL;
    TRY(binary_source_at(bodies->generator.binary, jump->key.to, &target));
    if (target)
        TRY(find_body(bodies, target, &to));
    while (from && to) {
        if (from == to)
            profile_add(bodies->generator.profile, &counts_of(bodies, from)->jumps_back,
                        jump->value);
        if (from->id >= to->id)
            from = from->outer;
        else
            to = to->outer;
    }
    return NULL;
}

static struct error *count_branch(struct generator *generator, const struct count_entry *branch)
{
    struct counted_bodies *bodies = (struct counted_bodies *)generator;
    enum instruction_kind kind = binary_instruction(generator->binary, branch->key.from).kind;
    if (kind == INSTRUCTION_RETURN)
        return NULL;
    const struct gcc_body *callee, *caller = NULL;
    const struct source_span *source;
    TRY(find_entered(bodies, branch->key.to, &callee));
    TRY(binary_source_at(generator->binary, branch->key.from, &source));
    if (source)
        TRY(find_body(bodies, source, &caller));
    if (caller && kind != INSTRUCTION_CALL && branch->key.to <= branch->key.from)
        TRY(count_jump_back(bodies, caller, branch));
    for (const struct gcc_body *at = caller; at && kind != INSTRUCTION_CALL; at = at->outer) {
        if (at->entry == branch->key.to)
            profile_add(generator->profile, &counts_of(bodies, at)->loops, branch->value);
        if (at == callee)
            return NULL;
    }
    if (!callee)
        return NULL;
    profile_add(generator->profile, &counts_of(bodies, callee)->entries, branch->value);
    return caller ? count_call(bodies, caller, source, callee, branch->value) : NULL;
}

static uint64_t times_run(const struct coverage *coverage, uint64_t address)
{
    const struct stretch *all = coverage->stretches.items;
    size_t count = COUNT_UP_TO(all, coverage->stretches.count, first, address);
    return count && address <= all[count - 1].last ? all[count - 1].count : 0;
}

static uint64_t first_line_that_ran(const struct body_counts *own)
{
    for (uint32_t i = 0; i < own->counts.body.count; i++)
        if (own->counts.body.items[i].count)
            return own->counts.body.items[i].count;
    return own->largest;
}

// How control came to an address other than from the instruction before it.
struct landings {
    uint64_t branches, ranges;
};

DEFINE_MAP(landing_map, uint64_t, struct landings)

static struct error *count_landings(const struct counted_bodies *bodies,
                                    const struct context_counts *all, struct landing_map *landings)
{
    for (size_t id = 0; id < bodies->by_id.count; id++)
        if (bodies->by_id.items[id].loops)
            TRY_ALLOC(landing_map_put(landings, bodies->by_id.items[id].body->entry));
    struct landing_map_entry *at;
    for (size_t i = 0; i < all->branches.count; i++)
        if ((at = landing_map_find(landings, all->branches.items[i].key.to)))
            accumulate(&at->value.branches, all->branches.items[i].value);
    for (size_t i = 0; i < all->ranges.count; i++)
        if ((at = landing_map_find(landings, all->ranges.items[i].key.from)))
            accumulate(&at->value.ranges, all->ranges.items[i].value);
    return NULL;
}

// A sample has one range fewer than branches. In a long loop that outweighs the entries.
static uint64_t loops_in_ranges(const struct landing_map *landings, const struct body_counts *own)
{
    const struct landing_map_entry *at = landing_map_find(landings, own->body->entry);
    if (!at || at->value.ranges >= at->value.branches)
        return own->loops;
    return (uint64_t)((__uint128_t)own->loops * at->value.ranges / at->value.branches);
}

// No branch enters inlined code, and not every call is seen. But a body was entered as often as its
// entry ran, less its own loops. The optimizer may leave the mark of an inlined entry on code of
// the caller's, or on only one of several copies.
static uint64_t count_entries(const struct coverage *coverage, const struct body_counts *own,
                              uint64_t loops)
{
    uint64_t arrivals = times_run(coverage, own->body->entry);
    uint64_t first_line = own->body->outer ? first_line_that_ran(own) : 0;
    if (first_line && !arrivals)
        return first_line;
    arrivals = MIN(arrivals - MIN(arrivals, loops), own->largest);
    // No line runs twice without a jump back.
    arrivals = MAX(arrivals, first_line - MIN(first_line, own->jumps_back));
    return MAX(MAX(arrivals, own->entries), (uint64_t)(own->largest > 0));
}

static struct error *settle_bodies(struct counted_bodies *bodies, const struct context_counts *all)
{
    struct landing_map landings = {0};
    struct error *error = count_landings(bodies, all, &landings);
    for (size_t id = bodies->by_id.count; !error && id--;) {
        struct body_counts *own = &bodies->by_id.items[id];
        own->entries =
            count_entries(&bodies->generator.coverage, own, loops_in_ranges(&landings, own));
        if (own->body->outer) {
            struct body_counts *outer = counts_of(bodies, own->body->outer);
            outer->largest = MAX(outer->largest, own->largest);
            outer->levels = MAX(outer->levels, own->largest ? own->levels + 1 : 0);
        }
    }
    landing_map_deinit(&landings);
    return error;
}

struct error *count_bodies(struct counted_bodies *bodies, const struct generator *like,
                           struct group_list groups)
{
    *bodies = (struct counted_bodies){.generator = {.options = like->options,
                                                    .binary = like->binary,
                                                    .profile = profile_create()}};
    TRY_ALLOC(bodies->generator.profile);
    TRY(gcc_functions_create(like->binary, is_for_gcc_16(like->options), &bodies->functions));
    struct plain_counts all;
    TRY(generator_cover(&bodies->generator, groups, &all));
    TRY(generator_count_plain(&bodies->generator, all, count_stretch, count_branch));
    return groups.count ? settle_bodies(bodies, groups.items) : NULL;
}

void counted_bodies_deinit(struct counted_bodies *bodies)
{
    profile_destroy(bodies->generator.profile);
    generator_deinit(&bodies->generator);
    gcc_functions_destroy(bodies->functions);
    VEC_FREE(&bodies->by_id);
}
