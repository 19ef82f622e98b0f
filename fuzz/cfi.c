// Walks stacks by the call-frame information of an arbitrary file, which is the stack's memory too.
#include "cfi/cfi.h"
#include "fuzz.h"

static bool read_word(void *context, uint64_t address, uint64_t *word)
{
    const struct bytes *file = context;
    struct cursor c = cursor_at(*file, address % (file->size + 1));
    *word = cursor_u64(&c);
    return !c.overrun;
}

// Visits the rows near the table's own address, where the code of a small file is.
static void walk(const struct cfi_table *table, struct bytes file)
{
    enum { REACH = 0x2000, STRIDE = 61, MAX_ROWS = 400 };
    struct cfi_memory memory = {&file, read_word};
    uint64_t address = table->frames.address - REACH;
    for (int rows = 0; rows < MAX_ROWS; rows++) {
        struct cfi_row row;
        if (!cfi_find_row(table, address, &row)) {
            address += STRIDE;
            continue;
        }
        if (address < row.start || address >= row.end || row.end > row.function_end)
            abort();
        struct cfi_frame frame = {.pc = address, .known = UINT32_MAX};
        cfi_row_frame_record(table, &row);
        cfi_step(table, &row, &memory, &frame);
        address = row.end;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes file = {data, size};
    struct cfi_table table;
    if (cfi_table_of_file(file, &table) ||
        cfi_table_at(size & 1 ? CFI_AARCH64 : CFI_X86_64, (struct cfi_section){file, 0x2000},
                     0x2000, &table))
        walk(&table, file);
    return 0;
}
