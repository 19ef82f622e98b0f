// The hot functions of one program, and how their code differs between two builds of it.
#pragma once

#include "base/json.h"
#include "base/warnings.h"

struct program_builds {
    const char *name, *profile;
    const char *plain, *optimized;
    const char *unstripped; // Taken if `optimized` is stripped. May be NULL.
    unsigned threads;
};

// Writes one object, which report/page/recipes.js describes. After a failure it has written
// nothing, unless memory ran out.
MUST_CHECK struct error *put_hot_functions(struct json *json, const struct program_builds *builds);
