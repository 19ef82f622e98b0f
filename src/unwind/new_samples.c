#include "unwind/new_samples.h"

// About half of a core's L2 cache.
enum { MOST_WAITING_BYTES = 384 << 10 };

enum { SAMPLES_AHEAD = 2 };

// A path being written.
struct replay {
    const struct new_sample *sample;
    const place *frames;
    const struct edge *edges;
    struct path path;
    struct stack_visit visit; // The one that has not ended yet.
};

bool new_samples_init(struct new_samples *waiting, struct code code, struct journal *journal,
                      bool has_contexts)
{
    struct stacks *stacks = has_contexts ? &journal->stacks : NULL;
    *waiting = (struct new_samples){code, journal, stacks, .repair = {code, .stacks = stacks}};
    digest_keys_init(&waiting->keys);
    return stack_reader_init(&waiting->reader, code, stacks);
}

void new_samples_deinit(struct new_samples *waiting)
{
    VEC_FREE(&waiting->samples);
    VEC_FREE(&waiting->frames);
    VEC_FREE(&waiting->edges);
    stack_reader_deinit(&waiting->reader);
    repair_deinit(&waiting->repair);
}

// Those from external code to external code change nothing and count for nothing. The PLT is such
// code too; left in, its entries would be a fifth of a C++ program's searches for moves.
static uint32_t copy_internal_edges(struct code code, struct edge *to, const struct edge *from,
                                    uint32_t count)
{
    const struct binary_info *info = binary_info(code.binary);
    place stubs = (place)(info->stubs_start - code.start), stubs_size = (place)info->stubs_size;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct edge edge = to[kept] = from[i];
        bool from_outside = (edge.from == EXTERNAL) | (edge.from - stubs < stubs_size);
        kept += !(from_outside & (edge.to == EXTERNAL));
    }
    return kept;
}

struct error *new_samples_add(struct new_samples *waiting, struct placed_sample sample,
                              const place *places)
{
    size_t padded = padded_places(sample.frame_count);
    TRY_ALLOC(VEC_RESERVE(&waiting->frames, waiting->frames.count + padded + 1) &&
              VEC_RESERVE(&waiting->edges, waiting->edges.count + sample.edge_count));
    const struct edge *edges = (const struct edge *)(places + padded);
    struct new_sample added = {.placed = sample, .newest = edges->to};
    added.kept_edges = copy_internal_edges(
        waiting->code, waiting->edges.items + waiting->edges.count, edges, sample.edge_count);
    place *frames =
        memcpy(waiting->frames.items + waiting->frames.count, places, padded * sizeof *places);
    *frames = 0; // The leaf is no caller.
    added.callers =
        digest_places(&waiting->keys, (struct digest){sample.frame_count, 1}, frames, padded);
    *frames = *places;
    TRY_ALLOC(VEC_PUSH(&waiting->samples, added));
    waiting->frames.count += sample.frame_count;
    waiting->edges.count += added.kept_edges;
    size_t bytes = waiting->samples.count * sizeof added + waiting->frames.count * sizeof *frames +
                   waiting->edges.count * sizeof *edges;
    return bytes < MOST_WAITING_BYTES ? NULL : new_samples_replay(waiting);
}

static struct error *change_stack(struct journal *journal, struct replay *replay, size_t index)
{
    const struct move *move = &journal->moves.all.items[move_of(journal->steps.items[index])].value;
    stack_id stack = replay->visit.stack;
    TRY(replay_on_stack(move, &journal->stacks, &stack));
    if (stack == replay->visit.stack) {
        replay->path.unmatched_calls += stack >= FIRST_STACK && move->branch.from != EXTERNAL;
        return NULL;
    }
    replay->path.unmatched_returns += move->change == STACK_PUSHED && move->pushed == NOWHERE;
    TRY_ALLOC(VEC_PUSH(&journal->visits, replay->visit));
    replay->visit.stack = stack;
    replay->visit.first_half = (uint32_t)index * HALVES + BRANCH_HALF;
    return NULL;
}

// For the `count` steps that were written last.
static struct error *follow_stack(struct journal *journal, struct replay *replay, size_t count)
{
    size_t first = journal->steps.count - count;
    uint32_t changes = 0;
    for (size_t i = 0; i < count; i++)
        changes |= (uint32_t)changes_stack(journal->steps.items[first + i]) << i;
    for (; changes; changes &= changes - 1)
        TRY(change_stack(journal, replay, first + (size_t)__builtin_ctz(changes)));
    return NULL;
}

static struct error *replay_edges(struct new_samples *waiting, struct replay *replay)
{
    struct journal *journal = waiting->journal;
    size_t count = replay->sample->kept_edges;
    TRY_ALLOC(VEC_RESERVE(&journal->steps, journal->steps.count + count));
    place resumed = NOWHERE;
    for (size_t first = 0; first < count; first += MOVES_AT_ONCE) {
        struct edge_list edges = {replay->edges + first, MIN(count - first, MOVES_AT_ONCE)};
        TRY(moves_find(&journal->moves, waiting->code, edges, &resumed,
                       journal->steps.items + journal->steps.count));
        journal->steps.count += edges.count;
        if (waiting->stacks)
            TRY(follow_stack(journal, replay, edges.count));
    }
    replay->path.fate = resumed == NOWHERE ? SAMPLE_OUTSIDE : SAMPLE_USED;
    TRY_ALLOC(!waiting->stacks || VEC_PUSH(&journal->visits, replay->visit));
    return NULL;
}

