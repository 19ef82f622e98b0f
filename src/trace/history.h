// What every process had mapped, and what every thread was called, at each moment of a recording.
//
// The framer notes changes in file order. Once it knows that no earlier ones can follow, it
// settles them, which applies them in time order. Meanwhile workers look up older moments.
#pragma once

#include "base/map.h"
#include "trace/pool.h"

// The time stamp in the upper half, and the position in the recording in the lower. The position
// breaks ties, and is all there is in a recording without time stamps.
typedef __uint128_t moment;

#define LAST_MOMENT (~(moment)0)

static inline moment moment_at(uint64_t time, uint64_t position)
{
    return (moment)time << 64 | position;
}

enum change_kind {
    CHANGE_MAP,
    CHANGE_RENAME,
    CHANGE_EXEC,
    CHANGE_FORK,  // A new process or thread.
    CHANGE_EXIST, // A fork before the recording began, of which nothing is inherited.
};

struct change {
    moment when;
    enum change_kind kind;
    int32_t pid, tid, parent_pid, parent_tid;
    uint64_t start, size, file_offset;
    struct bytes name; // The path, or the thread's new name.
    struct bytes build_id;
};

// The state of one thread and its process during [from, until).
struct snapshot {
    moment from, until;
    int32_t pid;
    const struct name *thread_name, *process_name; // NULL if unknown.
    const struct space *user, *kernel;
    struct window_list windows;
};

struct space_pair {
    const struct space *user, *kernel;
};

struct timeline {
    struct epoch *items;
    size_t count, capacity;
};

DEFINE_MAP(timeline_map, int32_t, struct timeline)
DEFINE_MAP(window_map, struct space_pair, struct window_list)
DEFINE_MAP(build_id_map, uint32_t, struct bytes) // By the id of the path.

// A mapping that had no build id, and what the consumer made of it.
struct unidentified {
    struct mapping mapping;
    struct binding binding;
};

DEFINE_MAP(unidentified_map, uint32_t, struct unidentified) // The first of each path, by its id.

struct history {
    const struct trace_consumer *consumer;
    const char *pid_filter;
    // Where samples may not tell their process, all mappings also go into one pool.
    bool pooled;
    bool awaits_build_ids; // They may come after the mappings.

    // The framer's own.
    VEC(struct change) pending;
    uint64_t earliest_pending; // A time stamp; only if there are any.
    uint64_t applied;          // How many changes have been.
    struct names strings, files;
    struct build_id_map build_ids;
    struct unidentified_map unidentified;
    struct pool pool;

    pthread_mutex_t lock; // Guards the rest, and the consumer's bind().
    struct timeline_map timelines;
    struct window_map windows;
    struct arena arena;
};

// Says what build id the mappings of `path` have, unless they give their own.
MUST_CHECK struct error *history_set_build_id(struct history *history, struct bytes path,
                                              struct bytes build_id);

// Offers the consumer again each mapping whose build id was set too late. `*path` is one that it
// now takes for another file than before, or NULL. No sample may be in flight.
MUST_CHECK struct error *history_check_late_build_ids(struct history *history, const char **path);

// Copies what `change` points to.
MUST_CHECK struct error *history_note(struct history *history, struct change change);

// Applies the noted changes whose time stamps are at most `time`.
MUST_CHECK struct error *history_settle(struct history *history, uint64_t time);

// Any thread may call this. It sees only the first `visible` changes that were applied, so that
// the answer does not depend on how far the framer has come. Either id may be UNKNOWN_PID.
MUST_CHECK struct error *history_snapshot(struct history *history, int32_t pid, int32_t tid,
                                          moment when, uint64_t visible, struct snapshot *out);

void history_deinit(struct history *history);
