// What became of the samples, as seen from one binary. Within each group the numbers add up to all
// that there were. Counts files keep them by position, so a new one goes last in its group.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Why the reader of a recording did not hand a sample on.
enum unread_fate { UNREAD_MALFORMED, UNREAD_OTHER_EVENT, UNREAD_OTHER_PROCESS, UNREAD_FATE_COUNT };

enum sample_fate {
    SAMPLE_USED,
    SAMPLE_OUTSIDE, // None of its branches has an end in the binary.
    SAMPLE_NO_BRANCHES,
    SAMPLE_NO_STACK,
    SAMPLE_IN_PROLOG, // Or in an epilog, where a walk of frame pointers misses a caller.
    SAMPLE_FATE_COUNT,
};

enum entry_fate {
    ENTRY_USED,
    ENTRY_OUTSIDE,
    ENTRY_IN_DROPPED_SAMPLE, // One that had no stack, or was in a prolog.
    ENTRY_REPEATED,          // The newest, which the processor recorded twice.
    ENTRY_ON_WRONG_PATH,     // The processor guessed it, and undid it.
    ENTRY_FATE_COUNT,
};

// Of the code between two neighbouring entries, when either end is in the binary.
enum range_fate {
    RANGE_USED,
    RANGE_HALF_OUTSIDE,
    RANGE_BACKWARD,
    RANGE_CROSSES_BRANCH,
    RANGE_FATE_COUNT,
};

// Signs of trouble in what was used.
enum doubt {
    DOUBT_CUT_STACK,        // Samples with a return address that follows no call.
    DOUBT_NO_CALLERS,       // Samples whose stack has no caller in the binary.
    DOUBT_UNMATCHED_CALL,   // Calls that the stack did not show.
    DOUBT_UNMATCHED_RETURN, // Returns to an address that follows no call.
    DOUBT_MID_INSTRUCTION,  // Entries with an end inside a function but at no instruction.
    // Samples whose stack was repaired, or could not be.
    DOUBT_MISSING_CALLER,
    DOUBT_SKID,
    DOUBT_CALLERS_LOST,
    DOUBT_UNKNOWN_INSTRUCTION, // As DOUBT_MID_INSTRUCTION, but after bytes that we cannot decode.
    DOUBT_LOST_RECORDS,        // The kernel could not deliver them, so they are in no other number.
    // Samples whose stack dump could not be walked to its outermost frame.
    DOUBT_DUMP_TOO_SHORT,
    DOUBT_DUMP_WITHOUT_RULES,
    DOUBT_UNDESCRIBED_CODE,   // Entries or hits in code that has no debug information or probes.
    DOUBT_UNDESCRIBED_CALLER, // Ranges that such a caller left without a context, and so uncounted.
    DOUBT_COUNT,
};

struct account {
    uint64_t unread[UNREAD_FATE_COUNT]; // Samples too: those that the reader dropped.
    uint64_t samples[SAMPLE_FATE_COUNT];
    uint64_t entries[ENTRY_FATE_COUNT];
    uint64_t ranges[RANGE_FATE_COUNT];
    uint64_t doubts[DOUBT_COUNT];
};

enum { ACCOUNT_PARTS = 5 };

struct account_part {
    uint64_t *numbers;
    size_t count;
    size_t oldest_count; // How many of them every release knows.
};

// One of the arrays above, in their order.
struct account_part account_part(struct account *account, size_t index);

void account_add(struct account *sum, struct account more);
