// Shares each block's count out among the contexts of its routine, as ranges and branches.
#pragma once

#include "estimate/visits.h"

// `out` has the contexts of `visits` under the same numbers. Both may gain some.
MUST_CHECK struct error *spread_counts(const struct graph *graph, struct visits *visits,
                                       struct counts *out);
