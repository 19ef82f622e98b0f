// The flags that a recipe adds to one command of a compiler.
#pragma once

#include "wrap/compiler_command.h"
#include "wrap/recipe.h"

struct flag_request {
    const struct recipe *recipe;
    struct compiler compiler; // The one that runs, whose version may not be the recipe's.
    const char *tool;         // Its file.
    const struct compiler_command *command;
    const char *const *keys; // Of its sources.
    const char *profile;     // An absolute path, or NULL.

    bool links_program; // One of the recipe's.
};

MUST_CHECK struct error *add_recipe_flags(const struct flag_request *request, struct arena *arena,
                                          word_list *flags);

// Whether its objects for LTO can hold machine code as well.
static inline bool has_fat_objects(struct compiler compiler)
{
    return compiler.family == COMPILER_GCC ||
           (compiler.family == COMPILER_CLANG && compiler.major >= 18);
}
