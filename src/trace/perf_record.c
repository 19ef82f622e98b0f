// A sample has those of these fields that its event's sample_type names, each 8 bytes unless shown:
//
//     identifier ip pid:u32,tid:u32 time addr id stream_id cpu period
//     read        one value or a counted group, laid out by read_format
//     callchain   count, addresses
//     raw         size:u32, bytes
//     branches    count, [hw_index], count x (from to flags), [count x counters]
//     user regs   abi, and unless that is 0 one value for each bit of sample_regs_user
//     user stack  size, and unless that is 0 the bytes and how many of them are real
//
// Weights and all newer fields follow these, and so need no skipping. With sample_id_all, the
// kernel's other records end with: pid,tid time id stream_id cpu identifier.
#include "trace/perf_record.h"

#include <sys/mman.h>

// Newer than some systems' <linux/perf_event.h>.
enum { BRANCH_COUNTERS = 1 << 19, FORMAT_LOST = 1 << 4, MAX_BUILD_ID = 20 };
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

uint64_t perf_sample_time(const struct perf_events *events, struct bytes body)
{
    const struct perf_event *event = perf_events_of_sample(events, body);
    if (!event)
        return 0;
    struct cursor c = cursor_at(body, event->time_offset);
    return cursor_u64(&c);
}

static const void *take_array(struct cursor *c, uint64_t count, size_t item_size)
{
    return cursor_bytes(c, saturating_multiply(count, item_size)).data;
}

static void skip_read_values(struct cursor *c, uint64_t format)
{
    uint64_t times = format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
    uint64_t extras = format & (PERF_FORMAT_ID | FORMAT_LOST);
    uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(c) : 1;
    take_array(c, (uint64_t)__builtin_popcountll(times), 8);
    take_array(c, count, 8 * (1 + (size_t)__builtin_popcountll(extras)));
}

// Markers, which are small negative numbers, say whose frames follow. The user's come last, so a
// stack that starts with them has no other marker. In the rest, they are squeezed out in place.
static void take_frames(struct cursor *c, struct sample *sample)
{
    uint64_t count = cursor_u64(c);
    uint64_t *frames = (uint64_t *)take_array(c, count, 8);
    if (!frames || !count)
        return;
    if (frames[0] == PERF_CONTEXT_USER) {
        sample->frames = frames + 1;
        sample->frame_count = (uint32_t)count - 1;
        return;
    }
    sample->frames = frames;
    for (size_t i = 0; i < count && frames[i] != CONTEXT_USER_DEFERRED; i++)
        if (frames[i] < PERF_CONTEXT_MAX)
            frames[sample->frame_count++] = frames[i];
}

static void take_branches(struct cursor *c, uint64_t options, struct sample *sample)
{
    uint64_t count = cursor_u64(c);
    if (options & PERF_SAMPLE_BRANCH_HW_INDEX)
        cursor_skip(c, 8);
    sample->branches = take_array(c, count, sizeof(struct branch));
    sample->branch_count = (uint32_t)count;
    if (options & BRANCH_COUNTERS)
        take_array(c, count, 8);
}

static const struct user_state *
take_user_state(struct cursor *c, const struct perf_event_attr *attr, struct user_state *state)
{
    if (cursor_u64(c) == PERF_SAMPLE_REGS_ABI_NONE)
        return NULL;
    *state = (struct user_state){.register_mask = attr->sample_regs_user};
    state->registers = take_array(c, (uint64_t)__builtin_popcountll(state->register_mask), 8);
    if (attr->sample_type & PERF_SAMPLE_STACK_USER) {
        state->stack = cursor_bytes(c, cursor_u64(c));
        uint64_t real = state->stack.size ? cursor_u64(c) : 0;
        state->stack.size = MIN(state->stack.size, real);
    }
    return state;
}

// Returns the time stamp.
static uint64_t take_fixed_fields(struct cursor *c, const struct perf_event *event,
                                  struct sample *sample, struct origin *origin)
{
    uint64_t type = event->attr.sample_type;
    cursor_skip(c, type & PERF_SAMPLE_IDENTIFIER ? 8 : 0);
    if (type & PERF_SAMPLE_IP)
        sample->ip = cursor_u64(c);
    origin->pid = type & PERF_SAMPLE_TID ? (int32_t)cursor_u32(c) : UNKNOWN_PID;
    origin->tid = type & PERF_SAMPLE_TID ? (int32_t)cursor_u32(c) : UNKNOWN_PID;
    uint64_t time = type & PERF_SAMPLE_TIME ? cursor_u64(c) : 0;
    cursor_skip(c, event->fixed_size - c->pos);
    return time;
}

static void take_sized_fields(struct cursor *c, const struct perf_event_attr *attr,
                              struct sample *sample, struct user_state *user)
{
    if (attr->sample_type & PERF_SAMPLE_READ)
        skip_read_values(c, attr->read_format);
    if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
        take_frames(c, sample);
    if (attr->sample_type & PERF_SAMPLE_RAW) {
        cursor_skip(c, cursor_u32(c));
        cursor_skip(c, -c->pos % 8);
    }
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
        take_branches(c, attr->branch_sample_type, sample);
    if (attr->sample_type & PERF_SAMPLE_REGS_USER)
        sample->user = take_user_state(c, attr, user);
}

