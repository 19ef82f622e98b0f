// Reads a recipe. What was read must be writable as a recipe that reads back.
#include "wrap/recipe.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/dev/shm/csprof-fuzz-%d", getpid());
    struct arena arena = {0};
    struct recipe recipe = {0}, again = {0};
    struct error *error = recipe_read(fuzz_file(data, size), &arena, &recipe);
    if (!error && (recipe_write(&recipe, path) || recipe_read(path, &arena, &again) ||
                   again.parts != recipe.parts || again.sources.count != recipe.sources.count))
        abort();
    unlink(path);
    error_free(error);
    recipe_deinit(&recipe);
    recipe_deinit(&again);
    arena_deinit(&arena);
    return 0;
}
