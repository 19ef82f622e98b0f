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
// Read unwinder_take(), enqueue() and count_queued(), and then path_writer.c from its end.
#include "unwind/unwinder.h"

#include "unwind/false_entries.h"
#include "unwind/path_writer.h"

enum {
    QUEUE_LENGTH = 32,
    // These bound a thread's memory, whatever the length of the recording. The counts would take
    // more than that allowance for each context, so tallying sooner would save nothing.
    JOURNAL_SIZE = 32 << 20,
    SIZE_FOR_CONTEXT = 256,
    LARGEST_JOURNAL = 1 << 30, // It numbers its halves in 32 bits.
    MOST_MOVES = 1 << 19,      // Forty times what GDB makes, but damaged samples make any number.
};

struct queued_sample {
    struct digest digest;
    uint64_t repeat;
    struct placed_sample sample;
    uint32_t first_place;
};

struct unwinder {
    struct tally_job job;
    struct code code;
    bool signs_returns;
    size_t queued_count;
    struct queued_sample queue[QUEUE_LENGTH];
    place_list places; // Of the queue.
    struct true_sample true_sample;
    struct journal journal;
    struct path_writer writer;
};

struct unwinder *unwinder_create(struct tally_job job)
{
    struct unwinder *unwinder = calloc(1, sizeof *unwinder);
    if (!unwinder)
        return NULL;
    unwinder->job = job;
    unwinder->code = (struct code){job.sum->binary, binary_info(job.sum->binary)->code_start};
    unwinder->signs_returns = binary_info(job.sum->binary)->architecture == ARCHITECTURE_AARCH64;
    if (path_writer_init(&unwinder->writer, unwinder->code, &unwinder->journal,
                         job.shape.has_contexts))
        return unwinder;
    unwinder_destroy(unwinder);
    return NULL;
}

struct journal *unwinder_journal(struct unwinder *unwinder)
{
    return &unwinder->journal;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    VEC_FREE(&unwinder->places);
    VEC_FREE(&unwinder->true_sample.branches);
    path_writer_deinit(&unwinder->writer);
    journal_deinit(&unwinder->journal);
    free(unwinder);
}

// The look-ups miss the cache twice each. Done in stages, their misses overlap, which takes an
// eighth off the time to read a recording, or more.
static struct error *count_queued(struct unwinder *unwinder)
{
    struct journal *journal = &unwinder->journal;
    const struct queued_sample *first = unwinder->queue, *end = first + unwinder->queued_count;
    unwinder->queued_count = unwinder->places.count = 0;
    for (const struct queued_sample *queued = first; queued < end; queued++)
        sample_map_prefetch_entry(&journal->samples, queued->digest);
    for (const struct queued_sample *queued = first; queued < end; queued++) {
        size_t known = journal->samples.count;
        struct sample_map_entry *entry = sample_map_put(&journal->samples, queued->digest);
        TRY_ALLOC(entry);
        accumulate(&entry->value, queued->repeat);
        if (journal->samples.count > known)
            TRY(path_writer_add(&unwinder->writer, queued->sample,
                                unwinder->places.items + queued->first_place));
    }
    return NULL;
}

static uint32_t stack_use_of(const struct tally_job *job, const struct trace_shape *recording)
{
    bool is_mended = job->rules->repair_stacks || job->shape.has_hits;
    bool is_judged = recording->has_stacks && !job->rules->keep_all_samples && !is_mended;
    return is_judged * STACK_IS_JUDGED | job->shape.has_contexts * STACK_IS_READ |
           recording->exact_stacks * STACK_IS_EXACT |
           recording->has_stack_dumps * STACK_IS_FROM_DUMP | is_mended * STACK_IS_MENDED;
}

