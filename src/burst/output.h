// What a burst gives: a row of items, each a whole number of words.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    BURST_WORDS = 32 << 10,
    SAMPLE_MAX_FRAMES = 127, // As perf's default.
    SAMPLE_MAX_BRANCHES = 32,
    BURST_BUILD_ID_SIZE = 20,
};

enum burst_item_kind { BURST_MAPPING, BURST_SAMPLE };

struct burst_item {
    uint16_t kind;  // An enum burst_item_kind.
    uint16_t words; // The whole item's size.
};

// Code that the samples after it may lie in. Every burst names its own.
struct burst_mapping {
    struct burst_item item;
    uint32_t build_id_size;
    uint64_t start, size, file_offset;
    uint8_t build_id[BURST_BUILD_ID_SIZE];
    char path[]; // NUL-terminated.
};

struct burst_sample {
    struct burst_item item;
    uint8_t frame_count, branch_count;
    uint8_t copies;       // How often it counts.
    uint8_t follows;      // Its first branch is the last of the sample before it.
    uint64_t addresses[]; // The stack, leaf first; then each branch's two ends, oldest first.
};

struct burst_output {
    uint64_t time;  // On the monotonic clock.
    uint64_t birth; // Differs after a fork or an exec, even if the pid does not.
    uint32_t pid, tid;
    char process_name[16], thread_name[16];
    uint64_t word_count;
    uint64_t words[BURST_WORDS];
};

// The first sample at or after word `*at`, which is moved past it. NULL at the end.
static inline const struct burst_sample *burst_next_sample(const struct burst_output *burst,
                                                           size_t *at)
{
    while (*at < burst->word_count) {
        const struct burst_sample *sample = (const struct burst_sample *)&burst->words[*at];
        *at += sample->item.words;
        if (sample->item.kind == BURST_SAMPLE)
            return sample;
    }
    return NULL;
}
