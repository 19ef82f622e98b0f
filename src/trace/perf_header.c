//     file     "PERFILE2" header_size attr_size attrs:section data:section unused:section
//              features:256 bits
//     pipe     "PERFILE2" 16, and then records
//     section  offset size
//     attrs    each of attr_size bytes: perf_event_attr ids:section
//
// After a file's data comes one section for each feature that it has, in order of their numbers.
// So a file that comes through a pipe is streamed only if its samples need none of those.
// The layout is the same on 32-bit machines.
#include "trace/perf_header.h"

#include "base/span.h"

enum { PIPE_HEADER_SIZE = 16, SECTION_SIZE = 16, MAX_SECTION = 256 << 20 };
enum { FEATURE_BUILD_ID = 2, FEATURE_EVENT_DESC = 12, FEATURE_DIR_FORMAT = 24 };
enum { BUILD_ID_FIELD = 24, LONGEST_BUILD_ID = 20, MISC_BUILD_ID_SIZE = 1 << 15 };
enum { UPDATE_NAME = 2 };

// How much of a file that comes through a pipe is held, to see whether it can be streamed.
enum { LONGEST_PROLOGUE = 16 << 20, PREVIEWED_RECORDS = 1 << 20 };

// Larger than any file, and smaller than any record's header taken as a number.
#define UNKNOWN_FILE_SIZE (UINT64_C(1) << 47)

struct header_section {
    uint64_t offset, size;
};

static struct header_section take_section(struct cursor *c)
{
    struct header_section section = {.offset = cursor_u64(c)};
    section.size = cursor_u64(c);
    return section;
}

static struct part *main_part(const struct perf_header *header)
{
    return &header->reader->source.parts.items[0];
}

// The caller frees `out->data`, which is NULL if the section is not within the file.
static struct error *load_section(const struct part *part, struct header_section section,
                                  struct bytes *out)
{
    *out = (struct bytes){0};
    if (section.offset < part->head_offset || section.offset > part->file_size ||
        section.size > MIN(part->file_size - section.offset, MAX_SECTION))
        return NULL;
    uint8_t *data = malloc(section.size + 1);
    TRY_ALLOC(data);
    *out = (struct bytes){data, section.size};
    return part_read_all(part, section.offset, data, section.size);
}

static struct error *damaged(const struct perf_header *header, const char *what)
{
    return error_new(ERROR_BAD_DATA,
                     "%s: %s is damaged or cut short; copy or record the file again",
                     header->reader->path, what);
}

static struct error *add_event(struct perf_header *header, struct bytes attr, struct bytes ids)
{
    struct error *error = perf_events_add(&header->events, attr, ids);
    header->reader->history.pooled = header->events.without_pid;
    return error ? error_prefix(error, "%s: ", header->reader->path) : NULL;
}

static struct error *add_events(struct perf_header *header, struct bytes table, size_t entry_size)
{
    uint64_t id_bytes = 0;
    for (struct cursor c = cursor_at(table, 0); cursor_left(&c) >= entry_size;) {
        struct bytes attr = cursor_bytes(&c, entry_size - SECTION_SIZE), ids;
        struct error *error = load_section(main_part(header), take_section(&c), &ids);
        id_bytes += ids.size;
        if (!error && (!ids.data || id_bytes > main_part(header)->file_size))
            error = damaged(header, "the list of event ids");
        if (!error)
            error = add_event(header, attr, ids);
        free((void *)ids.data);
        TRY(error);
    }
    return NULL;
}

static struct error *read_events(struct perf_header *header, struct header_section section,
                                 uint64_t entry_size)
{
    struct bytes table;
    struct error *error = load_section(main_part(header), section, &table);
    if (!error && (entry_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE || table.size < entry_size))
        error = damaged(header, "the list of events");
    if (!error)
        error = add_events(header, table, entry_size);
    free((void *)table.data);
    return error;
}

static bool is_zero(const uint8_t *bytes, size_t size)
{
    return !bytes[0] && !memcmp(bytes, bytes + 1, size - 1);
}

// pid:u32 id:20 bytes id_size:u8 padding:3 bytes path
static struct error *add_build_id(struct perf_header *header, const struct record *record,
                                  bool *sound)
{
    struct cursor c = cursor_at(record->body, 4);
    struct bytes id = cursor_bytes(&c, BUILD_ID_FIELD), path = cursor_string(&c);
    *sound = !c.overrun;
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (c.overrun || !id.data || mode >= PERF_RECORD_MISC_GUEST_KERNEL ||
        is_zero(id.data, LONGEST_BUILD_ID))
        return NULL;
    if (record->misc & MISC_BUILD_ID_SIZE)
        id.size = MIN(id.data[LONGEST_BUILD_ID], LONGEST_BUILD_ID);
    else // Old perf gives no size, and pads the usual shorter ids with zeros.
        id.size = is_zero(id.data + 8, 12) ? 8 : is_zero(id.data + 16, 4) ? 16 : LONGEST_BUILD_ID;
    return history_set_build_id(&header->reader->history, path, id);
}

