// A read-only index of one executable, shared library, kernel or module: its segments, functions,
// instructions, source positions and probes. All addresses are link-time ones.
//
// Opening lists the functions. Everything inside a function is decoded when it is first asked for,
// by the thread that asks; any number may ask at once. What is returned lasts until binary_close().
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/location.h"
#include "base/names.h"
#include "base/warnings.h"

struct binary;

struct binary_options {
    const char *debug_path;   // A separate file with the debug information; NULL to look for one.
    const char *package_path; // Likewise for the .dwp file of split DWARF.
    bool ignore_probes;
    bool ignore_symbols; // With probes: take no function from the symbol table that DWARF lacks.
    unsigned threads;
    struct warnings *warnings; // Must outlive the binary.
};

MUST_CHECK struct error *binary_open(const char *path, const struct binary_options *options,
                                     struct binary **out);
void binary_close(struct binary *binary);

// Any sound binary opens. This says why one can give no profile: it is stripped, or has neither
// debug information nor probes.
MUST_CHECK struct error *binary_check_usable(const struct binary *binary);

enum binary_kind { BINARY_PROGRAM, BINARY_KERNEL, BINARY_MODULE };

enum architecture { ARCHITECTURE_X86_64, ARCHITECTURE_AARCH64 };

struct binary_info {
    const char *path;
    const char *debug_path; // The separate debug file in use, or NULL.
    enum binary_kind kind;
    enum architecture architecture;
    struct bytes build_id; // Empty if there is none.
    bool position_independent;
    bool is_executable;   // At a fixed address, or with an interpreter; so no ordinary library.
    bool is_plain_object; // Not linked, and not marked as a kernel module.
    bool has_probes;      // And they are not ignored.
    bool has_debug_info;
    bool flow_sensitive;              // Its discriminators are flow-sensitive ones.
    uint64_t code_start, code_end;    // All instructions lie between these, at most 2 GiB apart.
    uint64_t stubs_start, stubs_size; // The PLT, if no instruction or function counts as in it.
    uint64_t first_code_page; // The first executable segment's address, rounded down to 4096.
    uint64_t first_page;      // Likewise for the first loadable segment above page 0.
};

const struct binary_info *binary_info(const struct binary *binary);

// For `size` bytes of the file, from `offset`, mapped executable at `address`: what to subtract
// from a run-time address to get the link-time one. False if the mapping holds no code of ours.
bool binary_load_bias(const struct binary *binary, uint64_t address, uint64_t size, uint64_t offset,
                      uint64_t *bias);

// The bias for a mapping of the kernel, whose name is "[kernel.kallsyms]_text" or the like.
uint64_t binary_kernel_bias(const struct binary *binary, const char *mapping_name, uint64_t address,
                            uint64_t offset);

enum frame_link { FRAME_UNDESCRIBED, FRAME_UNLINKED, FRAME_LINKED };

// Whether the frame pointer points at the function's own frame when `address` is about to run, by
// the call-frame information. If it does not, a walk of frame pointers misses the caller.
enum frame_link binary_frame_link(struct binary *binary, uint64_t address);

struct frame_pointer_share {
    size_t judged, with_frame_pointer;
};

struct frame_pointer_use {
    struct frame_pointer_share callers, leaves;
};

// Decodes the functions, or some thousands of them spread over a large binary.
struct frame_pointer_use binary_frame_pointer_use(struct binary *binary);

// The name of the vtable (a _ZTV symbol) that holds a data address, or NULL.
const char *binary_vtable_at(const struct binary *binary, uint64_t address);

// Adds a warning for each kind of trouble met in the functions decoded so far. Call it once, last.
void binary_warn_of_doubts(const struct binary *binary);

// Instructions

enum instruction_kind {
    INSTRUCTION_NONE, // No instruction starts here.
    INSTRUCTION_PLAIN,
    INSTRUCTION_CONDITIONAL_JUMP,
    INSTRUCTION_DIRECT_JUMP,
    INSTRUCTION_INDIRECT_JUMP,
    INSTRUCTION_CALL,
    INSTRUCTION_RETURN,
};

struct instruction {
    uint8_t kind; // An enum instruction_kind.
    uint8_t length;
};

// For binary_instruction() alone. A binary starts with one cell for each byte of its code: 0 until
// it is decoded, and then CELL_KNOWN, the kind in bits 4 to 6 and the length below them.
struct code_map {
    uint64_t start, size;
    _Atomic uint8_t *cells;
};

enum { CELL_KNOWN = 0x80 };

__attribute__((cold)) uint8_t binary_decode_cell(struct binary *binary, uint64_t address);

// Takes any address. Once the code around it is decoded, this is one load from a table.
static inline struct instruction binary_instruction(struct binary *binary, uint64_t address)
{
    const struct code_map *map = (const struct code_map *)binary;
    if (address - map->start >= map->size)
        return (struct instruction){INSTRUCTION_NONE, 0};
    uint8_t cell = atomic_load_explicit(&map->cells[address - map->start], memory_order_relaxed);
    if (!cell)
        cell = binary_decode_cell(binary, address);
    return (struct instruction){cell >> 4 & 7, cell & 15};
}

// The first instruction at or after `address`, across gaps and sections; code_end if none.
uint64_t binary_instruction_from(struct binary *binary, uint64_t address);

