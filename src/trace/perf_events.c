#include "trace/perf_events.h"

#include "base/buffer.h"

#include <inttypes.h>
#include <stdio.h>

struct error *perf_events_add(struct perf_events *events, struct bytes attr, struct bytes ids)
{
    if (events->list.count == MAX_EVENTS)
        return error_new(ERROR_UNSUPPORTED, "more than %d events; record fewer", MAX_EVENTS);
    struct perf_event event = {0};
    memcpy(&event.attr, attr.data, MIN(attr.size, sizeof event.attr));
    event.time_offset =
        (uint8_t)field_bytes(&event, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID);
    uint64_t later = PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                     PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;
    event.fixed_size = (uint8_t)(event.time_offset + field_bytes(&event, later));
    events->untimed |= !event.attr.sample_id_all || !(event.attr.sample_type & PERF_SAMPLE_TIME);
    events->without_pid |= !(event.attr.sample_type & PERF_SAMPLE_TID);
    TRY_ALLOC(VEC_PUSH(&events->list, event));
    for (struct cursor c = cursor_at(ids, 0); cursor_left(&c) >= 8;) {
        struct event_id_map_entry *entry = event_id_map_put(&events->by_id, cursor_u64(&c));
        TRY_ALLOC(entry);
        entry->value = (uint32_t)events->list.count - 1;
    }
    return NULL;
}

struct perf_event *perf_events_find(const struct perf_events *events, uint64_t id)
{
    const struct event_id_map_entry *entry = event_id_map_find(&events->by_id, id);
    return entry ? &events->list.items[entry->value] : NULL;
}

