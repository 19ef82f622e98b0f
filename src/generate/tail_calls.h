// Inferring the frames that tail calls left out of the stacks. If `main` calls `a`, and `a` ends
// with a jump to `b`, a stack shows `b` right under `main`. The sampled branches show both edges,
// so where exactly one chain of tail calls explains such a gap, its jumps are put back.
//
// That makes a context depend on whether a rare call happened to be sampled. A precise profile
// therefore also reads direct calls from the code, and direct jumps too where the samples give no
// chain at all.
#pragma once

#include "generate/generate.h"
#include "generate/sites.h"

struct tail_calls;

MUST_CHECK struct error *tail_calls_create(struct binary *binary, const struct sites *sites,
                                           const struct generate_options *options,
                                           struct tail_calls **out);
void tail_calls_destroy(struct tail_calls *calls);

// Appends the addresses of the jumps that led from the call at `call` to the function that holds
// `reached`: none if there is no gap, or no single explanation. Any thread may call this.
MUST_CHECK struct error *tail_calls_append(struct tail_calls *calls, uint64_t call,
                                           uint64_t reached, frame_list *addresses);
