// One thread's virtual unwinder for one binary: samples in, counts out.
#pragma once

#include "counts/counts.h"
#include "counts/rules.h"
#include "trace/trace.h"
#include "unwind/loaded_code.h"

#include <pthread.h>

// What all threads' unwinders add to.
struct binary_counts {
    struct binary *binary;
    pthread_mutex_t lock;
    struct counts counts;
    struct account account;
};

struct unwinder;

// Where a sample without branches fell.
static inline uint64_t sample_address(const struct sample *sample)
{
    return sample->ip || !sample->frame_count ? sample->ip : sample->frames[0];
}

// NULL if memory ran out. The arguments must outlive it.
struct unwinder *unwinder_create(struct binary_counts *sum, const struct counting_rules *rules,
                                 struct counts_shape shape);
void unwinder_destroy(struct unwinder *unwinder);

// Takes a sample, which must stay in place until unwinder_drain(). If its recording
// has stacks, a sample with a bad one is dropped, even without contexts.
MUST_CHECK struct error *unwinder_take(struct unwinder *unwinder, const struct sample *sample,
                                       struct loaded_code loaded,
                                       const struct trace_shape *recording);
MUST_CHECK struct error *unwinder_drain(struct unwinder *unwinder);

// Adds all that was taken to the sum. This also happens whenever the unwinder has grown large.
MUST_CHECK struct error *unwinder_flush(struct unwinder *unwinder);
