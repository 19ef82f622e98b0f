// Puts the lines of `perf script` together into samples:
//
//     sample = [count] columns-and-branches
//            | [count] [columns] frame... [branches]
#pragma once

#include "trace/reader.h"
#include "trace/script_line.h"
#include "trace/stream.h"

// One worker's state. Zeroed but for `lane`, it is ready.
struct script_decoder {
    struct lane *lane;
    VEC(uint64_t) frames;        // Of the lane's batch, and then of the open sample.
    VEC(struct branch) branches; // Of the lane's batch.

    // The sample whose lines are being read.
    struct origin origin;
    uint64_t repeat, ip;
    size_t first_frame;
    bool open, labelled, damaged;
    bool had_offsets; // Some frames were offsets in their files, and have been made addresses.

    uint64_t with_comm, with_event;   // Samples that had these columns.
    uint32_t event_ones, event_zeros; // Bits of the events' hashes; one in both means two events.
    uint64_t true_leaves, offset_leaves; // Stacks that start at an address, or at a file offset.
};

MUST_CHECK struct error *script_decode(struct script_decoder *decoder, const struct chunk *chunk);

void script_decoder_deinit(struct script_decoder *decoder);
