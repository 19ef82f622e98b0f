// The events of a perf.data file. Each has its own layout of samples, and records name their event
// by one of its ids.
#pragma once

#include "base/map.h"
#include "trace/trace.h"

#include <linux/perf_event.h>

enum { MAX_EVENTS = 1 << 16 };

// In `config1`, which a software event has no use for, this marks plain samples whose stacks
// `csprof record` unwound. Its bytes spell "csprof" and a version.
#define UNWOUND_STACKS_MARK UINT64_C(0x0001666f72707363)

struct perf_event {
    struct perf_event_attr attr;
    const char *name; // NULL until the file gives one or the events are chosen.
    bool chosen;
    uint8_t time_offset, fixed_size; // In a sample: where its time is, and its sized fields start.
};

DEFINE_MAP(event_id_map, uint64_t, uint32_t)

// A zeroed set is empty.
struct perf_events {
    VEC(struct perf_event) list;
    struct event_id_map by_id;
    bool untimed;     // Some records have no time stamp, so only their order in the file counts.
    bool without_pid; // Some samples do not name their process.
};

// `attr` may be shorter or longer than ours. `ids` is an array of u64.
MUST_CHECK struct error *perf_events_add(struct perf_events *events, struct bytes attr,
                                         struct bytes ids);

// NULL if no event has the id.
struct perf_event *perf_events_find(const struct perf_events *events, uint64_t id);

// The event of a sample, or of any other record of the kernel's, given what follows its header.
// NULL if it is none of these.
const struct perf_event *perf_events_of_sample(const struct perf_events *events, struct bytes body);
const struct perf_event *perf_events_of_record(const struct perf_events *events, struct bytes body);

// Marks the events whose samples count: those called `wanted`, or if that is NULL the best for a
// profile. Names that the file lacks are made up in `arena`.
MUST_CHECK struct error *perf_events_choose(struct perf_events *events, const char *wanted,
                                            struct arena *arena, struct trace_shape *shape);

// Whether that choice may depend on the events' names.
bool perf_events_need_names(const struct perf_events *events, const char *wanted);

// "cpu_core/cycles/u" and "cycles:u" both give "cycles".
struct bytes event_name_stem(struct bytes name);

// Whether the user, asking for `wanted`, means the event that perf calls `name`.
bool event_name_matches(struct bytes name, const char *wanted);

void perf_events_deinit(struct perf_events *events);

// The bytes that those of `fields` take which the event has, at 8 each.
static inline size_t field_bytes(const struct perf_event *event, uint64_t fields)
{
    size_t size = 0;
    for (uint64_t present = event->attr.sample_type & fields; present; present &= present - 1)
        size += 8;
    return size;
}