// EXTERNAL if it is at no instruction.
static place find_hit(struct unwinder *unwinder, const struct sample *sample,
                      struct loaded_code loaded)
{
    place at = loaded_place(loaded, sample_address(sample));
    enum doubt doubt;
    if (code_doubts_place(unwinder->code, at, &doubt))
        accumulate(&unwinder->journal.account.doubts[doubt], sample->repeat);
    return code_instruction(unwinder->code, at);
}

// `hit` is NOWHERE if the sample has branches.
static struct error *enqueue(struct unwinder *unwinder, const struct sample *sample,
                             struct loaded_code loaded, uint32_t stack_use, place hit)
{
    uint32_t frames = stack_use & STACK_IS_READ     ? sample->frame_count
                      : stack_use & STACK_IS_JUDGED ? MIN(sample->frame_count, 1)
                                                    : 0;
    uint32_t edges = hit == NOWHERE ? sample->branch_count : 1;
    size_t first = unwinder->places.count;
    size_t length = padded_places(frames) + padded_places((size_t)edges * 2);
    TRY_ALLOC(VEC_RESERVE(&unwinder->places, first + length));
    unwinder->places.count += length;
    place *places = unwinder->places.items + first;
    struct edge *first_edge = (struct edge *)(places + padded_places(frames));
    first_edge[edges - 1 + edges % 2] = (struct edge){0};
    if (frames)
        places_of_frames(loaded, sample->frames, frames, unwinder->signs_returns, places);
    if (hit == NOWHERE)
        edges_of(loaded, sample->branches, edges, first_edge);
    else
        *first_edge = (struct edge){hit, NOWHERE};

    struct queued_sample *queued = &unwinder->queue[unwinder->queued_count];
    queued->sample.frame_count = frames;
    queued->sample.edge_count = edges;
    queued->sample.stack_use = stack_use;
    queued->first_place = (uint32_t)first;
    queued->repeat = sample->repeat;
    struct digest start = {(uint64_t)frames << 32 | edges, stack_use};
    queued->digest = digest_places(&unwinder->writer.keys, start, places, length);
    sample_map_prefetch_slot(&unwinder->journal.samples, queued->digest);
    return ++unwinder->queued_count == QUEUE_LENGTH ? count_queued(unwinder) : NULL;
}

struct error *unwinder_take(struct unwinder *unwinder, const struct sample *sample,
                            struct loaded_code loaded, const struct trace_shape *recording)
{
    struct account *account = &unwinder->journal.account;
    if (unwinder->job.rules->repair_stacks && sample->branch_count && !recording->exact_stacks) {
        TRY(leave_out_false_entries(&sample, unwinder->code, loaded, &unwinder->true_sample,
                                    account));
        if (!sample->branch_count) {
            accumulate(&account->samples[SAMPLE_NO_BRANCHES], sample->repeat);
            return NULL;
        }
    }
    place hit = unwinder->job.shape.has_hits ? find_hit(unwinder, sample, loaded) : NOWHERE;
    if (hit == EXTERNAL)
        return NULL;
    return enqueue(unwinder, sample, loaded, stack_use_of(&unwinder->job, recording), hit);
}

static struct error *is_full(struct unwinder *unwinder, bool *out)
{
    struct journal *journal = &unwinder->journal;
    size_t size = journal_size(journal), room = JOURNAL_SIZE;
    if (size > room && !tally_is_by_source(&unwinder->job)) {
        TRY(tally_update_contexts(&unwinder->job, journal));
        room += stacks_count(&journal->contexts.table) * SIZE_FOR_CONTEXT;
    }
    *out = size > MIN(room, LARGEST_JOURNAL) || journal->moves.all.count > MOST_MOVES;
    return NULL;
}

struct error *unwinder_drain(struct unwinder *unwinder)
{
    TRY(count_queued(unwinder));
    bool full;
    TRY(is_full(unwinder, &full));
    if (!full)
        return NULL;
    struct journal *journal = &unwinder->journal;
    stack_reader_forget(&unwinder->writer.reader);
    return tally_journals(&unwinder->job, &journal, 1, 1);
}