static struct error *add_build_ids(struct perf_header *header, struct bytes table)
{
    bool sound = table.data != NULL;
    for (size_t at = 0; sound && at < table.size;) {
        sound = table.size - at >= RECORD_HEADER_SIZE;
        struct record record = sound ? record_at(table.data + at) : (struct record){0};
        sound = record.size >= RECORD_HEADER_SIZE && record.size <= table.size - at;
        if (sound)
            TRY(add_build_id(header, &record, &sound));
        at += record.size;
    }
    if (!sound)
        warnings_add(header->reader->options.warnings,
                     "%s: the table of build ids is damaged, so binaries may be matched by name "
                     "alone; make sure that yours is the one that was recorded",
                     header->reader->path);
    return NULL;
}

static struct error *set_name(struct perf_header *header, struct perf_event *event,
                              struct bytes name)
{
    if (event && name.size && name.data[0]) {
        event->name = arena_string(&header->reader->summary->arena, (const char *)name.data,
                                   strnlen((const char *)name.data, name.size));
        TRY_ALLOC(event->name);
    }
    return NULL;
}

// count:u32 attr_size:u32, and for each event: attr id_count:u32 name_size:u32 name ids
static struct error *add_event_names(struct perf_header *header, struct bytes table)
{
    struct cursor c = cursor_at(table, 0);
    uint32_t count = cursor_u32(&c), attr_size = cursor_u32(&c);
    for (size_t i = 0; i < MIN(count, header->events.list.count); i++) {
        cursor_skip(&c, attr_size);
        uint64_t id_count = cursor_u32(&c);
        struct bytes name = cursor_bytes(&c, cursor_u32(&c));
        struct cursor ids = cursor_at(cursor_bytes(&c, id_count * 8), 0);
        struct perf_event *event = perf_events_find(&header->events, cursor_u64(&ids));
        TRY(set_name(header, event ? event : &header->events.list.items[i], name));
    }
    return NULL;
}

static struct error *read_feature(struct perf_header *header, uint64_t features, unsigned number,
                                  struct error *(*add)(struct perf_header *, struct bytes))
{
    if (!(features >> number & 1))
        return NULL;
    const struct part *part = main_part(header);
    uint64_t index = (uint64_t)__builtin_popcountll(features & ((1ULL << number) - 1));
    uint8_t entry[SECTION_SIZE];
    size_t got;
    TRY(part_read(part, part->end + index * SECTION_SIZE, entry, sizeof entry, &got));
    struct cursor c = cursor_at((struct bytes){entry, got}, 0);
    struct header_section section = take_section(&c);
    struct bytes content = {0};
    struct error *error = c.overrun ? NULL : load_section(part, section, &content);
    if (!error)
        error = add(header, content);
    free((void *)content.data);
    return error;
}

static struct error *read_features(struct perf_header *header, uint64_t features)
{
    TRY(read_feature(header, features, FEATURE_BUILD_ID, add_build_ids));
    return read_feature(header, features, FEATURE_EVENT_DESC, add_event_names);
}

static void warn_of_cut(const struct perf_header *header)
{
    warnings_add(header->reader->options.warnings,
                 "%s: the file is cut short, so only its whole records are used; copy it again to "
                 "get the rest",
                 main_part(header)->path);
}

static struct error *locate_records(struct perf_header *header, struct header_section data)
{
    struct part *part = main_part(header);
    uint64_t file_size = part->seekable ? part->file_size : UNKNOWN_FILE_SIZE;
    part->offset = data.offset;
    // If there really are no records, a feature's offset comes next. No record's header is so
    // small.
    uint64_t next = 0;
    size_t got;
    TRY(part_read(part, data.offset, &next, sizeof next, &got));
    header->unfinished =
        data.size ? data.size > file_size - data.offset : next <= data.offset || next > file_size;
    if (!header->unfinished)
        part->end = data.offset + data.size;
    else if (got && data.size)
        warn_of_cut(header);
    else if (got)
        warnings_add(header->reader->options.warnings,
                     "%s: perf was killed or is still writing, so the header gives no data size; "
                     "the whole records are used. Stop perf with Ctrl-C",
                     part->path);
    return NULL;
}

struct file_header {
    uint64_t attr_size, features;
    struct header_section attrs, data;
};

static bool ends_by(struct header_section section, uint64_t end)
{
    return section.offset <= end && section.size <= end - section.offset;
}

// `perf inject` may put the events after the records.
static bool has_events_first(const struct file_header *file, struct bytes head)
{
    if (file->attr_size < SECTION_SIZE || !ends_by(file->attrs, file->data.offset))
        return false;
    struct cursor c =
        cursor_at((struct bytes){head.data + file->attrs.offset, file->attrs.size}, 0);
    while (cursor_skip(&c, file->attr_size - SECTION_SIZE) && cursor_left(&c))
        if (!ends_by(take_section(&c), file->data.offset))
            return false;
    return true;
}