// perf sees to it that the id has the same place in all events. It gives its own records id 0.
static const struct perf_event *event_by_id_at(const struct perf_events *events, struct bytes body,
                                               size_t offset)
{
    const struct perf_event *first = events->list.items;
    if (!(first->attr.sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
        return first;
    struct cursor c = cursor_at(body, offset);
    uint64_t id = cursor_u64(&c);
    return id ? perf_events_find(events, id) : first;
}

const struct perf_event *perf_events_of_sample(const struct perf_events *events, struct bytes body)
{
    const struct perf_event *first = events->list.items;
    if (events->list.count <= 1)
        return first;
    if (first->attr.sample_type & PERF_SAMPLE_IDENTIFIER)
        return event_by_id_at(events, body, 0);
    return event_by_id_at(
        events, body,
        field_bytes(first, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR));
}

const struct perf_event *perf_events_of_record(const struct perf_events *events, struct bytes body)
{
    const struct perf_event *first = events->list.items;
    if (events->list.count <= 1 || !first->attr.sample_id_all)
        return first;
    size_t after = first->attr.sample_type & PERF_SAMPLE_IDENTIFIER
                       ? 0
                       : field_bytes(first, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
    return event_by_id_at(events, body, body.size - after - 8);
}

static bool has_branches(const struct perf_event *event)
{
    return event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK;
}

static enum branch_filter branch_filter_of(const struct perf_event *event)
{
    const uint64_t kinds = PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN |
                           PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_ABORT_TX |
                           PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_IND_JUMP |
                           PERF_SAMPLE_BRANCH_CALL;
    uint64_t filter = has_branches(event) ? event->attr.branch_sample_type : 0;
    if (filter & PERF_SAMPLE_BRANCH_CALL_STACK)
        return BRANCHES_CALL_STACK;
    return filter & kinds && !(filter & PERF_SAMPLE_BRANCH_ANY) ? BRANCHES_SOME : BRANCHES_ALL;
}

// How good a profile the event's samples would make.
static int merit(const struct perf_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY)
        return 0; // It only carries the mappings.
    if (!attr->sample_period)
        return 1; // It is only read, when its group's leader is sampled.
    if (has_branches(event))
        return branch_filter_of(event) == BRANCHES_ALL ? 5 : 4;
    return attr->freq || attr->sample_period > 1 ? 3 : 2; // Tracepoints and tracers take every hit.
}

struct bytes event_name_stem(struct bytes name)
{
    const uint8_t *slash = memchr(name.data, '/', name.size);
    const uint8_t *start = slash ? slash + 1 : name.data, *end = start;
    while (end < name.data + name.size && *end != '/' && *end != ':')
        end++;
    return (struct bytes){start, (size_t)(end - start)};
}

static struct bytes name_of(const struct perf_event *event)
{
    return (struct bytes){(const uint8_t *)event->name, strlen(event->name)};
}

static bool same_text(struct bytes a, struct bytes b)
{
    return a.size == b.size && !strncasecmp((const char *)a.data, (const char *)b.data, a.size);
}

bool event_name_matches(struct bytes name, const char *wanted)
{
    struct bytes text = {(const uint8_t *)wanted, strlen(wanted)};
    if (name.size > text.size && strchr(":/", name.data[text.size]) &&
        same_text((struct bytes){name.data, text.size}, text))
        return true;
    return same_text(name, text) || same_text(event_name_stem(name), text);
}

static bool has_own_pmu(const struct perf_event *event)
{
    return event->attr.type == PERF_TYPE_RAW || event->attr.type >= PERF_TYPE_MAX;
}

// A generic event has a hybrid CPU's core type in the upper half of its configuration; any other
// has it as its type.
static uint64_t core_type(const struct perf_event *event)
{
    return has_own_pmu(event) ? event->attr.type : event->attr.config >> 32;
}

// How surely two events are one, opened for two core types: 0 if they are not. Each core type may
// have its own name for the event that samples branches.
static int likeness(const struct perf_event *a, const struct perf_event *b)
{
    if (core_type(a) == core_type(b) || merit(a) != merit(b))
        return 0;
    if (has_own_pmu(a) && has_own_pmu(b))
        return same_text(event_name_stem(name_of(a)), event_name_stem(name_of(b)))
                   ? 2
                   : has_branches(a);
    return a->attr.type == b->attr.type && (uint32_t)a->attr.config == (uint32_t)b->attr.config &&
           (a->attr.type == PERF_TYPE_HARDWARE || a->attr.type == PERF_TYPE_HW_CACHE);
}

// Marks `best`, and on each other core type the first of the events that are most like it.
static void mark_on_all_cores(struct perf_events *events, struct perf_event *best)
{
    enum { MAX_CORE_TYPES = 8 };
    struct perf_event *twins[MAX_CORE_TYPES];
    size_t count = 0;
    for (size_t i = 0; i < events->list.count; i++) {
        struct perf_event *event = &events->list.items[i];
        size_t at = 0;
        while (at < count && core_type(twins[at]) != core_type(event))
            at++;
        int rival = at < count ? likeness(best, twins[at]) : 0;
        if (at < MAX_CORE_TYPES && likeness(best, event) > rival) {
            twins[at] = event;
            count = MAX(count, at + 1);
        }
    }
    best->chosen = true;
    while (count)
        twins[--count]->chosen = true;
}

bool perf_events_need_names(const struct perf_events *events, const char *wanted)
{
    const struct perf_event *first = NULL;
    for (size_t i = 0; i < events->list.count; i++) {
        const struct perf_event *event = &events->list.items[i];
        if (has_own_pmu(event) && first && core_type(first) != core_type(event))
            return true;
        first = has_own_pmu(event) ? event : first;
    }
    return wanted;
}

static const char *make_up_name(const struct perf_event_attr *attr, struct arena *arena)
{
    static const char *const hardware[] = {"cycles",       "instructions", "cache-references",
                                           "cache-misses", "branches",     "branch-misses"};
    static const char *const software[] = {"cpu-clock", "task-clock", "page-faults"};
    if (attr->type == PERF_TYPE_HARDWARE && (uint32_t)attr->config < COUNT_OF(hardware))
        return hardware[(uint32_t)attr->config];
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config < COUNT_OF(software))
        return software[attr->config];
    char text[64];
    snprintf(text, sizeof text, "type%" PRIu32 "-config%#llx", attr->type, attr->config);
    return arena_string(arena, text, strlen(text));
}

static struct error *no_such_event(const struct perf_events *events, const char *wanted)
{
    struct buffer names = {0};
    for (size_t i = 0; i < events->list.count; i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", events->list.items[i].name);
    struct error *error =
        error_new(ERROR_BAD_DATA, "no event is called %s; give --event one of: %s", wanted,
                  buffer_string(&names));
    buffer_deinit(&names);
    return error;
}

static void mark_named(struct perf_events *events, const char *wanted)
{
    bool exact = false;
    for (size_t i = 0; i < events->list.count; i++)
        exact |= !strcmp(events->list.items[i].name, wanted);
    for (size_t i = 0; i < events->list.count; i++) {
        struct perf_event *event = &events->list.items[i];
        event->chosen =
            exact ? !strcmp(event->name, wanted) : event_name_matches(name_of(event), wanted);
    }
}

// The kernel gives no branches with a software event, so those need no mark.
static bool is_from_software_recorder(const struct perf_event *event)
{
    return event->attr.type == PERF_TYPE_SOFTWARE &&
           (has_branches(event) || event->attr.config1 == UNWOUND_STACKS_MARK);
}

struct error *perf_events_choose(struct perf_events *events, const char *wanted,
                                 struct arena *arena, struct trace_shape *shape)
{
    struct perf_event *all = events->list.items, *best = NULL;
    for (size_t i = 0; i < events->list.count; i++) {
        if (!all[i].name)
            all[i].name = make_up_name(&all[i].attr, arena);
        TRY_ALLOC(all[i].name);
    }
    if (wanted)
        mark_named(events, wanted);
    for (size_t i = 0; i < events->list.count; i++)
        if ((!wanted || all[i].chosen) && (!best || merit(&all[i]) > merit(best)))
            best = &all[i];
    if (!best)
        return wanted ? no_such_event(events, wanted) : NULL;
    for (size_t i = 0; i < events->list.count; i++)
        all[i].chosen &= merit(&all[i]) == merit(best);
    if (!wanted)
        mark_on_all_cores(events, best);

    shape->has_branches = has_branches(best);
    shape->has_stacks = best->attr.sample_type & PERF_SAMPLE_CALLCHAIN;
    shape->has_stack_dumps = best->attr.sample_type & PERF_SAMPLE_STACK_USER;
    shape->exact_stacks = is_from_software_recorder(best);
    shape->branch_filter = branch_filter_of(best);
    return NULL;
}

void perf_events_deinit(struct perf_events *events)
{
    VEC_FREE(&events->list);
    event_id_map_deinit(&events->by_id);
}
