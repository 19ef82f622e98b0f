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
// to find by their context. But programs loop, and three things follow from that:
//
//   - Most samples have been seen before, branches and stack alike. A digest (digest.h) finds the
//     earlier one, whose count goes up; nothing else is done.
//   - A new sample is made of known parts. A stack is a small number (stacks.h), and what an entry
//     does on any stack, its *move*, is worked out once (replay.h).
//   - Nothing is counted yet. The moves and stacks go into a journal (journal.h), and become counts
//     at the end, for all threads together and one context at a time (tally.h).
//
// Read unwinder_take(), add_path() and replay_edges(), in that order.
#include "unwind/unwinder.h"

#include "unwind/false_entries.h"
#include "unwind/repair.h"
#include "unwind/sampled_stack.h"

enum {
    EDGES_AT_ONCE = 32,
    // These bound a thread's memory, whatever the length of the recording. The counts would take
    // more than that allowance for each context, so tallying sooner would save nothing.
    JOURNAL_SIZE = 32 << 20,
    SIZE_FOR_CONTEXT = 256,
    LARGEST_JOURNAL = 1 << 30, // It numbers its halves in 32 bits.
};

struct unwinder {
    struct tally_job job;
    struct code code;
    struct digest_keys keys;
    struct journal journal;
    struct stacks *stacks; // The journal's, or NULL without contexts.
    struct stack_reader reader;
    struct repair repair;
    struct true_sample true_sample;
};

// A sample, with all else that decides its path.
struct taken {
    const struct sample *sample;
    struct loaded_code loaded;
    const struct trace_shape *recording;
    bool reads_stack;
    struct digest callers; // Of those and of `loaded`.
};

// A path being written.
struct replay {
    struct path path;
    struct visit visit; // The one that has not ended yet.
    place resumed;
};

struct unwinder *unwinder_create(struct tally_job job)
{
    struct unwinder *unwinder = malloc(sizeof *unwinder);
    if (!unwinder)
        return NULL;
    *unwinder = (struct unwinder){
        .job = job,
        .code = {job.sum->binary, binary_info(job.sum->binary)->code_start},
        .stacks = job.shape.has_contexts ? &unwinder->journal.stacks : NULL,
    };
    digest_keys_init(&unwinder->keys);
    unwinder->repair = (struct repair){.code = unwinder->code, .stacks = unwinder->stacks};
    if (stack_reader_init(&unwinder->reader, unwinder->code, unwinder->stacks))
        return unwinder;
    unwinder_destroy(unwinder);
    return NULL;
}

struct journal *unwinder_finish(struct unwinder *unwinder)
{
    VEC_FREE(&unwinder->true_sample.branches);
    stack_reader_deinit(&unwinder->reader);
    repair_deinit(&unwinder->repair);
    return &unwinder->journal;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (unwinder)
        journal_deinit(unwinder_finish(unwinder));
    free(unwinder);
}

static void count(uint64_t *number, uint64_t amount)
{
    *number = saturating_add(*number, amount);
}

static struct error *end_visit(struct journal *journal, struct visit *visit, size_t end_half)
{
    visit->end_half = (uint32_t)end_half;
    TRY_ALLOC(VEC_PUSH(&journal->visits, *visit));
    visit->first_half = visit->end_half;
    return NULL;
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
    TRY(end_visit(journal, &replay->visit, (journal->steps.count - 1) * HALVES + BRANCH_HALF));
    replay->visit.stack = stack;
    return NULL;
}

// The journal has room for the steps.
static struct error *replay_edges(struct unwinder *unwinder, struct replay *replay,
                                  const struct edge *edges, size_t count)
{
    struct journal *journal = &unwinder->journal;
    place resumed = replay->resumed;
    for (const struct edge *edge = edges; edge < edges + count; edge++) {
        if (edge->from == EXTERNAL && edge->to == EXTERNAL)
            continue;
        const struct move_cache_entry *entry =
            replay_move(&journal->moves, unwinder->code, (struct move_key){*edge, resumed});
        TRY_ALLOC(entry);
        journal->steps.items[journal->steps.count++] = (uint32_t)(entry - journal->moves.items);
        // As a branch, this lets the next look-up start before this one has ended.
        resumed = edge->from;
        if (__builtin_expect_with_probability(!entry->value.resumes_at_from, false, 0.999))
            resumed = entry->value.resumed;
        if (unwinder->stacks && entry->value.change != STACK_KEPT)
            TRY(change_stack(journal, replay, &entry->value));
    }
    replay->resumed = resumed;
    return NULL;
}

