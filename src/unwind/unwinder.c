// The virtual unwinder. A sample holds the call stack of one moment, and the last 16 or 32 branches
// before it. The compiler wants to know under which callers each piece of code ran, but the stack
// is right only for the newest branch. So we walk back through the branches and undo each one: a
// call pops the stack, a return pushes the call that it returned to, and a jump leaves it alone.
// The code between one branch's target and the next one's source ran straight through, once.
//
// Say main calls foo at main:3, and foo calls bar in a loop. A sample taken in foo has the callers
// [main:3], and these entries, newest first:
//
//     entry                      the code after it   ran under        undoing it leaves
//     foo:5 -> foo:1, a jump     is not known                         [main:3]
//     bar:9 -> foo:3, a return   foo:3 to foo:5      [main:3]         [main:3, foo:2]
//     foo:2 -> bar:0, a call     bar:0 to bar:9      [main:3, foo:2]  [main:3]
//     foo:5 -> foo:1, a jump     foo:1 to foo:2      [main:3]         [main:3]
//
// bar is on no sampled stack, and yet it gets its count in the right context.
//
// Done plainly, each entry would cost an instruction to classify, a stack to edit and two counters
// to find by their context. But programs loop: a fifth entry above would be the second again, with
// the same stack. So a stack is a small number (stacks.h), and a row above is a *step* (steps.h):
// from a state and an entry to the next state, with a count. Only the first time is a step worked
// out (replay.h); from then on it is one look-up and one addition. What the steps mean as ranges,
// branches and contexts is settled once for each, when the table is emptied (tally.h).
//
// That leaves the look-ups' cache misses. Each needs the result of the one before it in the same
// sample, so samples wait in *lanes* until there are sixteen, and then advance in lock step, which
// lets the processor overlap their misses. Read unwinder_take(), run_lanes(), advance_block() and
// unwinder_flush(), in that order.
#include "unwind/unwinder.h"

#include "unwind/false_entries.h"
#include "unwind/repair.h"
#include "unwind/sampled_stack.h"
#include "unwind/tally.h"

enum {
    LANE_COUNT = 16,
    BLOCK_LENGTH = 32,
    // These bound a thread's memory, whatever the recording.
    MAX_STEPS = 180000,
    MAX_STACKS = 250000,
};

// A sample being unwound.
struct replay_lane {
    struct replay_state state;
    const struct sample *sample;
    struct stack_digest digest;
    enum leaf leaf; // LEAF_UNKNOWN if it has no stack.
    struct loaded_code loaded;
    uint64_t repeat;
    uint32_t branch_count;
    uint32_t doubts; // A bit for each that holds, should the sample be used.
};

struct unwinder {
    struct replay_lane lanes[LANE_COUNT];
    struct edge edges[LANE_COUNT][BLOCK_LENGTH];
    struct true_sample true_samples[LANE_COUNT];
    unsigned lane_count;
    struct move_cache moves;
    struct steps steps;
    struct code code;
    bool counts_hits;
    struct stacks *stacks; // `own_stacks`, or NULL without contexts.
    struct stacks own_stacks;
    struct stack_reader reader;
    struct repair repair;
    struct pieces pieces;
    struct account account;
    const struct trace_shape *recording; // Of the samples in the lanes.
    const struct counting_rules *rules;
    struct binary_counts *sum;
};

struct unwinder *unwinder_create(struct binary_counts *sum, const struct counting_rules *rules,
                                 struct counts_shape shape)
{
    struct unwinder *unwinder = malloc(sizeof *unwinder);
    if (!unwinder)
        return NULL;
    *unwinder = (struct unwinder){
        .code = {sum->binary, binary_info(sum->binary)->code_start},
        .counts_hits = shape.has_hits,
        .stacks = shape.has_contexts ? &unwinder->own_stacks : NULL,
        .rules = rules,
        .sum = sum,
    };
    unwinder->repair = (struct repair){.code = unwinder->code, .stacks = unwinder->stacks};
    if (steps_init(&unwinder->steps) &&
        stack_reader_init(&unwinder->reader, unwinder->code, unwinder->stacks))
        return unwinder;
    unwinder_destroy(unwinder);
    return NULL;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    for (unsigned i = 0; i < LANE_COUNT; i++)
        VEC_FREE(&unwinder->true_samples[i].branches);
    steps_deinit(&unwinder->steps);
    move_cache_deinit(&unwinder->moves);
    stack_map_deinit(&unwinder->own_stacks.links);
    stack_reader_deinit(&unwinder->reader);
    repair_deinit(&unwinder->repair);
    pieces_deinit(&unwinder->pieces);
    free(unwinder);
}

