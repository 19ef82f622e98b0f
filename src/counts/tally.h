// From the steps that were taken to counts: each stack becomes a context, with no external frames
// and no recursion, and each step a range and a branch under it.
#pragma once

#include "counts/counts.h"
#include "counts/pieces.h"
#include "counts/rules.h"
#include "counts/steps.h"

struct tally_input {
    struct code code;
    const struct counting_rules *rules;
    const struct steps *steps;
    struct stacks *stacks; // NULL without contexts.
    struct pieces *pieces;
};

// The names in `counts` are borrowed from the binary.
MUST_CHECK struct error *tally_steps(const struct tally_input *input, struct counts *counts,
                                     struct account *account);
