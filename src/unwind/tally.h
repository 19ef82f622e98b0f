// From the threads' journals to counts.
#pragma once

#include "counts/counts.h"
#include "counts/rules.h"
#include "unwind/journal.h"

#include <pthread.h>

// What all threads' unwinders add to.
struct binary_counts {
    struct binary *binary;
    pthread_mutex_t lock;
    struct counts counts;
    struct account account;
};

struct tally_job {
    struct binary_counts *sum;
    const struct counting_rules *rules;
    struct counts_shape shape;
};

// Whether the contexts are source frames in the end. Recursion is then removed only from those.
static inline bool tally_is_by_source(const struct tally_job *job)
{
    return job->shape.has_contexts && !job->shape.has_hits &&
           !binary_info(job->sum->binary)->has_probes;
}

MUST_CHECK struct error *tally_update_contexts(const struct tally_job *job,
                                               struct journal *journal);

// Adds the journals to the sum, and leaves them empty. Several calls may run at once.
MUST_CHECK struct error *tally_journals(const struct tally_job *job,
                                        struct journal *const *journals, size_t count,
                                        unsigned threads);
