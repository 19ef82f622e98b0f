// Choosing how to record, from the machine and the program.
#pragma once

#include "record/record.h"

MUST_CHECK struct error *plan_recording(const struct record_options *options,
                                        struct record_plan *out);

// The next choice after an automatic one of the hardware mode has failed for this reason.
MUST_CHECK struct error *plan_without_hardware(const struct record_options *options,
                                               const char *reason, struct record_plan *out);
