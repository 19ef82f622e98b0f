#include "unwind/counter.h"

#include "base/pages.h"
#include "base/parallel.h"
#include "unwind/false_entries.h"

// The part of memory in which one sample met one binary.
struct contact {
    uint64_t start, end, bias;
    uint32_t target;
    bool is_presumed; // Other code may have taken its place.
};

// Who gets the samples of a contact.
struct recipient {
    struct unwinder *unwinder;
    struct code code;
    struct loaded_code loaded;
    bool is_presumed;
};

struct counter_worker {
    VEC(struct unwinder *) unwinders; // By target, and made when first needed.
    VEC(struct contact) contacts;
    const struct window *only_window; // Of the batch's last sample that had just one.
    struct recipient only_recipient;
    uint64_t samples, entries, samples_without_branches;
    THREADS_APART;
};

struct counter {
    struct counter_worker workers[MAX_THREADS];
    unsigned threads;
    struct counting_rules rules;
    struct trace_shape shape;
    struct counts_shape counted;
    bool begun;
    struct binary_counts *targets[MAX_BINARIES];
    uint32_t target_count;
    VEC(uint32_t) at_link_address;
};

struct counter *counter_create(const struct counting_rules *rules, unsigned threads)
{
    struct counter *counter = malloc(sizeof *counter);
    if (counter)
        *counter = (struct counter){.threads = threads, .rules = *rules};
    return counter;
}

static void release_unwinders(struct counter_worker *worker)
{
    for (size_t target = 0; target < worker->unwinders.count; target++)
        unwinder_destroy(worker->unwinders.items[target]);
    VEC_FREE(&worker->unwinders);
}

void counter_destroy(struct counter *counter)
{
    if (!counter)
        return;
    for (unsigned i = 0; i < counter->threads; i++) {
        release_unwinders(&counter->workers[i]);
        VEC_FREE(&counter->workers[i].contacts);
    }
    VEC_FREE(&counter->at_link_address);
    free(counter);
}

struct error *counter_add_target(struct counter *counter, struct binary_counts *sum,
                                 bool at_link_address)
{
    if (counter->target_count == MAX_BINARIES)
        return error_new(ERROR_UNSUPPORTED,
                         "more than %d binaries; name those that matter with --binary",
                         MAX_BINARIES);
    if (at_link_address)
        TRY_ALLOC(VEC_PUSH(&counter->at_link_address, counter->target_count));
    counter->targets[counter->target_count++] = sum;
    return NULL;
}

struct error *counter_begin(struct counter *counter, const struct trace_shape *shape)
{
    struct counts_shape counted = {shape->has_stacks && !counter->rules.ignore_stacks,
                                   !shape->has_branches};
    if (counter->begun)
        TRY(counts_check_shape(counted, counter->counted));
    counter->begun = true;
    counter->counted = counted;
    counter->shape = *shape;
    return NULL;
}

static struct error *find_recipient(struct counter *counter, struct counter_worker *worker,
                                    struct contact contact, struct recipient *out)
{
    if (contact.target >= worker->unwinders.count)
        TRY_ALLOC(VEC_RESIZE(&worker->unwinders, (size_t)contact.target + 1));
    struct unwinder **unwinder = &worker->unwinders.items[contact.target];
    struct binary_counts *sum = counter->targets[contact.target];
    if (!*unwinder)
        TRY_ALLOC(*unwinder =
                      unwinder_create((struct tally_job){sum, &counter->rules, counter->counted}));
    const struct binary_info *info = binary_info(sum->binary);
    *out = (struct recipient){
        *unwinder,
        {sum->binary, info->code_start},
        loaded_code_of(info, contact.start, contact.end - contact.start, contact.bias),
        contact.is_presumed};
    return NULL;
}

static struct error *hand_over(const struct counter *counter, const struct sample *sample,
                               const struct recipient *to)
{
    if (to->is_presumed && !branches_fit_code(sample, to->code, to->loaded))
        return NULL;
    return unwinder_take(to->unwinder, sample, to->loaded, &counter->shape);
}

static struct error *unwind(struct counter *counter, struct counter_worker *worker,
                            const struct sample *sample, struct contact contact)
{
    struct recipient recipient;
    TRY(find_recipient(counter, worker, contact, &recipient));
    return hand_over(counter, sample, &recipient);
}

static struct contact contact_with(const struct window *window)
{
    return (struct contact){window->start, saturating_add(window->start, window->size),
                            window->bias, window->target, window->is_presumed};
}

static const struct window *find_window(const struct sample *sample, uint64_t address)
{
    size_t low = 0, high = sample->window_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(sample->windows[middle].start <= address ? &low : &high) = middle;
    }
    const struct window *window = &sample->windows[low];
    return address - window->start < window->size ? window : NULL;
}

