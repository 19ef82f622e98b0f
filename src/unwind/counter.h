// unwind/ turns samples into counts, by finding the context in which each piece of code ran.
// unwinder.c explains how.
//
// Counts the samples of any number of recordings for any number of binaries, in one pass: each
// sample goes to the unwinders of the binaries that it touches.
#pragma once

#include "unwind/unwinder.h"

enum { MAX_BINARIES = 4096 };

struct counter;

// NULL if memory ran out.
struct counter *counter_create(const struct counting_rules *rules, unsigned threads);
void counter_destroy(struct counter *counter);

// Makes `sum`, which must outlive the counter, the next target; they are numbered from 0. One
// thread may do this while others consume. With `at_link_address`, text that says nothing of
// mappings is taken to have the binary's own addresses.
MUST_CHECK struct error *counter_add_target(struct counter *counter, struct binary_counts *sum,
                                            bool at_link_address);

// These two do the work of a trace_consumer's.
MUST_CHECK struct error *counter_begin(struct counter *counter, const struct trace_shape *shape);
MUST_CHECK struct error *counter_consume(struct counter *counter, unsigned worker,
                                         const struct sample *samples, size_t count);

// Completes each target's counts and account.
MUST_CHECK struct error *counter_finish(struct counter *counter);
