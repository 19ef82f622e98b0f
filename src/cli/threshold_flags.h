// The flags that say which counts are hot and which cold.
#pragma once

#include "cli/command.h"
#include "profile/summary.h"

// clang-format off
#define THRESHOLD_FLAGS(options)                                                                   \
    {"profile-summary-cutoff-hot", FLAG_INTO(options.hot_cutoff),                                  \
     .help = "The hot counts hold this many millionths of all"},                                   \
    {"profile-summary-cutoff-cold", FLAG_INTO(options.cold_cutoff),                                \
     .help = "The counts that are not cold hold this many millionths"},                            \
    {"profile-summary-hot-count", FLAG_INTO(options.hot_count),                                    \
     FLAG_GIVEN(options.has_hot_count), .help = "The hot threshold, in place of a cutoff"},        \
    {"profile-summary-cold-count", FLAG_INTO(options.cold_count),                                  \
     FLAG_GIVEN(options.has_cold_count), .help = "The cold threshold, in place of a cutoff"}
// clang-format on
