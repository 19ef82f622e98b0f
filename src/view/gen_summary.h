// The lines that end a run of `gen`, on standard error.
#pragma once

#include "jobs/gen/outcome.h"

// For each binary: what was written, and what became of the samples. Doubts are left out while
// they are rare, unless `detailed`.
void print_gen_summary(const struct gen_outcome *outcome, bool detailed);

void print_gen_phases(const struct gen_outcome *outcome);
