// Measuring the machine code of each inline chain, for the pre-inliner.
#pragma once

#include "generate/touched.h"
#include "profile/sizes.h"

MUST_CHECK struct error *measure_code(struct binary *binary, const struct touched *touched,
                                      bool precise, struct code_sizes *sizes);
