// What this machine's branch hardware offers.
#pragma once

#include <stdbool.h>

bool cpu_samples_branches(void);

// What to give perf's -e, best first, ended by NULL. Each counts retired branches: taken ones only,
// where the CPU can tell them apart.
const char *const *branch_events(void);