static void count(uint64_t *number, uint64_t amount)
{
    *number = saturating_add(*number, amount);
}

// NULL if memory ran out, which is the only way that replaying fails.
__attribute__((noinline)) static struct step *
find_or_add_step(struct unwinder *unwinder, struct replay_state state, struct edge edge)
{
    struct step *step = steps_find(&unwinder->steps, state, edge);
    if (step)
        return step;
    const struct move *move = replay_move(&unwinder->moves, unwinder->code, state.resumed, edge);
    if (!move)
        return NULL;
    struct replay_state next = {state.stack, move->resumed};
    struct error *error =
        unwinder->stacks ? replay_on_stack(move, unwinder->stacks, &next.stack) : NULL;
    if (!error)
        return steps_add(&unwinder->steps, (struct step){state, edge, next, 0});
    error_free(error);
    return NULL;
}

// Fills the lanes' edges with up to BLOCK_LENGTH entries from the `first` on. A lane that has fewer
// gets external ones, which change nothing and count for nothing.
static void load_block(struct unwinder *unwinder, uint32_t first, uint32_t length)
{
    for (unsigned i = 0; i < LANE_COUNT; i++) {
        const struct replay_lane *lane = &unwinder->lanes[i];
        uint32_t own = MIN(lane->branch_count - MIN(first, lane->branch_count), length);
        if (own)
            edges_of(lane->loaded, lane->sample->branches + first, own, unwinder->edges[i]);
        for (; own < length; own++)
            unwinder->edges[i][own] = (struct edge){EXTERNAL, EXTERNAL};
    }
}

static struct error *advance_block(struct unwinder *unwinder, uint32_t length)
{
    struct steps steps = unwinder->steps;
    for (uint32_t age = 0; age < length; age++) {
        // All slots first, so that a mispredicted branch below delays no other lane's load.
        size_t homes[LANE_COUNT];
#pragma GCC unroll 16
        for (unsigned i = 0; i < LANE_COUNT; i++) {
            homes[i] = steps_home(&steps, unwinder->lanes[i].state, unwinder->edges[i][age]);
            __builtin_prefetch(&steps.slots[homes[i]]);
        }
#pragma GCC unroll 16
        for (unsigned i = 0; i < LANE_COUNT; i++) {
            struct replay_lane *lane = &unwinder->lanes[i];
            struct edge edge = unwinder->edges[i][age];
            struct step *step = &steps.slots[homes[i]];
            if (__builtin_expect(!step_is(step, lane->state, edge), false)) {
                TRY_ALLOC(step = find_or_add_step(unwinder, lane->state, edge));
                steps = unwinder->steps;
            }
            lane->state = step->next;
            if (__builtin_expect(__builtin_add_overflow(step->count, lane->repeat, &step->count),
                                 false))
                step->count = UINT64_MAX;
        }
    }
    return NULL;
}

static struct error *advance_lanes(struct unwinder *unwinder)
{
    uint32_t longest = 0;
    for (unsigned i = 0; i < LANE_COUNT; i++) {
        if (i >= unwinder->lane_count)
            unwinder->lanes[i] = (struct replay_lane){.state = {EMPTY_STACK, NOWHERE}};
        longest = MAX(longest, unwinder->lanes[i].branch_count);
    }
    for (uint32_t first = 0; first < longest; first += BLOCK_LENGTH) {
        uint32_t length = MIN(longest - first, BLOCK_LENGTH);
        load_block(unwinder, first, length);
        TRY(advance_block(unwinder, length));
    }
    return NULL;
}

