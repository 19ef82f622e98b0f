// The records of perf.data. Each starts with
//
//     type:u32 misc:u16 size:u16
//
// where the size includes these 8 bytes. Types below 64 are the kernel's, and the rest are perf's.
#pragma once

#include "trace/perf_events.h"
#include "trace/reader.h"

enum { RECORD_HEADER_SIZE = 8 };

// The types that <linux/perf_event.h> may lack.
enum {
    RECORD_CALLCHAIN_DEFERRED = 22,
    RECORD_ATTR = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_AUXTRACE = 71,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED2 = 83,
};

struct record {
    uint32_t type;
    uint16_t misc, size;
    struct bytes body; // Meaningful only if `size` is sound.
};

static inline struct record record_at(const uint8_t *bytes)
{
    struct perf_event_header header;
    memcpy(&header, bytes, sizeof header);
    return (struct record){header.type,
                           header.misc,
                           header.size,
                           {bytes + sizeof header, header.size - sizeof header}};
}

// The distance to the next record. Two types are followed by data that their size leaves out.
static inline uint64_t record_extent(const struct record *record)
{
    if (record->type != RECORD_AUXTRACE && record->type != RECORD_TRACING_DATA)
        return record->size;
    struct cursor c = cursor_at(record->body, 0);
    return saturating_add(record->size,
                          record->type == RECORD_AUXTRACE ? cursor_u64(&c) : cursor_u32(&c));
}

// The time stamp of a sample, or 0.
uint64_t perf_sample_time(const struct perf_events *events, struct bytes body);

// Decodes the sample record at `bytes`, which it may change, and adds it to the lane.
MUST_CHECK struct error *perf_sample_add(const struct perf_events *events, uint8_t *bytes,
                                         uint64_t position, uint64_t visible, struct lane *lane);

enum change_status { CHANGE_NONE, CHANGE_FOUND, CHANGE_MALFORMED };

// Decodes an MMAP, MMAP2, COMM or FORK record.
enum change_status perf_change_decode(const struct perf_events *events, const struct record *record,
                                      uint64_t position, struct change *out);
