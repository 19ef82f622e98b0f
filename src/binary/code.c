// The code map: one cell for each byte of code, which says what instruction starts there.
//
// The map starts as untouched zero pages. The first question about an address decodes the stretch
// from the symbol before it to the next, so only sampled functions cost time or memory. A cell is
// written only with its final value, so threads that race here store the same and need no lock.
#include "binary/internal.h"

#include <sys/mman.h>

enum { MAX_INSTRUCTION_LENGTH = 15 };

#define MAX_CODE_SPAN ((uint64_t)2 << 30)

struct error *map_code(struct binary *binary)
{
    if (!binary->sections.count)
        return NULL;
    uint64_t start = binary->sections.items[0].start;
    uint64_t size = VEC_LAST(&binary->sections).end - start;
    if (size > MAX_CODE_SPAN)
        return error_new(ERROR_UNSUPPORTED,
                         "%s: its code spans more than the limit of 2 GiB; link it with its "
                         "executable sections closer together",
                         binary->elf.path);
    // Each page is read before it is written, which in private memory costs two faults and an
    // interrupt on every core.
    void *cells =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    TRY_ALLOC(cells != MAP_FAILED);
    binary->code = (struct code_map){start, size, cells};
    binary->info.code_start = start;
    binary->info.code_end = start + size;
    return NULL;
}

void unmap_code(struct binary *binary)
{
    if (binary->code.cells)
        munmap((void *)binary->code.cells, binary->code.size);
}

struct bytes code_bytes(const struct code_section *section, uint64_t address)
{
    return (struct bytes){section->bytes + (address - section->start), section->end - address};
}

struct decoded decode_instruction(const struct binary *binary, struct bytes code)
{
    return binary->info.architecture == ARCHITECTURE_AARCH64 ? aarch64_decode(code)
                                                             : x86_decode(code);
}

static void set_cell(struct binary *binary, uint64_t address, uint8_t cell)
{
    atomic_store_explicit(&binary->code.cells[address - binary->code.start], cell,
                          memory_order_relaxed);
}

static void decode_symbol(struct binary *binary, struct code_symbol *symbol)
{
    const struct code_section *section = &binary->sections.items[symbol->section];
    uint64_t stop = symbol_stop(binary, symbol);
    for (uint64_t at = symbol->address; at < stop;) {
        struct bytes code = code_bytes(section, at);
        struct instruction found = binary->info.architecture == ARCHITECTURE_AARCH64
                                       ? aarch64_decode(code).instruction
                                       : x86_classify(&binary->x86_memo, code);
        uint64_t next = at + MIN(found.length, stop - at);
        if (found.kind != INSTRUCTION_NONE)
            set_cell(binary, at++, (uint8_t)(CELL_KNOWN | found.kind << 4 | found.length));
        else if (binary_range_at(binary, at))
            symbol->has_unknown_instruction = true;
        while (at < next)
            set_cell(binary, at++, CELL_KNOWN);
    }
}

uint8_t binary_decode_cell(struct binary *binary, uint64_t address)
{
    struct code_symbol *symbol = symbol_at(binary, address);
    if (symbol && !symbol->marks_data)
        decode_symbol(binary, symbol);
    else
        set_cell(binary, address, CELL_KNOWN);
    return binary->code.cells[address - binary->code.start];
}

static bool starts_instruction(struct binary *binary, uint64_t address)
{
    return binary_instruction(binary, address).kind != INSTRUCTION_NONE;
}

uint64_t binary_instruction_from(struct binary *binary, uint64_t address)
{
    if (starts_instruction(binary, address))
        return address;
    const struct code_symbol *symbols = binary->symbols.items;
    size_t before = COUNT_UP_TO(symbols, binary->symbols.count, address, address);
    for (size_t i = MAX(before, 1) - 1; i < binary->symbols.count; i++) {
        uint64_t stop = symbol_stop(binary, &symbols[i]);
        for (uint64_t at = MAX(address, symbols[i].address); at < stop; at++)
            if (starts_instruction(binary, at))
                return at;
    }
    return binary->info.code_end;
}

// The last instruction that starts in [start, end).
static bool last_instruction(struct binary *binary, uint64_t start, uint64_t end, uint64_t *found)
{
    while (end > start) {
        if (starts_instruction(binary, --end)) {
            *found = end;
            return true;
        }
    }
    return false;
}

bool binary_instruction_before(struct binary *binary, uint64_t address, uint64_t *found)
{
    if (last_instruction(binary, address - MIN(address, MAX_INSTRUCTION_LENGTH), address, found))
        return true;
    const struct code_symbol *symbols = binary->symbols.items;
    for (size_t i = COUNT_UP_TO(symbols, binary->symbols.count, address, address); i--;)
        if (last_instruction(binary, symbols[i].address,
                             MIN(address, symbol_stop(binary, &symbols[i])), found))
            return true;
    return false;
}

bool binary_direct_target(struct binary *binary, uint64_t address, uint64_t *target)
{
    if (binary_instruction(binary, address).kind <= INSTRUCTION_PLAIN)
        return false;
    struct decoded decoded =
        decode_instruction(binary, code_bytes(section_at(binary, address), address));
    *target = address + (uint64_t)decoded.displacement;
    return decoded.has_target;
}

bool binary_near_unknown_instruction(struct binary *binary, uint64_t address)
{
    struct code_symbol *symbol = symbol_at(binary, address);
    if (!symbol)
        return false;
    // Whichever thread has decoded the last cell has been through all the others.
    binary_instruction(binary, symbol_stop(binary, symbol) - 1);
    return symbol->has_unknown_instruction;
}