static void count_used(struct account *account, const struct replay_lane *lane)
{
    count(&account->samples[SAMPLE_USED], lane->repeat);
    for (uint32_t doubts = lane->doubts; doubts; doubts &= doubts - 1)
        count(&account->doubts[__builtin_ctz(doubts)], lane->repeat);
}

static struct error *start_stack(struct unwinder *unwinder, struct replay_lane *lane)
{
    const struct sample *sample = lane->sample;
    struct sampled_stack stack;
    TRY(stack_reader_callers(&unwinder->reader, sample, lane->loaded, lane->digest, &stack));
    // An external leaf is part of the run of external frames under it.
    if (lane->leaf == LEAF_EXTERNAL && stacks_top_is(unwinder->stacks, stack.calls, EXTERNAL))
        stack.calls = stacks_link(unwinder->stacks, stack.calls).rest;
    lane->state.stack = stack.calls;
    if (unwinder->recording->exact_stacks)
        return NULL;
    unwinder->repair.misses_no_caller = unwinder->recording->has_stack_dumps;
    bool is_empty = stack.calls == EMPTY_STACK;
    if (!unwinder->repair.misses_no_caller) // Both doubts are about frame pointers.
        lane->doubts = stack.cut << DOUBT_CUT_STACK | is_empty << DOUBT_NO_CALLERS;
    if (!unwinder->rules->repair_stacks && !unwinder->counts_hits)
        return NULL;
    static const uint32_t doubts[] = {[REPAIR_MISSING_CALLER] = 1 << DOUBT_MISSING_CALLER,
                                      [REPAIR_SKID] = 1 << DOUBT_SKID,
                                      [REPAIR_CALLERS_LOST] = 1 << DOUBT_CALLERS_LOST};
    enum repair_outcome outcome;
    if (unwinder->counts_hits)
        TRY(repair_plain_stack(&unwinder->repair, loaded_place(lane->loaded, sample->frames[0]),
                               &lane->state.stack, &outcome));
    else
        TRY(repair_stack(&unwinder->repair, sample, lane->loaded, &lane->state.stack, &outcome));
    lane->doubts |= doubts[outcome];
    return NULL;
}

static struct error *run_lanes(struct unwinder *unwinder)
{
    for (unsigned i = 0; unwinder->stacks && i < unwinder->lane_count; i++)
        if (unwinder->lanes[i].leaf != LEAF_UNKNOWN)
            TRY(start_stack(unwinder, &unwinder->lanes[i]));
    TRY(advance_lanes(unwinder));
    for (unsigned i = 0; i < unwinder->lane_count; i++)
        if (unwinder->lanes[i].state.resumed != NOWHERE) // Else no entry was in the binary.
            count_used(&unwinder->account, &unwinder->lanes[i]);
    unwinder->lane_count = 0;
    return NULL;
}

struct error *unwinder_flush(struct unwinder *unwinder)
{
    TRY(run_lanes(unwinder));
    struct counts counts = {0};
    bool by_source = unwinder->stacks && !unwinder->counts_hits &&
                     !binary_info(unwinder->code.binary)->has_probes;
    struct attribution attribution = {.code = unwinder->code,
                                      .rules = unwinder->rules,
                                      .stacks = unwinder->stacks,
                                      .pieces = by_source ? &unwinder->pieces : NULL,
                                      .counts = &counts};
    struct error *error =
        tally_steps(&unwinder->steps, &unwinder->moves, &attribution, &unwinder->account);
    attribution_deinit(&attribution);
    if (!error) {
        struct binary_counts *sum = unwinder->sum;
        pthread_mutex_lock(&sum->lock);
        error = counts_merge(&sum->counts, &counts);
        account_add(&sum->account, unwinder->account);
        pthread_mutex_unlock(&sum->lock);
    }
    counts_deinit(&counts);
    unwinder->account = (struct account){0};
    steps_clear(&unwinder->steps);
    if (unwinder->moves.count > MAX_STEPS)
        move_cache_clear(&unwinder->moves);
    stack_map_clear(&unwinder->own_stacks.links);
    stack_reader_forget(&unwinder->reader);
    return error;
}

