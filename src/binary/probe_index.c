// Finds where each descriptor and each top-level record of probes starts, and checks their form.
// Nothing says how long a record is, so all must be walked; but nothing inside one is kept.
#include "binary/probe_format.h"

#include "base/sort.h"

bool binary_probe_checksum(const struct binary *binary, uint64_t guid, uint64_t *checksum)
{
    const struct descriptor_map_entry *entry =
        descriptor_map_find(&binary->probes.descriptors, guid);
    if (entry)
        *checksum = descriptor_at(&binary->probes, entry->value.offset).checksum;
    return entry;
}

bool binary_has_probes_in(const struct binary *binary, const struct function *function)
{
    return binary->function_states.items[function->id].record_count;
}

struct error *index_probe_descriptors(struct binary *binary)
{
    struct probe_index *index = &binary->probes;
    for (struct cursor c = cursor_at(index->descriptors_section, 0); cursor_left(&c);) {
        uint64_t offset = c.pos;
        struct probe_descriptor descriptor = read_descriptor(&c);
        if (c.overrun)
            return elf_damaged(index->elf, ".pseudo_probe_desc", offset, "a descriptor ends early");
        size_t known = index->descriptors.count;
        struct descriptor_map_entry *entry =
            descriptor_map_put(&index->descriptors, descriptor.guid);
        TRY_ALLOC(entry);
        if (index->descriptors.count > known)
            entry->value.offset = offset;
        else if (descriptor_at(index, entry->value.offset).checksum != descriptor.checksum)
            entry->value.has_rival = true;
    }
    input_release(&index->elf->input, index->descriptors_section);
    return NULL;
}

struct error *hash_symbols(struct binary *binary)
{
    for (size_t i = 0; i < binary->symbols.count; i++) {
        const struct code_symbol *symbol = &binary->symbols.items[i];
        if (symbol->name[0] == '$' && !symbol->is_function) // Marks code or data on AArch64.
            continue;
        struct guid_map_entry *entry =
            guid_map_put(&binary->probes.symbols, guid_of(symbol->name, strlen(symbol->name)));
        TRY_ALLOC(entry);
        entry->value = symbol->address;
    }
    return NULL;
}

struct scan {
    struct cursor cursor;
    uint64_t running_address;
    bool old_form; // An absolute address has been seen.
};

// Walks one top-level record.
__attribute__((flatten)) static struct record_start scan_record(const struct probe_index *index,
                                                                struct scan *scan)
{
    struct cursor c = scan->cursor;
    struct record_start record = {.offset = c.pos, .code_address = UNKNOWN_SYMBOL};
    struct record_header header = read_record_header(&c);
    record.guid = header.guid;
    uint64_t running = symbol_address(index, header.guid);
    bool placed = running != UNKNOWN_SYMBOL && !scan->old_form;
    if (placed)
        record.code_address = running;
    if (scan->old_form)
        running = scan->running_address;
    record.running_address = running;

    for (uint64_t records_left = header.inlinee_count;; records_left += header.inlinee_count - 1) {
        record.record_count++;
        record.probe_count += header.probe_count;
        for (uint64_t i = 0; i < header.probe_count; i++) {
            struct raw_probe probe = read_probe(&c);
            running = advance(index, running, probe);
            if (!(probe.flags & PROBE_HAS_DELTA)) {
                scan->old_form |= !is_sentinel(probe);
                placed = false;
            }
            if (!placed)
                record.code_address = running;
            placed = true;
        }
        if (!records_left || c.overrun)
            break;
        cursor_uleb128(&c);
        header = read_record_header(&c);
    }
    scan->cursor = c;
    scan->running_address = running;
    return record;
}

static struct error *mark_last_records(struct probe_index *index)
{
    struct guid_map seen = {0};
    bool stored = true;
    for (size_t i = index->records.count; stored && i--;) {
        size_t known = seen.count;
        stored = guid_map_put(&seen, index->records.items[i].guid);
        index->records.items[i].is_last_of_guid = seen.count > known;
    }
    guid_map_deinit(&seen);
    return stored ? NULL : error_no_memory();
}

struct error *index_probe_records(struct binary *binary)
{
    struct probe_index *index = &binary->probes;
    struct scan scan = {.cursor = cursor_at(index->records_section, 0)};
    while (cursor_left(&scan.cursor)) {
        struct record_start record = scan_record(index, &scan);
        if (scan.cursor.overrun)
            return elf_damaged(index->elf, ".pseudo_probe", record.offset, "a record ends early");
        TRY_ALLOC(VEC_PUSH(&index->records, record));
    }
    input_release(&index->elf->input, index->records_section);
    return mark_last_records(index);
}

static int compare_records(const void *left, const void *right)
{
    const struct record_start *a = left;
    const struct record_start *b = right;
    return a->function != b->function ? COMPARE(a->function, b->function)
                                      : COMPARE(a->offset, b->offset);
}

DEFINE_SORT(sort_records, struct record_start, compare_records)

void assign_probe_records(struct binary *binary)
{
    struct probe_index *index = &binary->probes;
    size_t kept = 0;
    for (size_t i = 0; i < index->records.count; i++) {
        struct record_start record = index->records.items[i];
        const struct function_range *range = binary_range_at(binary, record.code_address);
        if (range) { // Else the linker discarded its code.
            record.function = range->function->id;
            index->records.items[kept++] = record;
        }
    }
    index->records.count = kept;
    sort_records(index->records.items, index->records.count);
    for (size_t i = 0; i < kept; i++) {
        struct function_state *state =
            &binary->function_states.items[index->records.items[i].function];
        if (!state->record_count++)
            state->first_record = (uint32_t)i;
    }
}
