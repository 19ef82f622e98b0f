// Branch entries that the processor records though the program did not take them.
#pragma once

#include "trace/trace.h"
#include "unwind/edges.h"

enum { KNOWN_LOOPS = 61 };

// A sample without them. A zeroed one is empty, and it may be used again and again for one binary.
struct true_sample {
    struct sample sample;
    VEC(struct branch) branches;
    struct edge loops[KNOWN_LOOPS]; // Branches that were found able to follow themselves.
};

// If `*sample` has false entries, counts them in the account, and points it at `storage`, which
// then holds the rest.
MUST_CHECK struct error *leave_out_false_entries(const struct sample **sample, struct code code,
                                                 struct loaded_code loaded,
                                                 struct true_sample *storage,
                                                 struct account *account);

// Whether the code has what the sample says was taken: a branch at each source that lies in it,
// and to that very target if the instruction names one.
bool branches_fit_code(const struct sample *sample, struct code code, struct loaded_code loaded);
