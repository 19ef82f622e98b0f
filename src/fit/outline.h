// A binary's functions as its compiler knew them when it applied a profile: before it inlined,
// cloned or split them, and under the names that it looked them up by.
#pragma once

#include "base/map.h"
#include "binary/binary.h"
#include "compiler/compiler.h"
#include "fit/shape.h"

struct outlined {
    const struct name *name;
    uint32_t id;              // Its index in the outline.
    VEC(uint64_t) checksums;  // Of its probes. Target clones have one each.
    VEC(uint32_t) hosts;      // The ranges that hold some of its code.
    size_t hosts_read;        // So many of them are in `shape`.
    struct shape shape;       // Read it through outline_shape().
    const void *unit;         // The first translation unit that has a copy of it.
    bool is_in_several_units; // As an inline function of a header is.
    bool has_symbol;          // Of this very name.
    bool has_other_symbol;    // It is mangled, and the debug information has only the plain name.
};

struct host {
    const struct function_range *range;
    bool is_read;
};

DEFINE_MAP(outlined_map, uint64_t, struct outlined *)

// A zeroed one is empty.
struct outline {
    struct binary *binary;
    struct compiler compiler;
    bool has_lto;
    struct outlined_map functions; // By GUID.

    VEC(struct host) hosts;
    VEC(struct outlined *) by_binary_name; // By the name's id; NULL until it is needed.
    struct gcc_functions *gcc;
    struct names names;
    struct arena arena;
};

// The binary must outlive the outline. Call outline_deinit() whatever the outcome.
MUST_CHECK struct error *outline_init(struct outline *outline, struct binary *binary,
                                      struct compiler compiler, unsigned threads);
void outline_deinit(struct outline *outline);

// The function that a name of a profile stands for, whatever suffix it has; NULL if there is none.
struct outlined *outline_find(const struct outline *outline, const struct name *name);

// Makes `function->shape` that of all its copies together. A call's mark has the callee's id.
MUST_CHECK struct error *outline_shape(struct outline *outline, struct outlined *function);

bool outlined_has_checksum(const struct outlined *function, uint64_t checksum);

// False if the binary shows that the compiler has no body of `callee` where it compiles `caller`.
bool outline_can_inline(const struct outline *outline, const struct outlined *caller,
                        const struct outlined *callee);
