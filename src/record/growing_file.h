// Counting the samples in a perf.data while perf still writes it.
#pragma once

#include <stdint.h>

// A zeroed one is at the start.
struct growing_file {
    uint64_t next_record, samples;
};

// Counts the samples that have been added since the last call.
void growing_file_follow(struct growing_file *file, const char *path);
