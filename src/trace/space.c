#include "trace/space.h"

#include "base/numbers.h"
#include "base/search.h"

struct regions {
    struct region *items;
    size_t count;
};

// Adds to `*top` whatever it does not cover of the layer. On failure `*top` is as it was.
static bool fill_from(struct regions *top, const struct space *layer)
{
    struct region *out = malloc((2 * top->count + layer->count) * sizeof *out);
    if (!out)
        return false;
    size_t count = 0, next = 0;
    uint64_t done = 0; // All below this address is in `out`.
    for (size_t i = 0; i < layer->count; i++) {
        struct region low = layer->regions[i];
        while (done < low.end) {
            uint64_t start = MAX(low.start, done);
            uint64_t covered = next < top->count ? top->items[next].start : UINT64_MAX;
            if (next < top->count && covered <= start)
                out[count++] = top->items[next++];
            else
                out[count++] = (struct region){start, MIN(low.end, covered), low.placement};
            done = out[count - 1].end;
        }
    }
    while (next < top->count)
        out[count++] = top->items[next++];
    free(top->items);
    *top = (struct regions){out, count};
    return true;
}

bool space_map(const struct space **space, struct region region, struct arena *arena)
{
    struct regions top = {malloc(sizeof region), 1};
    if (!top.items)
        return false;
    top.items[0] = region;
    const struct space *below = *space;
    size_t weight = 1;
    for (; below && below->weight == weight && fill_from(&top, below); below = below->below)
        weight *= 2;

    struct space *layer = arena_alloc(arena, 1, sizeof *layer + top.count * sizeof region);
    if (layer) {
        *layer = (struct space){below, weight, top.count};
        memcpy(layer->regions, top.items, top.count * sizeof region);
        *space = layer;
    }
    free(top.items);
    return layer != NULL;
}

// The first of a layer's regions that ends after `address`, or else their count.
static size_t first_ending_after(const struct space *layer, uint64_t address)
{
    return COUNT_UP_TO(layer->regions, layer->count, end, address);
}

const struct placement *space_find(const struct space *space, uint64_t start, uint64_t end)
{
    for (; space; space = space->below) {
        size_t next = first_ending_after(space, start);
        if (next < space->count && space->regions[next].start < end)
            return space->regions[next].placement;
    }
    return NULL;
}

struct region space_around(const struct space *space, uint64_t address, struct region within)
{
    for (; space && !within.placement; space = space->below) {
        size_t next = first_ending_after(space, address);
        struct region here = {next ? space->regions[next - 1].end : 0, UINT64_MAX, NULL};
        if (next < space->count && space->regions[next].start <= address)
            here = space->regions[next];
        else if (next < space->count)
            here.end = space->regions[next].start;
        within = (struct region){MAX(within.start, here.start), MIN(within.end, here.end),
                                 here.placement};
    }
    return within;
}

uint64_t space_address_of(const struct space *space, struct bytes path, uint64_t offset)
{
    for (; space; space = space->below) {
        for (size_t i = 0; i < space->count; i++) {
            const struct region *region = &space->regions[i];
            const char *name = region->placement->file->text;
            uint64_t address = region->placement->file_base + offset;
            if (address >= region->start && address < region->end && strlen(name) == path.size &&
                !memcmp(name, path.data, path.size))
                return address;
        }
    }
    return 0;
}

static bool fill_from_all(struct regions *top, const struct space *space)
{
    while (space && fill_from(top, space))
        space = space->below;
    return !space;
}

bool space_windows(const struct space *upper, const struct space *lower, struct arena *arena,
                   struct window_list *out)
{
    struct regions all = {0};
    struct window *windows = NULL;
    if (fill_from_all(&all, upper) && fill_from_all(&all, lower))
        windows = ARENA_ARRAY(arena, struct window, all.count);
    *out = (struct window_list){windows, 0};
    for (size_t i = 0; windows && i < all.count; i++) {
        struct region region = all.items[i];
        struct binding binding = region.placement->binding;
        if (binding.wanted)
            windows[out->count++] =
                (struct window){region.start, region.end - region.start, binding.bias,
                                binding.target, binding.is_presumed};
    }
    free(all.items);
    return windows != NULL;
}