static bool stack_is(const struct replay *replay, enum stack_use use)
{
    return replay->sample->placed.stack_use & use;
}

static bool is_hit(const struct replay *replay)
{
    return replay->sample->newest == NOWHERE;
}

static struct error *mend_stack(struct new_samples *waiting, struct replay *replay)
{
    static const uint16_t doubts[] = {[REPAIR_MISSING_CALLER] = 1 << DOUBT_MISSING_CALLER,
                                      [REPAIR_SKID] = 1 << DOUBT_SKID,
                                      [REPAIR_CALLERS_LOST] = 1 << DOUBT_CALLERS_LOST};
    struct repair *repair = &waiting->repair;
    stack_id *stack = &replay->visit.stack;
    enum repair_outcome outcome;
    repair->misses_no_caller = stack_is(replay, STACK_IS_FROM_DUMP);
    if (is_hit(replay))
        TRY(repair_plain_stack(repair, replay->frames[0], stack, &outcome));
    else
        TRY(repair_stack(repair, replay->frames[0], replay->sample->newest,
                         (struct edge_list){replay->edges, replay->sample->kept_edges}, stack,
                         &outcome));
    replay->path.doubts |= doubts[outcome];
    return NULL;
}

static struct error *start_stack(struct new_samples *waiting, struct replay *replay)
{
    const struct new_sample *sample = replay->sample;
    struct sampled_stack stack;
    TRY(stack_reader_callers(&waiting->reader, replay->frames + 1, sample->placed.frame_count - 1,
                             sample->callers, &stack));
    // An external leaf is part of the run of external frames under it.
    if (!is_hit(replay) && stacks_top_is(waiting->stacks, stack.calls, EXTERNAL) &&
        stack_reader_leaf(&waiting->reader, replay->frames[0]) == LEAF_EXTERNAL)
        stack.calls = stacks_link(waiting->stacks, stack.calls).rest;
    replay->visit.stack = stack.calls;
    if (stack_is(replay, STACK_IS_EXACT))
        return NULL;
    bool is_empty = stack.calls == EMPTY_STACK;
    if (!stack_is(replay, STACK_IS_FROM_DUMP)) // Both doubts are about frame pointers.
        replay->path.doubts =
            (uint16_t)(stack.cut << DOUBT_CUT_STACK | is_empty << DOUBT_NO_CALLERS);
    return stack_is(replay, STACK_IS_MENDED) ? mend_stack(waiting, replay) : NULL;
}

static bool touches_code(struct code code, const struct replay *replay)
{
    for (uint32_t i = 0; i < replay->sample->kept_edges; i++)
        if (code_kind(code, replay->edges[i].from) || code_kind(code, replay->edges[i].to))
            return true;
    return false;
}

static enum sample_fate judge_stack(struct new_samples *waiting, const struct replay *replay)
{
    if (!replay->sample->placed.frame_count)
        return touches_code(waiting->code, replay) ? SAMPLE_NO_STACK : SAMPLE_OUTSIDE;
    bool is_in_prolog = stack_reader_leaf(&waiting->reader, replay->frames[0]) == LEAF_IN_PROLOG;
    return is_in_prolog ? SAMPLE_IN_PROLOG : SAMPLE_USED;
}

static struct error *write_path(struct new_samples *waiting, struct replay *replay)
{
    replay->path.fate =
        stack_is(replay, STACK_IS_JUDGED) ? (uint8_t)judge_stack(waiting, replay) : SAMPLE_USED;
    if (replay->path.fate != SAMPLE_USED) {
        replay->path.dropped_entries = replay->sample->placed.edge_count;
        return NULL;
    }
    if (stack_is(replay, STACK_IS_READ) && replay->sample->placed.frame_count)
        TRY(start_stack(waiting, replay));
    else if (stack_is(replay, STACK_IS_READ) && !is_hit(replay))
        replay->path.doubts = 1 << DOUBT_NO_CALLERS;
    return replay_edges(waiting, replay);
}

struct error *new_samples_replay(struct new_samples *waiting)
{
    struct journal *journal = waiting->journal;
    const place *frames = waiting->frames.items;
    const struct edge *edges = waiting->edges.items;
    for (size_t i = 0; i < waiting->samples.count; i++) {
        const struct new_sample *sample = &waiting->samples.items[i];
        if (i + SAMPLES_AHEAD < waiting->samples.count && waiting->stacks)
            __builtin_prefetch(stack_reader_slot(&waiting->reader, sample[SAMPLES_AHEAD].callers));
        struct replay replay = {sample, frames, edges,
                                .visit = {EMPTY_STACK, (uint32_t)journal->paths.count,
                                          (uint32_t)journal->steps.count * HALVES}};
        TRY(write_path(waiting, &replay));
        replay.path.end_step = (uint32_t)journal->steps.count;
        TRY_ALLOC(VEC_PUSH(&journal->paths, replay.path));
        frames += sample->placed.frame_count;
        edges += sample->kept_edges;
    }
    waiting->samples.count = waiting->frames.count = waiting->edges.count = 0;
    return NULL;
}
