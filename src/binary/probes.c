// Decodes the probes of one function. The index has already checked the form of its records.
#include "binary/probe_format.h"

#include "base/sort.h"

// A record whose inlinees are being read.
struct open_record {
    const struct probe_record *record; // NULL if it or a caller has no descriptor.
    uint64_t inlinees_left;
};

struct probe_reader {
    struct binary *binary;
    struct cursor cursor;
    uint64_t running_address;
    size_t without_descriptor;
    VEC(struct open_record) open_records;
    VEC(struct probe) probes;
    // What is left of the memory for this top-level record.
    struct probe_record *next_record;
    struct location *next_location;
};

static int compare_locations(const void *left, const void *right)
{
    return COMPARE(location_rank(*(const struct location *)left),
                   location_rank(*(const struct location *)right));
}

DEFINE_SORT(sort_locations, struct location, compare_locations)

static uint32_t sort_distinct(struct location *locations, size_t count)
{
    sort_locations(locations, count);
    uint32_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!kept || !location_equal(locations[kept - 1], locations[i]))
            locations[kept++] = locations[i];
    return kept;
}

// `record` is NULL if the probes are to be passed over.
__attribute__((flatten)) static void read_probes(struct probe_reader *reader,
                                                 struct probe_record *record, uint64_t count)
{
    struct cursor c = reader->cursor;
    size_t kept = 0;
    for (uint64_t i = 0; i < count; i++) {
        struct raw_probe raw = read_probe(&c);
        reader->running_address = advance(&reader->binary->probes, reader->running_address, raw);
        unsigned kind = raw.flags & PROBE_KIND_MASK;
        if (raw.flags & PROBE_NOT_COUNTED || kind > PROBE_DIRECT_CALL ||
            raw.at.offset > LARGEST_PROBE_INDEX)
            continue;
        if (!record) {
            reader->without_descriptor++;
            continue;
        }
        reader->next_location[kept++] = raw.at;
        reader->probes.items[reader->probes.count++] =
            (struct probe){reader->running_address, record, raw.at, (enum probe_kind)kind};
    }
    reader->cursor = c;
    if (record) {
        record->locations = reader->next_location;
        record->location_count = sort_distinct(reader->next_location, kept);
        reader->next_location += record->location_count;
    }
}

static struct error *describe(struct binary *binary, struct descriptor_state *state,
                              struct probe_record *record)
{
    struct probe_descriptor descriptor = descriptor_at(&binary->probes, state->offset);
    if (!state->name) {
        const struct name *name =
            binary_intern(binary, (const char *)descriptor.name.data, descriptor.name.size);
        TRY_ALLOC(name);
        state->name = name;
    }
    record->scope.function = state->name;
    record->checksum = descriptor.checksum;
    return NULL;
}

// Reads a record up to its inlinees, as the next inlinee of the innermost open one if there is any.
static struct error *open_record(struct probe_reader *reader)
{
    struct scope scope = {0};
    bool usable = true;
    if (reader->open_records.count) {
        struct open_record *caller = &VEC_LAST(&reader->open_records);
        caller->inlinees_left--;
        usable = caller->record;
        scope.caller = usable ? &caller->record->scope : NULL;
        scope.call_site.offset = (uint32_t)cursor_uleb128(&reader->cursor);
        scope.depth = (uint32_t)reader->open_records.count;
    }
    struct record_header header = read_record_header(&reader->cursor);
    struct probe_record *record = NULL;
    struct descriptor_map_entry *described =
        usable ? descriptor_map_find(&reader->binary->probes.descriptors, header.guid) : NULL;
    if (described) {
        record = reader->next_record++;
        record->scope = scope;
        TRY(describe(reader->binary, &described->value, record));
    }
    read_probes(reader, record, header.probe_count);
    TRY_ALLOC(VEC_PUSH(&reader->open_records, (struct open_record){record, header.inlinee_count}));
    return NULL;
}

