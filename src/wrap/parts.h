// The parts that a recipe is made of, and their flags for each compiler. A recipe is named by its
// parts, as in "probes+thinlto". Users commit these names, so a name keeps its meaning for good.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "compiler/compiler.h"

// A set of parts has their bits. The empty set is the user's own build, and is named "plain".
enum {
    PART_PROBES = 1 << 0,
    PART_LINES = 1 << 1,
    PART_NO_CONTEXTS = 1 << 2, // The profile is made without the stacks.
    PART_LTO = 1 << 3,
    PART_INLINE = 1 << 4,       // Higher limits for inlining hot calls.
    PART_SECOND_ROUND = 1 << 5, // The profile is of a build that had one already.
    PART_BOLT = 1 << 6,

    PARTS_WITH_PROFILE = PART_PROBES | PART_LINES,
};

// Flags are separated by spaces. The link gets those for compiling too.
struct recipe_part {
    unsigned bit;
    enum compiler_family family; // Unknown stands for any.
    const char *name;
    const char *compile_flags, *link_flags;
    const char *llvm_flag; // For LLVM's passes, from version 14 on, wherever they run. Or NULL.
};

// Steps through the parts of `set` that the family has. Start from NULL; it ends with NULL.
const struct recipe_part *next_part(const struct recipe_part *part, unsigned set,
                                    enum compiler_family family);

void append_recipe_name(struct buffer *text, unsigned set, enum compiler_family family);

// False if the family has no part of some name in it.
bool parts_named(struct bytes name, enum compiler_family family, unsigned *set);