static struct error *replay_branches(struct unwinder *unwinder, const struct taken *taken,
                                     struct replay *replay)
{
    const struct sample *sample = taken->sample;
    for (size_t first = 0; first < sample->branch_count; first += EDGES_AT_ONCE) {
        struct edge edges[EDGES_AT_ONCE];
        size_t count = MIN(sample->branch_count - first, EDGES_AT_ONCE);
        edges_of(taken->loaded, sample->branches + first, count, edges);
        TRY(replay_edges(unwinder, replay, edges, count));
    }
    replay->path.is_used = replay->resumed != NOWHERE;
    return NULL;
}

static struct error *replay_hit(struct unwinder *unwinder, const struct taken *taken,
                                struct replay *replay)
{
    struct journal *journal = &unwinder->journal;
    struct edge hit = {loaded_place(taken->loaded, sample_address(taken->sample)), NOWHERE};
    const struct move_cache_entry *entry =
        replay_move(&journal->moves, unwinder->code, (struct move_key){hit, NOWHERE});
    TRY_ALLOC(entry);
    journal->steps.items[journal->steps.count++] = (uint32_t)(entry - journal->moves.items);
    replay->path.is_used = true;
    return NULL;
}

static struct error *mend_stack(struct unwinder *unwinder, const struct taken *taken,
                                struct replay *replay)
{
    static const uint16_t doubts[] = {[REPAIR_MISSING_CALLER] = 1 << DOUBT_MISSING_CALLER,
                                      [REPAIR_SKID] = 1 << DOUBT_SKID,
                                      [REPAIR_CALLERS_LOST] = 1 << DOUBT_CALLERS_LOST};
    const struct sample *sample = taken->sample;
    stack_id *stack = &replay->visit.stack;
    enum repair_outcome outcome;
    unwinder->repair.misses_no_caller = taken->recording->has_stack_dumps;
    if (unwinder->job.shape.has_hits)
        TRY(repair_plain_stack(&unwinder->repair, loaded_place(taken->loaded, sample->frames[0]),
                               stack, &outcome));
    else
        TRY(repair_stack(&unwinder->repair, sample, taken->loaded, stack, &outcome));
    replay->path.doubts |= doubts[outcome];
    return NULL;
}

static enum leaf leaf_of(struct unwinder *unwinder, const struct taken *taken)
{
    return stack_reader_leaf(&unwinder->reader,
                             loaded_place(taken->loaded, taken->sample->frames[0]));
}

static struct error *start_stack(struct unwinder *unwinder, const struct taken *taken,
                                 struct replay *replay)
{
    bool has_hits = unwinder->job.shape.has_hits;
    struct sampled_stack stack;
    TRY(stack_reader_callers(&unwinder->reader, taken->sample, taken->loaded, taken->callers,
                             &stack));
    // An external leaf is part of the run of external frames under it.
    if (!has_hits && stacks_top_is(unwinder->stacks, stack.calls, EXTERNAL) &&
        leaf_of(unwinder, taken) == LEAF_EXTERNAL)
        stack.calls = stacks_link(unwinder->stacks, stack.calls).rest;
    replay->visit.stack = stack.calls;
    if (taken->recording->exact_stacks)
        return NULL;
    bool is_empty = stack.calls == EMPTY_STACK;
    if (!taken->recording->has_stack_dumps) // Both doubts are about frame pointers.
        replay->path.doubts =
            (uint16_t)(stack.cut << DOUBT_CUT_STACK | is_empty << DOUBT_NO_CALLERS);
    return unwinder->job.rules->repair_stacks || has_hits ? mend_stack(unwinder, taken, replay)
                                                          : NULL;
}

// Unwinds a sample that is new, and is the journal's last path.
__attribute__((noinline)) static struct error *add_path(struct unwinder *unwinder,
                                                        const struct taken *taken)
{
    struct journal *journal = &unwinder->journal;
    bool has_hits = unwinder->job.shape.has_hits;
    struct replay replay = {
        .visit = {EMPTY_STACK, .path = (uint32_t)journal->samples.count,
                  .first_half = (uint32_t)journal->steps.count * HALVES},
        .resumed = NOWHERE,
    };
    TRY_ALLOC(VEC_PUSH(&journal->samples, 0) &&
              VEC_RESERVE(&journal->steps, journal->steps.count + taken->sample->branch_count + 1));
    if (taken->reads_stack)
        TRY(start_stack(unwinder, taken, &replay));
    else if (unwinder->stacks && unwinder->job.rules->repair_stacks && !has_hits &&
             !taken->sample->frame_count)
        replay.path.doubts = 1 << DOUBT_NO_CALLERS;
    TRY(has_hits ? replay_hit(unwinder, taken, &replay)
                 : replay_branches(unwinder, taken, &replay));
    if (unwinder->stacks)
        TRY(end_visit(journal, &replay.visit, journal->steps.count * HALVES));
    replay.path.end_step = (uint32_t)journal->steps.count;
    VEC_LAST(&journal->paths).value = replay.path;
    return NULL;
}

