#include "unwind/new_samples.h"

// About half of a core's L2 cache.
enum { MOST_WAITING_BYTES = 384 << 10 };

// A path being written.
struct replay {
    const struct new_sample *sample;
    const place *frames;
    const struct edge *edges;
    struct path path;
    struct visit visit; // The one that has not ended yet.
};

bool new_samples_init(struct new_samples *waiting, struct code code, struct journal *journal,
                      bool has_contexts)
{
    struct stacks *stacks = has_contexts ? &journal->stacks : NULL;
    *waiting = (struct new_samples){code, journal, stacks, .repair = {code, .stacks = stacks}};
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

struct error *new_samples_add(struct new_samples *waiting, const struct sample *sample,
                              struct loaded_code loaded, struct new_sample known, place hit)
{
    known.frame_count = known.stack.is_read     ? sample->frame_count
                        : known.stack.is_judged ? MIN(sample->frame_count, 1)
                                                : 0;
    known.edge_count = hit == NOWHERE ? sample->branch_count : 1;
    TRY_ALLOC(VEC_PUSH(&waiting->samples, known) &&
              VEC_RESERVE(&waiting->frames, waiting->frames.count + known.frame_count + 1) &&
              VEC_RESERVE(&waiting->edges, waiting->edges.count + known.edge_count));
    place *frames = waiting->frames.items + waiting->frames.count;
    bool is_signed = binary_info(waiting->code.binary)->architecture == ARCHITECTURE_AARCH64;
    for (uint32_t i = 0; i < known.frame_count; i++)
        frames[i] = loaded_return_place(loaded, sample->frames[i], i && is_signed);
    struct edge *edges = waiting->edges.items + waiting->edges.count;
    if (hit == NOWHERE)
        edges_of(loaded, sample->branches, known.edge_count, edges);
    else
        *edges = (struct edge){hit, NOWHERE};
    waiting->frames.count += known.frame_count;
    waiting->edges.count += known.edge_count;
    size_t bytes = waiting->samples.count * sizeof known + waiting->frames.count * sizeof *frames +
                   waiting->edges.count * sizeof *edges;
    return bytes < MOST_WAITING_BYTES ? NULL : new_samples_replay(waiting);
}

// For the step that was written last.
static struct error *change_stack(struct journal *journal, struct replay *replay,
                                  const struct move *move)
{
    stack_id stack = replay->visit.stack;
    TRY(replay_on_stack(move, &journal->stacks, &stack));
    if (stack == replay->visit.stack) {
        replay->path.unmatched_calls += stack >= FIRST_STACK && move->branch.from != EXTERNAL;
        return NULL;
    }
    replay->path.unmatched_returns += move->change == STACK_PUSHED && move->pushed == NOWHERE;
    TRY_ALLOC(VEC_PUSH(&journal->visits, replay->visit));
    replay->visit.stack = stack;
    replay->visit.first_half = (uint32_t)(journal->steps.count - 1) * HALVES + BRANCH_HALF;
    return NULL;
}

static struct error *replay_edges(struct new_samples *waiting, struct replay *replay)
{
    struct journal *journal = waiting->journal;
    TRY_ALLOC(VEC_RESERVE(&journal->steps, journal->steps.count + replay->sample->edge_count));
    place resumed = NOWHERE;
    const struct edge *edge = replay->edges;
    for (const struct edge *end = edge + replay->sample->edge_count; edge < end; edge++) {
        if (edge->from == EXTERNAL && edge->to == EXTERNAL)
            continue;
        const struct move_cache_entry *entry =
            replay_move(&journal->moves, waiting->code, (struct move_key){*edge, resumed});
        TRY_ALLOC(entry);
        journal->steps.items[journal->steps.count++] = (uint32_t)(entry - journal->moves.items);
        // As a branch, this lets the next look-up start before this one has ended.
        resumed = edge->from;
        if (__builtin_expect_with_probability(!entry->value.resumes_at_from, false, 0.999))
            resumed = entry->value.resumed;
        if (waiting->stacks && entry->value.change != STACK_KEPT)
            TRY(change_stack(journal, replay, &entry->value));
    }
    replay->path.fate = resumed == NOWHERE ? SAMPLE_OUTSIDE : SAMPLE_USED;
    TRY_ALLOC(!waiting->stacks || VEC_PUSH(&journal->visits, replay->visit));
    return NULL;
}

static bool is_hit(const struct replay *replay)
{
    return replay->edges->to == NOWHERE;
}

static struct error *mend_stack(struct new_samples *waiting, struct replay *replay)
{
    static const uint16_t doubts[] = {[REPAIR_MISSING_CALLER] = 1 << DOUBT_MISSING_CALLER,
                                      [REPAIR_SKID] = 1 << DOUBT_SKID,
                                      [REPAIR_CALLERS_LOST] = 1 << DOUBT_CALLERS_LOST};
    struct repair *repair = &waiting->repair;
    stack_id *stack = &replay->visit.stack;
    enum repair_outcome outcome;
    repair->misses_no_caller = replay->sample->stack.is_from_dump;
    if (is_hit(replay))
        TRY(repair_plain_stack(repair, replay->frames[0], stack, &outcome));
    else
        TRY(repair_stack(repair, replay->frames[0],
                         (struct edge_list){replay->edges, replay->sample->edge_count}, stack,
                         &outcome));
    replay->path.doubts |= doubts[outcome];
    return NULL;
}

static struct error *start_stack(struct new_samples *waiting, struct replay *replay)
{
    const struct new_sample *sample = replay->sample;
    struct sampled_stack stack;
    TRY(stack_reader_callers(&waiting->reader, replay->frames + 1, sample->frame_count - 1,
                             sample->callers, &stack));
    // An external leaf is part of the run of external frames under it.
    if (!is_hit(replay) && stacks_top_is(waiting->stacks, stack.calls, EXTERNAL) &&
        stack_reader_leaf(&waiting->reader, replay->frames[0]) == LEAF_EXTERNAL)
        stack.calls = stacks_link(waiting->stacks, stack.calls).rest;
    replay->visit.stack = stack.calls;
    if (sample->stack.is_exact)
        return NULL;
    bool is_empty = stack.calls == EMPTY_STACK;
    if (!sample->stack.is_from_dump) // Both doubts are about frame pointers.
        replay->path.doubts =
            (uint16_t)(stack.cut << DOUBT_CUT_STACK | is_empty << DOUBT_NO_CALLERS);
    return sample->stack.is_mended ? mend_stack(waiting, replay) : NULL;
}

static bool touches_code(struct code code, const struct replay *replay)
{
    for (uint32_t i = 0; i < replay->sample->edge_count; i++)
        if (code_kind(code, replay->edges[i].from) || code_kind(code, replay->edges[i].to))
            return true;
    return false;
}

static enum sample_fate judge_stack(struct new_samples *waiting, const struct replay *replay)
{
    if (!replay->sample->frame_count)
        return touches_code(waiting->code, replay) ? SAMPLE_NO_STACK : SAMPLE_OUTSIDE;
    bool is_in_prolog = stack_reader_leaf(&waiting->reader, replay->frames[0]) == LEAF_IN_PROLOG;
    return is_in_prolog ? SAMPLE_IN_PROLOG : SAMPLE_USED;
}

static struct error *write_path(struct new_samples *waiting, struct replay *replay)
{
    struct stack_use use = replay->sample->stack;
    replay->path.fate = use.is_judged ? (uint8_t)judge_stack(waiting, replay) : SAMPLE_USED;
    if (replay->path.fate != SAMPLE_USED) {
        replay->path.dropped_entries = replay->sample->edge_count;
        return NULL;
    }
    replay->path.doubts = (uint16_t)(use.is_missed << DOUBT_NO_CALLERS);
    if (use.is_read)
        TRY(start_stack(waiting, replay));
    return replay_edges(waiting, replay);
}

struct error *new_samples_replay(struct new_samples *waiting)
{
    struct journal *journal = waiting->journal;
    const place *frames = waiting->frames.items;
    const struct edge *edges = waiting->edges.items;
    for (size_t i = 0; i < waiting->samples.count; i++) {
        const struct new_sample *sample = &waiting->samples.items[i];
        struct replay replay = {sample, frames, edges,
                                .visit = {EMPTY_STACK, (uint32_t)journal->paths.count,
                                          (uint32_t)journal->steps.count * HALVES}};
        TRY(write_path(waiting, &replay));
        replay.path.end_step = (uint32_t)journal->steps.count;
        TRY_ALLOC(VEC_PUSH(&journal->paths, replay.path));
        frames += sample->frame_count;
        edges += sample->edge_count;
    }
    waiting->samples.count = waiting->frames.count = waiting->edges.count = 0;
    return NULL;
}