// A binary with several executable segments has several windows, which join into one contact. If
// it is loaded twice in one process, the copy that the sample met first stands for it.
static struct error *note_address(struct counter_worker *worker, const struct sample *sample,
                                  uint64_t address, bool may_add, const struct window **recent)
{
    if (*recent && address - (*recent)->start < (*recent)->size)
        return NULL;
    if (!(*recent = find_window(sample, address)))
        return NULL;
    struct contact met = contact_with(*recent);
    for (size_t i = 0; i < worker->contacts.count; i++) {
        struct contact *known = &worker->contacts.items[i];
        if (known->target != met.target)
            continue;
        if (known->bias == met.bias) {
            known->start = MIN(known->start, met.start);
            known->end = MAX(known->end, met.end);
            known->is_presumed |= met.is_presumed;
        }
        return NULL;
    }
    if (may_add)
        TRY_ALLOC(VEC_PUSH(&worker->contacts, met));
    return NULL;
}

static struct error *find_contacts(struct counter_worker *worker, const struct sample *sample)
{
    const struct window *recent = NULL;
    worker->contacts.count = 0;
    if (!sample->branch_count)
        TRY(note_address(worker, sample, sample_address(sample), true, &recent));
    for (uint32_t i = 0; i < sample->branch_count; i++) {
        TRY(note_address(worker, sample, sample->branches[i].to, true, &recent));
        TRY(note_address(worker, sample, sample->branches[i].from, true, &recent));
    }
    // The leaf alone may be in a prolog; a caller alone counts nothing.
    for (uint32_t i = 0; i < sample->frame_count; i++)
        TRY(note_address(worker, sample, sample->frames[i], i == 0, &recent));
    return NULL;
}

// Text may lack mappings. But a known process that has some, and none of a binary, does not run it.
static bool may_lack_mappings(const struct counter *counter, const struct sample *sample)
{
    return counter->shape.format == TRACE_PERF_SCRIPT &&
           (sample->pid == UNKNOWN_PID || !sample->space);
}

static struct error *deal_sample(struct counter *counter, struct counter_worker *worker,
                                 const struct sample *sample)
{
    if (sample->window_count == 1) {
        if (sample->windows != worker->only_window)
            TRY(find_recipient(counter, worker, contact_with(sample->windows),
                               &worker->only_recipient));
        worker->only_window = sample->windows;
        return hand_over(counter, sample, &worker->only_recipient);
    }
    if (sample->window_count) {
        TRY(find_contacts(worker, sample));
        for (size_t i = 0; i < worker->contacts.count; i++)
            TRY(unwind(counter, worker, sample, worker->contacts.items[i]));
    } else if (may_lack_mappings(counter, sample)) {
        for (size_t i = 0; i < counter->at_link_address.count; i++)
            TRY(unwind(
                counter, worker, sample,
                (struct contact){.end = UINT64_MAX, .target = counter->at_link_address.items[i]}));
    }
    return NULL;
}

struct error *counter_consume(struct counter *counter, unsigned worker_index,
                              const struct sample *samples, size_t count)
{
    struct counter_worker *worker = &counter->workers[worker_index];
    worker->only_window = NULL;
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        accumulate(&worker->samples, sample->repeat);
        accumulate(&worker->entries, saturating_multiply(sample->repeat, sample->branch_count));
        if (sample->branch_count || counter->counted.has_hits)
            TRY(deal_sample(counter, worker, sample));
        else
            accumulate(&worker->samples_without_branches, sample->repeat);
    }
    for (size_t target = 0; target < worker->unwinders.count; target++)
        if (worker->unwinders.items[target])
            TRY(unwinder_drain(worker->unwinders.items[target]));
    return NULL;
}

static struct error *tally_target(struct counter *counter, uint32_t target)
{
    struct journal *journals[MAX_THREADS];
    size_t count = 0;
    for (unsigned i = 0; i < counter->threads; i++) {
        const struct counter_worker *worker = &counter->workers[i];
        if (target < worker->unwinders.count && worker->unwinders.items[target])
            journals[count++] = unwinder_journal(worker->unwinders.items[target]);
    }
    struct tally_job job = {counter->targets[target], &counter->rules, counter->counted};
    return count ? tally_journals(&job, journals, count, counter->threads) : NULL;
}

// What no unwinder of a binary claimed was outside it.
static void complete(uint64_t *fates, size_t fate_count, size_t outside, uint64_t all)
{
    for (size_t fate = 0; fate < fate_count; fate++)
        all -= MIN(all, fates[fate]);
    fates[outside] = all;
}

struct error *counter_finish(struct counter *counter)
{
    for (uint32_t target = 0; target < counter->target_count; target++)
        TRY(tally_target(counter, target));
    uint64_t samples = 0, entries = 0, without_branches = 0;
    for (unsigned i = 0; i < counter->threads; i++) {
        struct counter_worker *worker = &counter->workers[i];
        release_unwinders(worker);
        accumulate(&samples, worker->samples);
        accumulate(&entries, worker->entries);
        accumulate(&without_branches, worker->samples_without_branches);
    }
    for (uint32_t target = 0; target < counter->target_count; target++) {
        struct binary_counts *sum = counter->targets[target];
        sum->counts.shape = counter->counted;
        accumulate(&sum->account.samples[SAMPLE_NO_BRANCHES], without_branches);
        complete(sum->account.samples, SAMPLE_FATE_COUNT, SAMPLE_OUTSIDE, samples);
        complete(sum->account.entries, ENTRY_FATE_COUNT, ENTRY_OUTSIDE, entries);
    }
    return NULL;
}
