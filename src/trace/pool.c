#include "trace/pool.h"

static bool prune(struct pool *pool, size_t file_count, struct arena *arena)
{
    size_t *copies = calloc(file_count, sizeof *copies);
    if (!copies)
        return false;
    for (size_t i = 0; i < pool->regions.count; i++)
        copies[pool->regions.items[i].placement->file->id]++;
    size_t kept = 0;
    bool mapped = true;
    pool->space = NULL;
    for (size_t i = 0; mapped && i < pool->regions.count; i++) {
        struct region region = pool->regions.items[i];
        if (copies[region.placement->file->id]-- <= POOL_COPIES) {
            pool->regions.items[kept++] = region;
            mapped = space_map(&pool->space, region, arena);
        }
    }
    pool->regions.count = pool->after_pruning = kept;
    free(copies);
    return mapped;
}

bool pool_add(struct pool *pool, struct region region, size_t file_count, struct arena *arena)
{
    if (!VEC_PUSH(&pool->regions, region))
        return false;
    if (pool->regions.count > 2 * pool->after_pruning)
        return prune(pool, file_count, arena);
    return space_map(&pool->space, region, arena);
}

void pool_deinit(struct pool *pool)
{
    VEC_FREE(&pool->regions);
}
