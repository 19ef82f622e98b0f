#include "cli/read_flags.h"

const struct choice discriminator_passes[] = {
    {"Base", 8, "The low 8"},    {"Pass1", 14, "The low 14"}, {"Pass2", 20, "The low 20"},
    {"Pass3", 26, "The low 26"}, {"PassLast", 32, "All"},     {0},
};

struct error *check_profile_kind(enum profile_kind kind)
{
    if (kind == KIND_SAMPLE)
        return NULL;
    return error_new(ERROR_USAGE, "csprof works on sample profiles only; use llvm-profdata for "
                                  "instrumentation and memory profiles");
}
