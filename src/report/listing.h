// Where each function of a report is in the source, according to a binary.
#pragma once

#include "binary/binary.h"
#include "report/model.h"

// Code on this line, counted from the function's first, runs when this probe does.
struct probe_line {
    uint32_t probe, offset;
};

struct listing {
    const struct scope *scope; // Any copy of the function; NULL if the binary has none.
    bool has_probes;           // A function that was optimized away may have only these.
    bool stale;                // Its checksum is not the profile's, so its probes mean nothing.
    VEC(struct probe_line) probe_lines;
};

// A zeroed one is empty.
struct listings {
    struct binary *binary;
    VEC(struct listing) by_function; // In the order of the model's functions.
};

MUST_CHECK struct error *listings_find(struct listings *listings, struct binary *binary,
                                       const struct model *model, unsigned threads);

void listings_deinit(struct listings *listings);
