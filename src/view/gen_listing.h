// The disassembly of the binaries that `gen` was given.
#pragma once

#include "jobs/gen/gen.h"
#include "view/disassembly.h"

// Writes the instructions of the options' binaries to standard output, and reads no samples.
MUST_CHECK struct error *gen_list_instructions(const struct gen_options *options,
                                               const struct listing_options *listing,
                                               struct warnings *warnings);
