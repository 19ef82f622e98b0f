// Choosing how to record, from the machine and the program.
#pragma once

#include "record/record.h"

MUST_CHECK struct error *plan_recording(const struct record_options *options,
                                        struct record_plan *out);
