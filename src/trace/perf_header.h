// What perf.data says about its records: the events, their names, and the build ids of the files.
// A file keeps that in sections around its records; a pipe sends it as records of its own.
#pragma once

#include "trace/perf_record.h"

struct perf_header {
    struct trace_reader *reader;
    struct perf_events events;
    bool piped;
    uint64_t trailing_features; // Of a file that is streamed from a pipe: they are still to come.
    bool unfinished; // perf never completed the file, so its records end in no particular way.
};

// Reads the header, and sets the source's parts to the stretches that hold records.
MUST_CHECK struct error *perf_header_read(struct perf_header *header);

// Call this once the records have ended, at `offset`. Only a pipe can end sooner than expected, or
// have anything left to read.
MUST_CHECK struct error *perf_header_finish(struct perf_header *header, uint64_t offset);

// Takes in an ATTR, EVENT_UPDATE, FEATURE or BUILD_ID record.
MUST_CHECK struct error *perf_header_add_record(struct perf_header *header,
                                                const struct record *record);
