// The lines that tell of a run of `gen`.
#pragma once

#include "base/buffer.h"
#include "jobs/gen/outcome.h"

// For each binary: what was written, and what became of the samples. Doubts are left out while
// they are rare, unless `detailed`.
void append_gen_summary(struct buffer *out, const struct gen_outcome *outcome, bool detailed);

// The same for `report`, whose remedies name no flag that only gen has.
void append_report_summary(struct buffer *out, const struct gen_outcome *outcome);

void append_gen_phases(struct buffer *out, const struct gen_outcome *outcome);

// These two are in llvm-profgen's words. `cutoff` is the millionths that density was measured on.
void append_gen_density(struct buffer *out, const struct gen_outcome *outcome, uint32_t cutoff);
void append_gen_mapping(struct buffer *out, const struct mapping *mapping);
