// The data accesses in the output of `perf report -D`, from which vtables are counted:
//
//     ... PERF_RECORD_SAMPLE(IP, 0x2): 41/43: 0x4005d0 period: 1 addr: 0x402d60
#pragma once

#include "trace/trace.h"

struct data_access {
    uint64_t ip, data; // Run-time addresses.
    // The one that holds `ip`, or NULL. A file is loaded as a whole, so its bias also serves for
    // data in that file.
    const struct window *window;
};

struct data_access_consumer {
    void *context;
    struct error *(*bind)(void *context, const struct mapping *mapping, struct binding *out);
    struct error *(*consume)(void *context, const struct data_access *access);
};

// Reads the file on the caller's thread. Of the options, `warnings` and `pid` apply. It is an error
// if the file has no data access.
MUST_CHECK struct error *data_accesses_read(const char *path, const struct trace_options *options,
                                            const struct data_access_consumer *consumer);
