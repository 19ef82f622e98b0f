// Functions as GCC knows them when it reads a profile, which is not as its debug information
// describes them:
//
//   - It looks a function up by its symbol, but gives no linkage name to one of internal linkage.
//   - It counts lines from the declaration, but gives no such line to a function that it made up,
//     such as a lambda's operator().
//   - It reads the profile before it splits or clones, so `f.part.0` and `f.isra.0` are just `f`.
#pragma once

#include "binary/binary.h"

// An index that one thread uses at a time.
struct gcc_functions;

// With `as_gcc_16`, functions of one name are told apart by their files, and an inlined constructor
// or destructor bears the symbol that is called.
MUST_CHECK struct error *gcc_functions_create(struct binary *binary, bool as_gcc_16,
                                              struct gcc_functions **out);
void gcc_functions_destroy(struct gcc_functions *functions);

// One copy of a function's code, inlined or not. Its hot and cold ranges are the same body.
struct gcc_body {
    uint32_t id;                  // Dense, in the order of being asked for.
    const struct gcc_body *outer; // What it is inlined in, or NULL.
    const struct name *name;      // Of its profile, where it stands.
    const struct name *own_name;  // Of its function's top-level profile.
    uint64_t entry;               // The address at which it is entered.
    uint32_t missing_line;        // Of the declaration, if the debug information lacks it; else 0.
    struct location call_site;    // In `outer`, as gcc_body_location() gives it.
    bool is_in_c;
    bool is_part;              // Split off its function. Entering it is no call of that.
    bool is_recursive;         // It is inlined, at some depth, in its own function.
    bool can_be_repeated;      // GCC 15 and older can tell from a profile to inline it again.
    bool packs_discriminators; // They hold a multiplicity and the number of a copy too.
};

// The body of a span that has a scope. It lasts as long as the binary.
MUST_CHECK struct error *gcc_body_of(struct gcc_functions *functions,
                                     const struct source_span *span, const struct gcc_body **out);

// The location of one of the body's spans as GCC counts lines. The discriminator stays raw.
static inline struct location gcc_body_location(const struct gcc_body *body, struct location at)
{
    return (struct location){(uint16_t)(at.offset - body->missing_line), at.discriminator};
}

// A function of the binary whose symbol is not its name in the source.
struct gcc_alias {
    const struct name *symbol;
    const char *plain_name;
};

const struct gcc_alias *gcc_aliases(const struct gcc_functions *functions, size_t *count);
