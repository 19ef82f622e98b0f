// Clang 22 writes no call probes for AArch64, which leaves a profile without contexts and call
// targets. But the probe's index is still in each call's DWARF discriminator, and its inlined body
// in the call's scope, so the probes can be made from those.
#pragma once

#include "binary/binary.h"

// `probes` are those of `function`. If its calls have none, this points `probes` at a copy that has
// them, and `*copy` too, which is the caller's to free.
MUST_CHECK struct error *restore_call_probes(struct binary *binary, const struct function *function,
                                             struct probes *probes, struct probe **copy);
