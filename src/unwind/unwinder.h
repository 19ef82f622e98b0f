// One thread's virtual unwinder for one binary: samples in, a journal out.
#pragma once

#include "trace/trace.h"
#include "unwind/loaded_code.h"
#include "unwind/tally.h"

struct unwinder;

// Where a sample without branches fell.
static inline uint64_t sample_address(const struct sample *sample)
{
    return sample->ip || !sample->frame_count ? sample->ip : sample->frames[0];
}

// NULL if memory ran out. What the job points at must outlive it.
struct unwinder *unwinder_create(struct tally_job job);
void unwinder_destroy(struct unwinder *unwinder);

// If the sample's recording has stacks, a sample with a bad one is dropped, even without contexts.
MUST_CHECK struct error *unwinder_take(struct unwinder *unwinder, const struct sample *sample,
                                       struct loaded_code loaded,
                                       const struct trace_shape *recording);

// Call this after each batch of samples. It also tallies the journal if that has grown large.
MUST_CHECK struct error *unwinder_drain(struct unwinder *unwinder);

// For the caller to tally, after which the unwinder takes no more samples.
struct journal *unwinder_journal(struct unwinder *unwinder);
