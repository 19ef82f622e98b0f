// The inside of struct binary, and the steps that build it.
#pragma once

#include "base/map.h"
#include "base/search.h"
#include "binary/binary.h"
#include "binary/debug_files.h"
#include "binary/decoder.h"
#include "cfi/cfi.h"

struct code_section {
    uint64_t start, end;
    const char *name;
    const uint8_t *bytes;
};

// A symbol in an executable section. Instructions are decoded from each one to the next.
struct code_symbol {
    uint64_t address, size;
    const char *name;
    uint32_t section; // An index in `sections`.
    uint32_t order;   // Its index in the symbol table.
    bool is_function;
    bool marks_data;
    atomic_bool has_unknown_instruction;
};

struct vtable {
    uint64_t start, end;
    const char *name;
};

struct range_state {
    struct function_range range; // First, so that a range leads to its state.
    struct dwarf_unit *unit;     // NULL if only the symbol table knows of it.
    uint64_t entry_offset;       // In that unit, or in its split unit.
    _Atomic(const struct source_spans *) spans, scope_spans;
    _Atomic(const struct name *) callee_name;
    atomic_bool has_nameless_frame;
    atomic_bool has_only_line_tables; // Its entry gives no first line.
};

struct dwarf_scope {
    struct scope scope; // First, so that a scope leads to its entry.
    const struct dwarf_unit *unit;
    uint64_t entry_offset;
};

struct function_state {
    uint32_t first_record, record_count; // In the probe index.
    _Atomic(const struct probes *) probes;
    atomic_size_t probes_without_descriptor;
};

// The DWARF entry of a function that has no code of its own: the linker discarded or folded it.
struct unplaced_entry {
    uint64_t size;
    const struct dwarf_unit *unit;
    uint64_t offset;
};

// A top-level record of .pseudo_probe.
struct record_start {
    uint64_t offset, guid;
    uint64_t running_address;           // Where its first delta starts from.
    uint64_t code_address;              // An address in the function that it describes.
    uint64_t record_count, probe_count; // Inlinees included.
    uint32_t function;
    bool is_last_of_guid;
};

struct descriptor_state {
    uint64_t offset;
    bool has_rival;                    // A later descriptor has the same GUID and another checksum.
    _Atomic(const struct name *) name; // NULL until it is first needed.
};

DEFINE_MAP(descriptor_map, uint64_t, struct descriptor_state)
DEFINE_MAP(guid_map, uint64_t, uint64_t)

struct probe_index {
    const struct elf_file *elf;
    struct bytes records_section, descriptors_section;
    struct descriptor_map descriptors;
    struct guid_map symbols;          // To each one's address.
    VEC(struct record_start) records; // By function, and then by offset.
};

struct binary {
    struct code_map code; // First: binary_instruction() relies on it.
    struct binary_info info;
    struct binary_options options;
    struct elf_file elf;
    struct debug_files debug;

    VEC(struct code_section) sections; // Sorted and disjoint.
    VEC(struct code_symbol) symbols;   // By address, and then by name.
    VEC(struct vtable) vtables;        // Sorted.
    VEC(struct range_state) ranges;    // Sorted.
    // For each block of 2^block_bits bytes of code, and one more: the ranges that start before it.
    VEC(uint32_t) ranges_before_block;
    unsigned block_bits;
    VEC(struct function) functions;
    VEC(struct function_state) function_states;
    VEC(struct unplaced_entry) unplaced;
    struct probe_index probes;
    struct x86_memo x86_memo;
    struct cfi_table call_frames;
    bool has_call_frames;
    atomic_uint decodes;

    pthread_mutex_t lock; // Guards these two, which grow as functions are decoded.
    struct names names;
    struct arena arena;
};

// Shared memory (binary.c). Any thread may call these. NULL if memory ran out.

void *binary_alloc(struct binary *binary, size_t count, size_t item_size);
const struct name *binary_intern(struct binary *binary, const char *text, size_t length);

// Now and then lets go of the mapped pages that decoding has read.
void note_decoded_function(struct binary *binary);

// Fills in the kind of the binary and its first pages (placement.c).
void describe_placement(struct binary *binary);

// Symbols and code (symbols.c, code.c)

MUST_CHECK struct error *index_symbols(struct binary *binary, const struct elf_file *elf);

// Fills in where the PLT is, once the functions are known.
void find_stubs(struct binary *binary);

// NULL if `address` is in no executable section.
const struct code_section *section_at(const struct binary *binary, uint64_t address);

// The last symbol at or before `address` in its section, or NULL.
struct code_symbol *symbol_at(const struct binary *binary, uint64_t address);

// Where the next symbol or the end of the section is.
uint64_t symbol_stop(const struct binary *binary, const struct code_symbol *symbol);

// The length of a name without a final .llvm.N and then a final .part.N.
size_t canonical_length(const char *name);

// The length of a symbol's name without the suffixes that mark a part or a clone of a function.
size_t source_name_length(const char *name);

MUST_CHECK struct error *map_code(struct binary *binary);
void unmap_code(struct binary *binary);

// The bytes from `address`, which is in `section`, to the section's end.
struct bytes code_bytes(const struct code_section *section, uint64_t address);

struct decoded decode_instruction(const struct binary *binary, struct bytes code);

// Functions (functions.c)

// What one DWARF entry says of one stretch of code.
struct claim {
    struct address_range range;
    const char *name; // NULL if it is unreadable, or the code was discarded.
    struct dwarf_unit *unit;
    uint64_t entry_offset;
};

typedef VEC(struct claim) claims;

MUST_CHECK struct error *collect_claims(const struct binary *binary, struct dwarf_unit *units,
                                        size_t count, claims *by_unit);

// `by_unit` has one list for each unit of the debug information.
MUST_CHECK struct error *index_functions(struct binary *binary, const claims *by_unit,
                                         size_t unit_count);

bool function_is_named(const struct function *function, const char *text, size_t length);

// Probes (probe_index.c, probes.c)

// These may run beside the reading of DWARF, and the first two at once. The last needs the hashes.
MUST_CHECK struct error *hash_symbols(struct binary *binary);
MUST_CHECK struct error *index_probe_descriptors(struct binary *binary);
MUST_CHECK struct error *index_probe_records(struct binary *binary);

// Gives each record to its function, once both are known.
void assign_probe_records(struct binary *binary);

// Warnings (doubts.c, folding.c)

// How often something was found, and the first function that it was found in.
struct findings {
    size_t count;
    const char *example;
};

static inline void findings_add(struct findings *findings, const char *example)
{
    if (!findings->count++)
        findings->example = example;
}

// "PATH: WHAT: COUNT, such as EXAMPLE; CONSEQUENCE", unless the count is 0.
void findings_warn(const struct binary *binary, const struct findings *findings, const char *what,
                   const char *consequence);

MUST_CHECK struct error *find_folded_functions(const struct binary *binary,
                                               struct findings *findings);