static struct error *read_top_level_record(struct probe_reader *reader,
                                           const struct record_start *start)
{
    reader->cursor = cursor_at(reader->binary->probes.records_section, start->offset);
    reader->running_address = start->running_address;
    size_t probes = start->probe_count;
    reader->next_record =
        binary_alloc(reader->binary, start->record_count, sizeof *reader->next_record);
    reader->next_location = binary_alloc(reader->binary, probes, sizeof *reader->next_location);
    TRY_ALLOC(reader->next_record && reader->next_location &&
              VEC_RESERVE(&reader->probes, reader->probes.count + probes));
    reader->next_record->is_last_of_function = start->is_last_of_guid;
    do {
        TRY(open_record(reader));
        while (reader->open_records.count && !VEC_LAST(&reader->open_records).inlinees_left)
            reader->open_records.count--;
    } while (reader->open_records.count);
    return NULL;
}

// One pass of a radix sort, on the byte at `shift` in each probe's distance from `lowest`.
static void deal(const struct probe *from, struct probe *to, size_t count, uint64_t lowest,
                 unsigned shift)
{
    size_t next[256] = {0};
    for (size_t i = 0; i < count; i++)
        next[(uint8_t)((from[i].address - lowest) >> shift)]++;
    for (size_t digit = 0, start = 0; digit < COUNT_OF(next); digit++) {
        size_t size = next[digit];
        next[digit] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++)
        to[next[(uint8_t)((from[i].address - lowest) >> shift)]++] = from[i];
}

// A stable sort by address, which leaves `from` in disorder. Most functions need two passes.
static void sort_into(struct probe *from, struct probe *result, size_t count)
{
    if (!count)
        return;
    uint64_t lowest = UINT64_MAX;
    uint64_t highest = 0;
    for (size_t i = 0; i < count; i++) {
        lowest = MIN(lowest, from[i].address);
        highest = MAX(highest, from[i].address);
    }
    struct probe *to = result;
    for (unsigned shift = 0; shift < 64 && (highest - lowest) >> shift; shift += 8) {
        deal(from, to, count, lowest, shift);
        struct probe *dealt = to;
        to = from;
        from = dealt;
    }
    if (from != result)
        memcpy(result, from, count * sizeof *result);
}

// Of threads that race here, the first to finish supplies the probes that all use.
static struct error *read_function(struct probe_reader *reader, struct function_state *state)
{
    struct binary *binary = reader->binary;
    for (size_t i = 0; i < state->record_count; i++)
        TRY(read_top_level_record(reader, &binary->probes.records.items[state->first_record + i]));
    struct probes *probes = binary_alloc(binary, 1, sizeof *probes);
    struct probe *items = binary_alloc(binary, reader->probes.count, sizeof *items);
    TRY_ALLOC(probes && items);
    sort_into(reader->probes.items, items, reader->probes.count);
    *probes = (struct probes){items, reader->probes.count};
    state->probes_without_descriptor = reader->without_descriptor;
    const struct probes *none = NULL;
    atomic_compare_exchange_strong(&state->probes, &none, probes);
    return NULL;
}

struct error *binary_probes(struct binary *binary, const struct function *function,
                            struct probes *out)
{
    struct function_state *state = &binary->function_states.items[function->id];
    if (!state->probes) {
        struct probe_reader reader = {.binary = binary};
        struct error *error = read_function(&reader, state);
        VEC_FREE(&reader.open_records);
        VEC_FREE(&reader.probes);
        note_decoded_function(binary);
        TRY(error);
    }
    *out = *state->probes;
    return NULL;
}

struct error *binary_probes_at(struct binary *binary, uint64_t address, struct probes *out)
{
    *out = (struct probes){0};
    const struct function_range *range = binary_range_at(binary, address);
    if (!range)
        return NULL;
    struct probes all;
    TRY(binary_probes(binary, range->function, &all));
    size_t end = COUNT_UP_TO(all.items, all.count, address, address);
    size_t start = end;
    while (start && all.items[start - 1].address == address)
        start--;
    *out = (struct probes){all.items + start, end - start};
    return NULL;
}
