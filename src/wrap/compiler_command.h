// What a compiler's command line asks for.
#pragma once

#include "base/arena.h"
#include "base/vec.h"

typedef VEC(const char *) word_list;

enum stripping { STRIP_NOTHING, STRIP_DEBUG, STRIP_ALL };

// Its strings are the command's own, or in the arena. Paths are as they were given.
struct compiler_command {
    word_list words;     // The arguments, without those that make the linker strip.
    size_t end_of_flags; // Where more may go among them.
    word_list sources;   // With headers to precompile. None if it only preprocesses or answers.
    word_list objects;   // And libraries and crates.
    word_list libraries, library_folders; // By -l and -L.
    const char *program;  // The executable or shared library that it links, or NULL.
    const char *output;   // Or NULL.
    const char *crate;    // For rustc.
    const char *metadata; // Likewise: what goes into the hash in its symbols. It is not in `words`.
    const char *level;    // What follows the last -O, or NULL.
    enum stripping stripping;
    bool is_foreign; // Cargo caps the lints of a crate that is not the user's own.
    bool precompiles_header, writes_object;
    bool declines_lto, declines_profile; // By a flag, or by one that LTO would break.
    bool has_lto, has_profile, has_debug_info, chooses_linker, maps_paths;
};

// `arguments` ends with NULL. Release `*out`, which starts zeroed, whether or not these succeed.
MUST_CHECK struct error *parse_cc_command(char **arguments, struct arena *arena,
                                          struct compiler_command *out);
MUST_CHECK struct error *parse_rustc_command(char **arguments, struct arena *arena,
                                             struct compiler_command *out);

void compiler_command_deinit(struct compiler_command *command);

// Whether `word` is in `list`, in which a space is before and after each.
bool is_among(const char *word, const char *list);
