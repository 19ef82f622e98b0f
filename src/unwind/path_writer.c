#include "unwind/path_writer.h"

// A path being written.
struct replay {
    struct placed_sample sample;
    place *frames;
    struct edge_list edges; // Those that do not lie wholly outside.
    place newest;           // Where the newest entry went; NOWHERE for a hit.
    struct path path;
    struct stack_visit visit; // The one that has not ended yet.
};

bool path_writer_init(struct path_writer *writer, struct code code, struct journal *journal,
                      bool has_contexts)
{
    struct stacks *stacks = has_contexts ? &journal->stacks : NULL;
    *writer = (struct path_writer){code, journal, stacks, .repair = {code, .stacks = stacks}};
    digest_keys_init(&writer->keys);
    return stack_reader_init(&writer->reader, code, stacks);
}

void path_writer_deinit(struct path_writer *writer)
{
    stack_reader_deinit(&writer->reader);
    repair_deinit(&writer->repair);
    VEC_FREE(&writer->changes);
}

// Those from external code to external code change nothing and count for nothing. The PLT is such
// code too; left in, its entries would send a sixth of a C++ program's moves to the slow search.
static struct edge_list keep_internal_edges(struct code code, struct edge *edges, uint32_t count)
{
    const struct binary_info *info = binary_info(code.binary);
    place stubs = (place)(info->stubs_start - code.start), stubs_size = (place)info->stubs_size;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct edge edge = edges[kept] = edges[i];
        bool from_outside = (edge.from == EXTERNAL) | (edge.from - stubs < stubs_size);
        kept += !(from_outside & (edge.to == EXTERNAL));
    }
    return (struct edge_list){edges, kept};
}

static struct error *write_steps(struct path_writer *writer, struct replay *replay)
{
    struct journal *journal = writer->journal;
    size_t count = replay->edges.count;
    TRY_ALLOC(VEC_RESERVE(&journal->steps, journal->steps.count + count));
    place resumed = NOWHERE;
    for (size_t first = 0; first < count; first += MOVES_AT_ONCE) {
        struct edge_list edges = {replay->edges.items + first, MIN(count - first, MOVES_AT_ONCE)};
        TRY(moves_find(&journal->moves, writer->code, edges, &resumed,
                       journal->steps.items + journal->steps.count));
        journal->steps.count += edges.count;
    }
    replay->path.fate = resumed == NOWHERE ? SAMPLE_OUTSIDE : SAMPLE_USED;
    return NULL;
}

// Of the steps just written.
static struct error *list_stack_changes(struct path_writer *writer, size_t step_count)
{
    const struct journal *journal = writer->journal;
    TRY_ALLOC(VEC_RESERVE(&writer->changes, step_count));
    writer->changes.count = 0;
    for (size_t i = journal->steps.count - step_count; i < journal->steps.count; i++) {
        step taken = journal->steps.items[i];
        if (changes_stack(taken))
            writer->changes.items[writer->changes.count++] = (struct changing_step){
                &journal->moves.all.items[move_of(taken)].value, (uint32_t)i};
    }
    return NULL;
}

static struct error *change_stack(struct journal *journal, struct replay *replay,
                                  struct changing_step change)
{
    const struct move *move = change.move;
    stack_id stack = replay->visit.stack;
    TRY(replay_on_stack(move, &journal->stacks, &stack));
    if (stack == replay->visit.stack) {
        replay->path.unmatched_calls += stack >= FIRST_STACK && move->branch.from != EXTERNAL;
        return NULL;
    }
    replay->path.unmatched_returns += move->change == STACK_PUSHED && move->pushed == NOWHERE;
    TRY_ALLOC(VEC_PUSH(&journal->visits, replay->visit));
    replay->visit.stack = stack;
    replay->visit.first_half = change.index * HALVES + BRANCH_HALF;
    return NULL;
}

static bool stack_is(const struct replay *replay, enum stack_use use)
{
    return replay->sample.stack_use & use;
}

static bool is_hit(const struct replay *replay)
{
    return replay->newest == NOWHERE;
}

