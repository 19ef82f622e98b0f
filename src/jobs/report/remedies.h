// What a report advises for dropped samples, on its page and in the terminal.
#pragma once

#include "jobs/gen/outcome.h"

// Gen's remedy, unless that takes a flag which report lacks.
const char *report_remedy(const struct reason *reason);
