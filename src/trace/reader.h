// What the readers of both formats share: the way from a decoded sample to the consumer, and the
// account of all samples. Each worker has a lane of its own, and the lanes are added up at the end.
#pragma once

#include "base/pages.h"
#include "trace/history.h"
#include "trace/source.h"

enum { BATCH_SIZE = 64, CACHED_SNAPSHOTS = 64 };

// Whose a sample is, and when it was taken.
struct origin {
    moment when;
    uint64_t visible; // From its chunk.
    int32_t pid, tid;
    struct bytes comm; // Only if the sample itself says.
    uint32_t event;
    bool other_event, guest;
};

// Addresses that all lie in one file, or in none.
struct file_stretch {
    uint64_t start, size;
    size_t index; // In `by_file`.
};

struct cached_snapshot {
    struct snapshot snapshot;
    uint64_t visible;
    int32_t pid, tid;
    uint32_t process; // Its index among the lane's.
    bool pid_passes, comm_passes;
    struct file_stretch files[2]; // The two found last: mostly a program and the C library.
};

struct process_key {
    int64_t pid;
    const struct name *comm;
};

DEFINE_MAP(process_map, struct process_key, uint64_t)

struct sample_sums {
    uint64_t *items;
    size_t count, capacity;
};

struct lane {
    struct trace_reader *reader;
    unsigned worker;
    bool begun;
    size_t batched; // The next sample is built in batch[batched].
    struct sample batch[BATCH_SIZE];
    struct user_state user_states[BATCH_SIZE];
    struct cached_snapshot snapshots[CACHED_SNAPSHOTS];

    uint64_t samples, dropped[TRACE_DROP_COUNT];
    struct sample_sums
        by_file; // Index 0 is for no file, and the rest for the history's ids plus one.
    struct sample_sums by_event;
    struct process_map by_process;
    uint64_t first_damage; // The least position of something malformed, or UINT64_MAX.
    THREADS_APART;
};

struct trace_reader {
    struct trace_options options;
    const struct trace_consumer *consumer;
    struct trace_summary *summary; // The format sets its shape before it releases a chunk.
    const char *path;
    struct source source;
    struct history history;
    struct lane *lanes;
    // Guarded by the history's lock. After a refusal, samples are only counted.
    bool begun;
    struct error *refusal;
};

MUST_CHECK struct error *reader_add_lanes(struct trace_reader *reader);

// The state of the sample's process. `*out` lasts until the lane's next look-up.
MUST_CHECK struct error *lane_look_up(struct lane *lane, const struct origin *origin,
                                      const struct cached_snapshot **out);

// Counts the sample in batch[batched], and queues it for the consumer unless it is filtered out.
MUST_CHECK struct error *lane_add(struct lane *lane, const struct origin *origin);

// Hands the queued samples on. Call it before the memory that they point to is reused.
MUST_CHECK struct error *lane_flush(struct lane *lane);

void lane_drop_malformed(struct lane *lane, uint64_t position, uint64_t repeat);

// The sums over all lanes.
uint64_t reader_event_samples(const struct trace_reader *reader, size_t event);
uint64_t reader_first_damage(const struct trace_reader *reader);
MUST_CHECK struct error *reader_summarize(struct trace_reader *reader);

void reader_deinit(struct trace_reader *reader);