static struct error *mend_stack(struct path_writer *writer, struct replay *replay)
{
    static const uint16_t doubts[] = {[REPAIR_MISSING_CALLER] = 1 << DOUBT_MISSING_CALLER,
                                      [REPAIR_SKID] = 1 << DOUBT_SKID,
                                      [REPAIR_CALLERS_LOST] = 1 << DOUBT_CALLERS_LOST};
    struct repair *repair = &writer->repair;
    stack_id *stack = &replay->visit.stack;
    enum repair_outcome outcome;
    repair->misses_no_caller = stack_is(replay, STACK_IS_FROM_DUMP);
    if (is_hit(replay))
        TRY(repair_plain_stack(repair, replay->frames[0], stack, &outcome));
    else
        TRY(repair_stack(repair, replay->frames[0], replay->newest, &writer->changes, stack,
                         &outcome));
    replay->path.doubts |= doubts[outcome];
    return NULL;
}

static struct error *start_stack(struct path_writer *writer, struct replay *replay)
{
    uint32_t frame_count = replay->sample.frame_count;
    place leaf = replay->frames[0];
    replay->frames[0] = 0; // It is no caller.
    struct digest callers = digest_places(&writer->keys, (struct digest){frame_count, 1},
                                          replay->frames, padded_places(frame_count));
    replay->frames[0] = leaf;
    struct sampled_stack stack;
    TRY(stack_reader_callers(&writer->reader, replay->frames + 1, frame_count - 1, callers,
                             &stack));
    // An external leaf is part of the run of external frames under it.
    if (!is_hit(replay) && stacks_top_is(writer->stacks, stack.calls, EXTERNAL) &&
        stack_reader_leaf(&writer->reader, leaf) == LEAF_EXTERNAL)
        stack.calls = stacks_link(writer->stacks, stack.calls).rest;
    replay->visit.stack = stack.calls;
    if (stack_is(replay, STACK_IS_EXACT))
        return NULL;
    bool is_empty = stack.calls == EMPTY_STACK;
    if (!stack_is(replay, STACK_IS_FROM_DUMP)) // Both doubts are about frame pointers.
        replay->path.doubts =
            (uint16_t)(stack.cut << DOUBT_CUT_STACK | is_empty << DOUBT_NO_CALLERS);
    return stack_is(replay, STACK_IS_MENDED) ? mend_stack(writer, replay) : NULL;
}

static struct error *write_visits(struct path_writer *writer, struct replay *replay)
{
    TRY(list_stack_changes(writer, replay->edges.count));
    if (replay->sample.frame_count)
        TRY(start_stack(writer, replay));
    else if (!is_hit(replay))
        replay->path.doubts = 1 << DOUBT_NO_CALLERS;
    for (size_t i = 0; i < writer->changes.count; i++)
        TRY(change_stack(writer->journal, replay, writer->changes.items[i]));
    TRY_ALLOC(VEC_PUSH(&writer->journal->visits, replay->visit));
    return NULL;
}

static bool touches_code(struct code code, const struct replay *replay)
{
    for (uint32_t i = 0; i < replay->edges.count; i++)
        if (code_kind(code, replay->edges.items[i].from) ||
            code_kind(code, replay->edges.items[i].to))
            return true;
    return false;
}

static enum sample_fate judge_stack(struct path_writer *writer, const struct replay *replay)
{
    if (!replay->sample.frame_count)
        return touches_code(writer->code, replay) ? SAMPLE_NO_STACK : SAMPLE_OUTSIDE;
    bool is_in_prolog = stack_reader_leaf(&writer->reader, replay->frames[0]) == LEAF_IN_PROLOG;
    return is_in_prolog ? SAMPLE_IN_PROLOG : SAMPLE_USED;
}

static struct error *write_path(struct path_writer *writer, struct replay *replay)
{
    replay->path.fate =
        stack_is(replay, STACK_IS_JUDGED) ? (uint8_t)judge_stack(writer, replay) : SAMPLE_USED;
    if (replay->path.fate != SAMPLE_USED) {
        replay->path.dropped_entries = replay->sample.edge_count;
        return NULL;
    }
    TRY(write_steps(writer, replay));
    return writer->stacks ? write_visits(writer, replay) : NULL;
}

struct error *path_writer_add(struct path_writer *writer, struct placed_sample sample,
                              place *places)
{
    struct journal *journal = writer->journal;
    struct edge *edges = (struct edge *)(places + padded_places(sample.frame_count));
    struct replay replay = {sample, places, .newest = edges->to,
                            .visit = {EMPTY_STACK, (uint32_t)journal->paths.count,
                                      (uint32_t)journal->steps.count * HALVES}};
    replay.edges = keep_internal_edges(writer->code, edges, sample.edge_count);
    TRY(write_path(writer, &replay));
    replay.path.end_step = (uint32_t)journal->steps.count;
    TRY_ALLOC(VEC_PUSH(&journal->paths, replay.path));
    return NULL;
}