struct error *unwinder_drain(struct unwinder *unwinder)
{
    TRY(run_lanes(unwinder));
    bool large = unwinder->steps.count > MAX_STEPS ||
                 stacks_count(&unwinder->own_stacks) > MAX_STACKS ||
                 unwinder->reader.returns.count > MAX_STACKS;
    return large ? unwinder_flush(unwinder) : NULL;
}

static bool touches_code(const struct unwinder *unwinder, const struct sample *sample,
                         struct loaded_code loaded)
{
    for (uint32_t i = 0; i < sample->branch_count; i++)
        if (code_kind(unwinder->code, loaded_place(loaded, sample->branches[i].from)) ||
            code_kind(unwinder->code, loaded_place(loaded, sample->branches[i].to)))
            return true;
    return false;
}

static struct error *drop_sample(struct unwinder *unwinder, const struct sample *sample,
                                 enum sample_fate fate)
{
    count(&unwinder->account.samples[fate], sample->repeat);
    count(&unwinder->account.entries[ENTRY_IN_DROPPED_SAMPLE],
          saturating_multiply(sample->repeat, sample->branch_count));
    return NULL;
}

static struct error *take_hit(struct unwinder *unwinder, const struct sample *sample,
                              struct replay_lane *lane)
{
    place at = loaded_place(lane->loaded, sample_address(sample));
    enum doubt doubt;
    if (code_doubts_place(unwinder->code, at, &doubt))
        count(&unwinder->account.doubts[doubt], sample->repeat);
    if (code_instruction(unwinder->code, at) == EXTERNAL)
        return NULL;
    if (unwinder->stacks && sample->frame_count) {
        lane->digest = stack_reader_digest(&unwinder->reader, sample, lane->loaded);
        TRY(start_stack(unwinder, lane));
    }
    struct edge hit = {at, NOWHERE};
    struct step *step = steps_find(&unwinder->steps, lane->state, hit);
    if (!step)
        TRY_ALLOC(step = steps_add(&unwinder->steps, (struct step){lane->state, .edge = hit}));
    count(&step->count, sample->repeat);
    count_used(&unwinder->account, lane);
    return NULL;
}

struct error *unwinder_take(struct unwinder *unwinder, const struct sample *sample,
                            struct loaded_code loaded, const struct trace_shape *recording)
{
    unwinder->recording = recording;
    if (unwinder->rules->repair_stacks && sample->branch_count && !recording->exact_stacks) {
        TRY(leave_out_false_entries(&sample, unwinder->code, loaded,
                                    &unwinder->true_samples[unwinder->lane_count],
                                    &unwinder->account));
        if (!sample->branch_count)
            return drop_sample(unwinder, sample, SAMPLE_NO_BRANCHES);
    }
    struct replay_lane *lane = &unwinder->lanes[unwinder->lane_count];
    *lane = (struct replay_lane){.state = {EMPTY_STACK, NOWHERE},
                                 .sample = sample,
                                 .loaded = loaded,
                                 .repeat = sample->repeat,
                                 .branch_count = sample->branch_count};
    if (unwinder->counts_hits)
        return take_hit(unwinder, sample, lane);
    bool repairs = unwinder->rules->repair_stacks;
    if (repairs && !sample->frame_count) {
        lane->doubts = unwinder->stacks ? 1 << DOUBT_NO_CALLERS : 0;
    } else if (recording->has_stacks && !unwinder->rules->keep_all_samples) {
        if (!sample->frame_count)
            return touches_code(unwinder, sample, loaded)
                       ? drop_sample(unwinder, sample, SAMPLE_NO_STACK)
                       : NULL;
        lane->leaf = stack_reader_leaf(&unwinder->reader, loaded_place(loaded, sample->frames[0]));
        if (lane->leaf == LEAF_IN_PROLOG && !repairs)
            return drop_sample(unwinder, sample, SAMPLE_IN_PROLOG);
        if (unwinder->stacks)
            lane->digest = stack_reader_digest(&unwinder->reader, sample, loaded);
    }
    return ++unwinder->lane_count == LANE_COUNT ? unwinder_drain(unwinder) : NULL;
}
