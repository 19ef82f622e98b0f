#include "burst/segments.h"

#include "base/numbers.h"

#include <limits.h>

static bool announce(struct burst_output *output, const struct segment *segment)
{
    size_t length = 0;
    while (length < PATH_MAX - 1 && ((const volatile char *)segment->path)[length])
        length++;
    size_t words = (sizeof(struct burst_mapping) + length) / 8 + 1;
    if (output->word_count + words > BURST_WORDS)
        return false;
    struct burst_mapping *mapping = (struct burst_mapping *)&output->words[output->word_count];
    uint64_t slack = segment->start % PAGE;
    *mapping = (struct burst_mapping){
        .item = {BURST_MAPPING, (uint16_t)words},
        .build_id_size = (uint32_t)MIN(segment->build_id.size, BURST_BUILD_ID_SIZE),
        .start = segment->start - slack,
        .size = roundup(segment->end - segment->start + slack, PAGE),
        .file_offset = segment->file_offset - slack};
    memcpy(mapping->build_id, segment->build_id.data, mapping->build_id_size);
    memcpy(mapping->path, segment->path, length);
    mapping->path[length] = '\0';
    output->word_count += words;
    return true;
}

const struct segment *segments_find(struct segments *segments, uint64_t address)
{
    for (size_t i = 0; i < segments->count; i++)
        if (address >= segments->items[i].start && address < segments->items[i].end)
            return &segments->items[i];
    if (segments->count == MAX_SEGMENTS)
        return NULL;
    struct memory *memory = segments->memory;
    struct segment *segment = &segments->items[segments->count];
    vectors_save(memory->vectors);
    bool found = memory->program->find_code(memory->program, memory, address, segment);
    vectors_restore(memory->vectors);
    if (!found || !announce(segments->output, segment))
        return NULL;
    segments->count++;
    return segment;
}
