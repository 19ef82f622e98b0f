// The files that hold a binary's debug information, and the search for them.
//
//     binary ─ build id, debug link ─► debug file ─ .gnu_debugaltlink, .debug_sup ─► dwz file
//                                                 └ skeleton units ─► .dwp, or .dwo files
#pragma once

#include "base/buffer.h"
#include "binary/binary.h"
#include "dwarf/dwarf.h"

// A file that DWARF refers to, with the DWARF in it.
struct linked_file {
    struct elf_file elf;
    struct dwarf_file dwarf;
};

// A zeroed one is empty.
struct debug_files {
    struct elf_file separate; // Closed unless a separate debug file is in use.
    struct buffer searched;   // Where one was looked for in vain.
    struct dwarf_file dwarf;  // Of that file, or else of the binary.
    struct linked_file supplement, package;
    VEC(struct linked_file) split_files; // One place for each unit.
    size_t missing_split_units;
};

// Call debug_files_close() whatever the outcome.
MUST_CHECK struct error *debug_files_open(struct debug_files *files, const struct elf_file *binary,
                                          const struct binary_options *options);
void debug_files_release(const struct debug_files *files);
void debug_files_close(struct debug_files *files);

// The last step of opening (split_dwarf.c): gives each skeleton unit its split unit.
MUST_CHECK struct error *link_split_units(struct debug_files *files, const char *binary_path,
                                          const struct binary_options *options);

// Paths come from the files that we read, so none but a regular file is ever opened.
bool is_regular_file(const char *path);

// Replaces the contents of `out` by the path of `name` in the folder that holds `file`.
const char *path_beside(struct buffer *out, const char *file, const char *name);
