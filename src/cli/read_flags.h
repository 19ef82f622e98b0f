// The flags of every command that reads profiles.
#pragma once

#include "cli/command.h"
#include "format/format.h"

enum profile_kind { KIND_SAMPLE, KIND_OTHER };

extern const struct choice discriminator_passes[];

// Entries of a flag table, for members of the types struct read_options and enum profile_kind.
// clang-format off
#define READ_FLAGS(read, which)                                                                    \
    {"sample", FLAG_SETS(which, KIND_SAMPLE), .help = "The profiles are sample profiles"},         \
    {"instr", FLAG_SETS(which, KIND_OTHER), .help = "Refused: such profiles need llvm-profdata"},  \
    {"profile-isfs", FLAG_INTO(read.flow_sensitive),                                               \
     .help = "Take the input as flow-sensitive, which a text profile cannot say itself"},          \
    {"fs-discriminator-pass", FLAG_CHOICE_INTO(read.discriminator_bits, discriminator_passes),     \
     .help = "The discriminator bits to keep from flow-sensitive input",                           \
     .default_text = "all"},                                                                       \
    {"profile-symbol-list-cutoff", FLAG_INTO(read.symbol_limit),                                   \
     FLAG_GIVEN(read.has_symbol_limit), .help = "Read at most N names of a symbol list"}
// clang-format on

// Fails unless the kind is KIND_SAMPLE.
MUST_CHECK struct error *check_profile_kind(enum profile_kind kind);
