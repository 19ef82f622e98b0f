// The options that shape counts. Counts made by different rules must not be added up.
#pragma once

#include "counts/frames.h"

struct counting_rules {
    struct context_limits limits;
    int32_t address_callers; // A further limit on the callers, for contexts of addresses.
    bool ignore_stacks;
    bool repair_stacks; // Mend faulty stacks and branches; drop no sample for its stack's sake.
    // Likewise drop none, where stacks are ignored. Counts files do not say whether this was set.
    bool keep_all_samples;
};

#define DEFAULT_COUNTING_RULES {{NO_LIMIT, NO_LIMIT}, NO_LIMIT, false, false, false}