// The last instruction that starts before `address`, across gaps and sections. False if none.
bool binary_instruction_before(struct binary *binary, uint64_t address, uint64_t *found);

// Where the call or jump at `address` goes. False if it is indirect, or no branch at all.
bool binary_direct_target(struct binary *binary, uint64_t address, uint64_t *target);

// Whether the function around `address` has bytes that the decoder does not know. Boundaries after
// them may be wrong, so this explains a sampled address at which no instruction starts.
bool binary_near_unknown_instruction(struct binary *binary, uint64_t address);

// Functions

// One stretch of a function's code. Ranges have distinct starts.
struct function_range {
    uint64_t start, end;
    const struct function *function;
    bool is_entry;  // A branch to its start is a call.
    bool has_alias; // Several function symbols are at its start.
    // How many units describe it. GNU ld points all copies of an inline function at the one kept.
    uint32_t descriptions;
};

// All code of one name, even from several source files.
struct function {
    const struct name *name;
    const struct function_range *const *ranges;
    uint32_t range_count;
    uint32_t id; // Its index in binary_functions().
};

const struct function *binary_functions(const struct binary *binary, size_t *count);

// The range that starts last at or before `address`, if it holds the address; else NULL.
const struct function_range *binary_range_at(const struct binary *binary, uint64_t address);

// The canonical name by which a call to `address` is counted; NULL if it is no function's entry.
MUST_CHECK struct error *binary_callee_name(struct binary *binary, uint64_t address,
                                            const struct name **out);

// The same, but also for the optimizer's copies of a function, such as `f.specialized.1`.
MUST_CHECK struct error *binary_entered_name(struct binary *binary, uint64_t address,
                                             const struct name **out);

enum unit_place { IN_SAME_UNIT, IN_OTHER_UNIT, IN_UNKNOWN_UNIT };

// Whether some code of `function` was compiled together with `range`, by the debug information.
enum unit_place binary_place_in_unit(const struct function *function,
                                     const struct function_range *range);

// Whether any probes are in the function's code. This decodes nothing.
bool binary_has_probes_in(const struct binary *binary, const struct function *function);

// Source positions and probes

// One copy of a function's body: the function itself, or a place where it was inlined. Debug
// information and probes each have their own trees of scopes. All names come from one table.
struct scope {
    const struct scope *caller; // NULL unless it is inlined.
    const struct name *function;
    // In the caller. Debug information: line offset and raw discriminator. Probes: (index, 0).
    struct location call_site;
    uint32_t depth; // The number of callers.
};

// The instructions from `start` to the next span's have this position.
struct source_span {
    uint64_t start;
    const struct scope *scope; // NULL if they have none.
    struct location at;        // Line offset modulo 65536, and raw discriminator.
};

// Sorted. The first starts at the range's start, and the last ends at its end; there is always one.
struct source_spans {
    const struct source_span *items;
    size_t count;
};

MUST_CHECK struct error *binary_source_spans(struct binary *binary,
                                             const struct function_range *range,
                                             struct source_spans *out);

// The same, but only their scopes mean anything. It reads no line table, which in a large
// program takes half of the time.
MUST_CHECK struct error *binary_scope_spans(struct binary *binary,
                                            const struct function_range *range,
                                            struct source_spans *out);

// The span that holds `address`; NULL if the address has no position.
MUST_CHECK struct error *binary_source_at(struct binary *binary, uint64_t address,
                                          const struct source_span **out);

// For a scope of a span: appends the path of its source file, if that is known, and gives the line
// that its offsets count from.
MUST_CHECK struct error *binary_scope_declaration(const struct scope *scope, struct buffer *path,
                                                  uint32_t *line);

enum { LARGEST_PROBE_INDEX = INT32_MAX }; // Compilers stop at 65535; larger ones are damage.

enum probe_kind { PROBE_BLOCK, PROBE_INDIRECT_CALL, PROBE_DIRECT_CALL };

// The index of the probe that a call's DWARF discriminator holds.
static inline uint32_t probe_index_in(uint32_t discriminator)
{
    return discriminator >> 3 & (discriminator >> 28 & 1 ? 0x1fff : 0xffff);
}

// The probes of one scope, as one record of .pseudo_probe lists them.
struct probe_record {
    struct scope scope; // First, so that `scope.caller` points at the caller's record too.
    uint64_t checksum;
    const struct location *locations; // Of all its probes, sorted and distinct.
    uint32_t location_count;
    bool is_last_of_function; // It is top-level, and no later top-level record has its GUID.
};

struct probe {
    uint64_t address;
    const struct probe_record *record;
    struct location at; // Index and discriminator.
    enum probe_kind kind;
};

// Sorted by address, and then in the order of the section.
struct probes {
    const struct probe *items;
    size_t count;
};

// The probes in the records of `function`.
MUST_CHECK struct error *binary_probes(struct binary *binary, const struct function *function,
                                       struct probes *out);

// Those of them, for the function that holds `address`, that are at that address.
MUST_CHECK struct error *binary_probes_at(struct binary *binary, uint64_t address,
                                          struct probes *out);

// The checksum in the probe descriptor of that GUID. False if there is none.
bool binary_probe_checksum(const struct binary *binary, uint64_t guid, uint64_t *checksum);
