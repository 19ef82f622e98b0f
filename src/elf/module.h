// Kernel modules, which are relocatable objects: their sections have no addresses, and their
// debug information and calls are unfinished until relocations are applied.
#pragma once

#include "elf/elf_file.h"

// The link-time address that we give a module's first byte. Unresolved symbols are at 0, below it.
enum { MODULE_BASE = 0x10000000 };

// Gives the executable sections addresses, at the distances that the kernel's loader would.
void module_lay_out(struct elf_file *elf);

// Applies a section's relocations to `contents`, which is a copy of it.
MUST_CHECK struct error *module_relocate(const struct elf_file *elf,
                                         const struct elf_section *section, uint8_t *contents,
                                         size_t size);