static bool is_from_guest(const struct record *record)
{
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}

// Flattened, it keeps its cursor in registers.
__attribute__((flatten)) struct error *perf_sample_add(const struct perf_events *events,
                                                       uint8_t *bytes, uint64_t position,
                                                       uint64_t visible, struct lane *lane)
{
    struct record record = record_at(bytes);
    // Some of perf's own records have odd sizes. The body is then moved back, over its header.
    size_t skew = (uintptr_t)bytes % 8;
    if (skew)
        record.body.data =
            memmove(bytes + RECORD_HEADER_SIZE - skew, record.body.data, record.body.size);

    const struct perf_event *event = perf_events_of_sample(events, record.body);
    struct cursor c = cursor_at(record.body, 0);
    struct origin origin = {.visible = visible, .guest = is_from_guest(&record)};
    if (event) {
        struct sample *sample = &lane->batch[lane->batched];
        *sample = (struct sample){.repeat = 1};
        uint64_t time = take_fixed_fields(&c, event, sample, &origin);
        take_sized_fields(&c, &event->attr, sample, &lane->user_states[lane->batched]);
        origin.when = moment_at(events->untimed ? 0 : time, position);
        origin.event = (uint32_t)(event - events->list.items);
        origin.other_event = !event->chosen;
    }
    if (event && !c.overrun)
        return lane_add(lane, &origin);
    lane_drop_malformed(lane, position, 1);
    return NULL;
}

// MMAP:  pid:u32 tid:u32 start size offset path
// MMAP2: the same, but before the path 24 bytes of inode or build id, prot:u32 flags:u32
// Returns whether it maps code.
static bool take_mapping(struct cursor *c, const struct record *record, struct change *out)
{
    out->kind = CHANGE_MAP;
    out->pid = (int32_t)cursor_u32(c);
    out->tid = (int32_t)cursor_u32(c);
    out->start = cursor_u64(c);
    out->size = cursor_u64(c);
    out->file_offset = cursor_u64(c);
    bool code = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
    if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
        out->pid = KERNEL_PID;
    if (record->type == PERF_RECORD_MMAP2) {
        size_t id_size = cursor_u32(c) & 0xff;
        struct bytes id = cursor_bytes(c, MAX_BUILD_ID);
        if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
            out->build_id = (struct bytes){id.data, MIN(id_size, id.size)};
        uint32_t protection = cursor_u32(c); // perf leaves it 0 in some records that it makes.
        code &= !protection || protection & PROT_EXEC;
        cursor_skip(c, 4);
    }
    out->name = cursor_string(c);
    return code;
}

// COMM: pid:u32 tid:u32 name
static void take_name(struct cursor *c, const struct record *record, struct change *out)
{
    out->kind = record->misc & PERF_RECORD_MISC_COMM_EXEC ? CHANGE_EXEC : CHANGE_RENAME;
    out->pid = (int32_t)cursor_u32(c);
    out->tid = (int32_t)cursor_u32(c);
    out->name = cursor_string(c);
}

// FORK: pid:u32 parent_pid:u32 tid:u32 parent_tid:u32 time
static void take_fork(struct cursor *c, const struct record *record, struct change *out)
{
    out->kind = record->misc & PERF_RECORD_MISC_FORK_EXEC ? CHANGE_EXIST : CHANGE_FORK;
    out->pid = (int32_t)cursor_u32(c);
    out->parent_pid = (int32_t)cursor_u32(c);
    out->tid = (int32_t)cursor_u32(c);
    out->parent_tid = (int32_t)cursor_u32(c);
}

static uint64_t trailing_time(const struct perf_events *events, struct bytes body)
{
    if (events->untimed || !events->list.count)
        return 0;
    const struct perf_event *event = perf_events_of_record(events, body);
    size_t after = field_bytes(event ? event : events->list.items,
                               PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
                                   PERF_SAMPLE_IDENTIFIER);
    struct cursor c = cursor_at(body, body.size - after - 8);
    uint64_t time = cursor_u64(&c);
    return time == UINT64_MAX ? 0 : time; // Both mean "none" in the records that perf makes.
}

enum change_status perf_change_decode(const struct perf_events *events, const struct record *record,
                                      uint64_t position, struct change *out)
{
    *out = (struct change){.when = moment_at(trailing_time(events, record->body), position)};
    struct cursor c = cursor_at(record->body, 0);
    bool matters = !is_from_guest(record);
    if (record->type == PERF_RECORD_COMM)
        take_name(&c, record, out);
    else if (record->type == PERF_RECORD_FORK)
        take_fork(&c, record, out);
    else
        matters &= take_mapping(&c, record, out);
    if (c.overrun)
        return CHANGE_MALFORMED;
    return matters ? CHANGE_FOUND : CHANGE_NONE;
}