static struct digest digest_sample(const struct digest_keys *keys, struct taken *taken,
                                   bool has_hits)
{
    const struct sample *sample = taken->sample;
    struct loaded_code loaded = taken->loaded;
    struct digest digest = {loaded.start, loaded.size << 32 | loaded.first};
    if (taken->reads_stack)
        taken->callers = digest =
            digest_addresses(keys, digest, sample->frames + 1, sample->frame_count - 1);
    uint64_t kind = (uint64_t)sample->branch_count << 4 | taken->reads_stack << 3 |
                    !sample->frame_count << 2 | taken->recording->exact_stacks << 1 |
                    taken->recording->has_stack_dumps;
    digest = digest_pair(keys, digest, kind, taken->reads_stack ? sample->frames[0] : 0);
    return has_hits ? digest_pair(keys, digest, sample_address(sample), 0)
                    : digest_branches(keys, digest, sample->branches, sample->branch_count);
}

static struct error *count_path(struct unwinder *unwinder, struct taken *taken)
{
    struct journal *journal = &unwinder->journal;
    struct digest digest = digest_sample(&unwinder->keys, taken, unwinder->job.shape.has_hits);
    const struct path_map_entry *entry = path_map_put(&journal->paths, digest);
    TRY_ALLOC(entry);
    size_t path = (size_t)(entry - journal->paths.items);
    if (path == journal->samples.count)
        TRY(add_path(unwinder, taken));
    count(&journal->samples.items[path], taken->sample->repeat);
    return NULL;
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
    struct account *account = &unwinder->journal.account;
    count(&account->samples[fate], sample->repeat);
    count(&account->entries[ENTRY_IN_DROPPED_SAMPLE],
          saturating_multiply(sample->repeat, sample->branch_count));
    return NULL;
}

static bool is_hit_in_code(struct unwinder *unwinder, const struct sample *sample,
                           struct loaded_code loaded)
{
    place at = loaded_place(loaded, sample_address(sample));
    enum doubt doubt;
    if (code_doubts_place(unwinder->code, at, &doubt))
        count(&unwinder->journal.account.doubts[doubt], sample->repeat);
    return code_instruction(unwinder->code, at) != EXTERNAL;
}

struct error *unwinder_take(struct unwinder *unwinder, const struct sample *sample,
                            struct loaded_code loaded, const struct trace_shape *recording)
{
    const struct counting_rules *rules = unwinder->job.rules;
    if (rules->repair_stacks && sample->branch_count && !recording->exact_stacks) {
        TRY(leave_out_false_entries(&sample, unwinder->code, loaded, &unwinder->true_sample,
                                    &unwinder->journal.account));
        if (!sample->branch_count)
            return drop_sample(unwinder, sample, SAMPLE_NO_BRANCHES);
    }
    struct taken taken = {sample, loaded, recording,
                          .reads_stack = unwinder->stacks && sample->frame_count};
    if (unwinder->job.shape.has_hits) {
        if (!is_hit_in_code(unwinder, sample, loaded))
            return NULL;
    } else if (!recording->has_stacks || rules->keep_all_samples) {
        taken.reads_stack = false;
    } else if (!rules->repair_stacks) {
        if (!sample->frame_count)
            return touches_code(unwinder, sample, loaded)
                       ? drop_sample(unwinder, sample, SAMPLE_NO_STACK)
                       : NULL;
        if (leaf_of(unwinder, &taken) == LEAF_IN_PROLOG)
            return drop_sample(unwinder, sample, SAMPLE_IN_PROLOG);
    }
    return count_path(unwinder, &taken);
}

struct error *unwinder_bound_memory(struct unwinder *unwinder)
{
    struct journal *journal = &unwinder->journal;
    size_t size = journal_size(journal);
    if (size < JOURNAL_SIZE)
        return NULL;
    if (!tally_is_by_source(&unwinder->job) && size < LARGEST_JOURNAL) {
        TRY(tally_update_contexts(&unwinder->job, journal));
        if (size < JOURNAL_SIZE + stacks_count(&journal->contexts.table) * SIZE_FOR_CONTEXT)
            return NULL;
    }
    stack_reader_forget(&unwinder->reader);
    return tally_journals(&unwinder->job, &journal, 1, 1);
}
