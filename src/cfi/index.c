// The index that a linker would have put in .eh_frame_hdr:
//
//     version encodings:3 frames:s32 count:u32 count x (function:s32 entry:s32)
//
// Its numbers are distances from its own address, which is taken to be that of .eh_frame.
#include "base/numbers.h"
#include "cfi/internal.h"

#include <stdlib.h>

enum { DATA_RELATIVE_SIGNED_4 = 0x3b, PC_RELATIVE_SIGNED_4 = 0x1b, UNSIGNED_4 = 0x03 };

struct index_pair {
    int32_t function, entry;
};

struct made_index {
    uint8_t version, encodings[3];
    int32_t frames;
    uint32_t count;
    struct index_pair pairs[];
};

size_t cfi_index_size(const struct cfi_table *table)
{
    size_t count = 0;
    struct cfi_entry entry;
    for (uint64_t next = 0, at; cfi_next_entry(table, &next, &at, &entry);)
        count++;
    return sizeof(struct made_index) + count * sizeof(struct index_pair);
}

static int compare_pairs(const void *left, const void *right)
{
    const struct index_pair *a = left, *b = right;
    return COMPARE(a->function, b->function);
}

void cfi_make_index(struct cfi_table *table, void *memory)
{
    struct made_index *index = memory;
    *index = (struct made_index){1,
                                 {PC_RELATIVE_SIGNED_4, UNSIGNED_4, DATA_RELATIVE_SIGNED_4},
                                 -(int32_t)offsetof(struct made_index, frames),
                                 0};
    struct cfi_entry entry;
    for (uint64_t next = 0, at; cfi_next_entry(table, &next, &at, &entry);)
        index->pairs[index->count++] =
            (struct index_pair){(int32_t)(entry.start - table->frames.address), (int32_t)at};
    qsort(index->pairs, index->count, sizeof *index->pairs, compare_pairs);
    table->index = (struct cfi_section){
        {memory, sizeof *index + index->count * sizeof *index->pairs}, table->frames.address};
}
