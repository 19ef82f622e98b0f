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
// Read unwinder_take() and count_queued(), and then new_samples.c from its end.
#include "unwind/unwinder.h"

#include "unwind/false_entries.h"
#include "unwind/new_samples.h"

enum {
    QUEUE_LENGTH = 32,
    // These bound a thread's memory, whatever the length of the recording. The counts would take
    // more than that allowance for each context, so tallying sooner would save nothing.
    JOURNAL_SIZE = 32 << 20,
    SIZE_FOR_CONTEXT = 256,
    LARGEST_JOURNAL = 1 << 30, // It numbers its halves in 32 bits.
};

// A sample, with all else that decides its path.
struct queued {
    const struct sample *sample;
    struct loaded_code loaded;
    struct digest digest;
    struct new_sample known;
    place hit; // NOWHERE if it has branches.
};

struct unwinder {
    struct tally_job job;
    struct code code;
    struct digest_keys keys;
    size_t queued_count;
    struct queued queue[QUEUE_LENGTH];
    struct true_sample true_samples[QUEUE_LENGTH];
    struct journal journal;
    struct new_samples new_samples;
};

struct unwinder *unwinder_create(struct tally_job job)
{
    struct unwinder *unwinder = calloc(1, sizeof *unwinder);
    if (!unwinder)
        return NULL;
    unwinder->job = job;
    unwinder->code = (struct code){job.sum->binary, binary_info(job.sum->binary)->code_start};
    digest_keys_init(&unwinder->keys);
    if (new_samples_init(&unwinder->new_samples, unwinder->code, &unwinder->journal,
                         job.shape.has_contexts))
        return unwinder;
    unwinder_destroy(unwinder);
    return NULL;
}

struct error *unwinder_finish(struct unwinder *unwinder)
{
    struct error *error = new_samples_replay(&unwinder->new_samples);
    new_samples_deinit(&unwinder->new_samples);
    return error;
}

struct journal *unwinder_journal(struct unwinder *unwinder)
{
    return &unwinder->journal;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    for (size_t i = 0; i < QUEUE_LENGTH; i++)
        VEC_FREE(&unwinder->true_samples[i].branches);
    new_samples_deinit(&unwinder->new_samples);
    journal_deinit(&unwinder->journal);
    free(unwinder);
}

static void count(uint64_t *number, uint64_t amount)
{
    *number = saturating_add(*number, amount);
}

// The look-ups miss the cache twice each. Done in stages, their misses overlap, which takes a third
// off the time to read a recording.
static struct error *count_queued(struct unwinder *unwinder)
{
    struct journal *journal = &unwinder->journal;
    const struct queued *first = unwinder->queue, *end = first + unwinder->queued_count;
    unwinder->queued_count = 0;
    for (const struct queued *queued = first; queued < end; queued++)
        sample_map_prefetch_entry(&journal->samples, queued->digest);
    for (const struct queued *queued = first; queued < end; queued++) {
        size_t known = journal->samples.count;
        struct sample_map_entry *entry = sample_map_put(&journal->samples, queued->digest);
        TRY_ALLOC(entry);
        count(&entry->value, queued->sample->repeat);
        if (journal->samples.count > known)
            TRY(new_samples_add(&unwinder->new_samples, queued->sample, queued->loaded,
                                queued->known, queued->hit));
    }
    return NULL;
}

static void digest_sample(const struct digest_keys *keys, struct queued *queued)
{
    const struct sample *sample = queued->sample;
    struct loaded_code loaded = queued->loaded;
    struct stack_use use = queued->known.stack;
    struct digest digest = {loaded.start, loaded.size << 32 | loaded.first};
    if (use.is_read)
        queued->known.callers = digest =
            digest_addresses(keys, digest, sample->frames + 1, sample->frame_count - 1);
    bool has_leaf = sample->frame_count && (use.is_read || use.is_judged);
    uint64_t kind = (uint64_t)sample->branch_count << 5 | has_leaf << 4 | use.is_judged << 3 |
                    use.is_missed << 2 | use.is_exact << 1 | use.is_from_dump;
    digest = digest_pair(keys, digest, kind, has_leaf ? sample->frames[0] : 0);
    queued->digest = queued->hit == NOWHERE
                         ? digest_branches(keys, digest, sample->branches, sample->branch_count)
                         : digest_pair(keys, digest, queued->hit, 0);
}

static struct stack_use stack_use_of(const struct tally_job *job, const struct sample *sample,
                                     const struct trace_shape *recording)
{
    bool mends = job->rules->repair_stacks, has_hits = job->shape.has_hits;
    return (struct stack_use){
        .is_judged = recording->has_stacks && !job->rules->keep_all_samples && !mends && !has_hits,
        .is_read = job->shape.has_contexts && sample->frame_count,
        .is_exact = recording->exact_stacks,
        .is_from_dump = recording->has_stack_dumps,
        .is_mended = mends || has_hits,
        .is_missed = job->shape.has_contexts && !sample->frame_count && mends && !has_hits,
    };
}

// EXTERNAL if it is at no instruction.
static place find_hit(struct unwinder *unwinder, const struct sample *sample,
                      struct loaded_code loaded)
{
    place at = loaded_place(loaded, sample_address(sample));
    enum doubt doubt;
    if (code_doubts_place(unwinder->code, at, &doubt))
        count(&unwinder->journal.account.doubts[doubt], sample->repeat);
    return code_instruction(unwinder->code, at);
}

struct error *unwinder_take(struct unwinder *unwinder, const struct sample *sample,
                            struct loaded_code loaded, const struct trace_shape *recording)
{
    struct account *account = &unwinder->journal.account;
    if (unwinder->job.rules->repair_stacks && sample->branch_count && !recording->exact_stacks) {
        TRY(leave_out_false_entries(&sample, unwinder->code, loaded,
                                    &unwinder->true_samples[unwinder->queued_count], account));
        if (!sample->branch_count) {
            count(&account->samples[SAMPLE_NO_BRANCHES], sample->repeat);
            return NULL;
        }
    }
    struct queued *queued = &unwinder->queue[unwinder->queued_count];
    queued->hit = unwinder->job.shape.has_hits ? find_hit(unwinder, sample, loaded) : NOWHERE;
    if (queued->hit == EXTERNAL)
        return NULL;
    queued->sample = sample;
    queued->loaded = loaded;
    queued->known.stack = stack_use_of(&unwinder->job, sample, recording);
    digest_sample(&unwinder->keys, queued);
    sample_map_prefetch_slot(&unwinder->journal.samples, queued->digest);
    return ++unwinder->queued_count == QUEUE_LENGTH ? count_queued(unwinder) : NULL;
}

struct error *unwinder_drain(struct unwinder *unwinder)
{
    TRY(count_queued(unwinder));
    struct journal *journal = &unwinder->journal;
    size_t size = journal_size(journal);
    if (size < JOURNAL_SIZE)
        return NULL;
    if (!tally_is_by_source(&unwinder->job) && size < LARGEST_JOURNAL) {
        TRY(tally_update_contexts(&unwinder->job, journal));
        if (size < JOURNAL_SIZE + stacks_count(&journal->contexts.table) * SIZE_FOR_CONTEXT)
            return NULL;
    }
    TRY(new_samples_replay(&unwinder->new_samples));
    stack_reader_forget(&unwinder->new_samples.reader);
    return tally_journals(&unwinder->job, &journal, 1, 1);
}