// The first records show it, unless they are compressed. perf also says so in its events.
static bool maps_with_build_ids(const struct perf_events *events, struct bytes records)
{
    bool has_mappings = false;
    for (size_t at = 0; at + RECORD_HEADER_SIZE <= records.size;) {
        struct record record = record_at(records.data + at);
        if (record.type == PERF_RECORD_MMAP2 && record.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
            return true;
        has_mappings |= record.type == PERF_RECORD_MMAP2;
        if (record.size < RECORD_HEADER_SIZE)
            break;
        at += record.size;
    }
    for (size_t i = 0; !has_mappings && i < events->list.count; i++)
        if (events->list.items[i].attr.build_id)
            return true;
    return false;
}

// Whether samples cannot be handed on without something that comes after them.
static bool needs_features_first(const struct perf_header *header, const struct file_header *file)
{
    struct bytes records = span_from(main_part(header)->head, file->data.offset);
    if (file->features >> FEATURE_BUILD_ID & 1 && !maps_with_build_ids(&header->events, records))
        return true;
    return file->features >> FEATURE_EVENT_DESC & 1 &&
           perf_events_need_names(&header->events, header->reader->options.event);
}

// Leaves a pipe as it is if its start holds the events, and else copies it to a file.
static struct error *reach_events(struct perf_header *header, const struct file_header *file)
{
    struct part *part = main_part(header);
    if (part->seekable)
        return NULL;
    if (file->data.offset > LONGEST_PROLOGUE || file->features >> FEATURE_DIR_FORMAT & 1)
        return part_make_seekable(part);
    TRY(part_hold(part, 0, MAX(file->data.offset + PREVIEWED_RECORDS, part->head.size),
                  &header->reader->source.arena));
    bool holds_events = file->data.offset <= part->head.size && has_events_first(file, part->head);
    return holds_events ? NULL : part_make_seekable(part);
}

static struct error *add_siblings(struct perf_header *header)
{
    TRY(source_add_siblings(&header->reader->source));
    if (header->reader->source.parts.count == 1)
        warnings_add(header->reader->options.warnings,
                     "%s: this belongs to a recording that is a directory, whose samples may be in "
                     "files data.N; pass the whole directory",
                     header->reader->path);
    return NULL;
}

struct error *perf_header_read(struct perf_header *header)
{
    struct part *part = main_part(header);
    struct cursor c = cursor_at(part->head, 8);
    header->piped = cursor_u64(&c) == PIPE_HEADER_SIZE;
    if (header->piped) {
        part->offset = PIPE_HEADER_SIZE;
        header->reader->history.awaits_build_ids = true;
        return NULL;
    }
    struct file_header file = {.attr_size = cursor_u64(&c)};
    file.attrs = take_section(&c);
    file.data = take_section(&c);
    cursor_skip(&c, SECTION_SIZE);
    file.features = cursor_u64(&c);
    if (!c.overrun)
        TRY(reach_events(header, &file));
    if (c.overrun || file.data.offset > part->file_size)
        return damaged(header, "the perf.data header");
    TRY(read_events(header, file.attrs, file.attr_size));
    if (!part->seekable && file.data.size && needs_features_first(header, &file))
        TRY(part_make_seekable(part));
    TRY(locate_records(header, file.data));
    if (!header->unfinished && part->seekable)
        TRY(read_features(header, file.features));
    header->trailing_features = file.features;
    header->reader->history.awaits_build_ids = !part->seekable;
    return file.features >> FEATURE_DIR_FORMAT & 1 ? add_siblings(header) : NULL;
}

struct error *perf_header_finish(struct perf_header *header, uint64_t offset)
{
    struct part *part = main_part(header);
    if (header->piped || header->unfinished || part->seekable)
        return NULL;
    header->unfinished = offset < part->end;
    if (header->unfinished) {
        warn_of_cut(header);
        return NULL;
    }
    TRY(part_hold(part, offset, MAX_SECTION, &header->reader->source.arena));
    return read_features(header, header->trailing_features);
}

// perf_event_attr ids, where the attributes state their own size.
static struct error *add_attr_record(struct perf_header *header, struct bytes body)
{
    struct cursor c = cursor_at(body, offsetof(struct perf_event_attr, size));
    size_t size = cursor_u32(&c);
    if (!size)
        size = PERF_ATTR_SIZE_VER0;
    if (size < PERF_ATTR_SIZE_VER0 || size > body.size)
        return damaged(header, "the description of an event");
    return add_event(header, (struct bytes){body.data, size},
                     (struct bytes){body.data + size, body.size - size});
}

struct error *perf_header_add_record(struct perf_header *header, const struct record *record)
{
    struct cursor c = cursor_at(record->body, 0);
    bool sound;
    switch (record->type) {
    case RECORD_ATTR:
        return add_attr_record(header, record->body);
    case RECORD_BUILD_ID:
        return add_build_id(header, record, &sound);
    case RECORD_FEATURE: // number content
        if (cursor_u64(&c) != FEATURE_EVENT_DESC)
            return NULL;
        return add_event_names(header, cursor_bytes(&c, cursor_left(&c)));
    default: // EVENT_UPDATE: kind id content
        if (cursor_u64(&c) != UPDATE_NAME)
            return NULL;
        struct perf_event *event = perf_events_find(&header->events, cursor_u64(&c));
        return set_name(header, event, cursor_string(&c));
    }
}
