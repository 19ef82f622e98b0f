// How often each block ran, under all contexts together.
#pragma once

#include "estimate/visits.h"

// Sets the counts of the graph's blocks and routines, and of the indirect calls among `visits`.
MUST_CHECK struct error *model_estimate(struct graph *graph, struct visits *visits);
