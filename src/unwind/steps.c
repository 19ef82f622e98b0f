#include "unwind/steps.h"

#include "base/pages.h"

enum { FIRST_SLOT_COUNT = 256, SPARSE_SLOT_COUNT = 1 << 16 };

static bool allocate(struct steps *steps, size_t slot_count)
{
    size_t size = slot_count * sizeof(struct step);
    *steps =
        (struct steps){aligned_alloc(size < HUGE_PAGE_SIZE ? CACHE_LINE : HUGE_PAGE_SIZE, size),
                       slot_count - 1, 0, (unsigned)__builtin_clzll(slot_count - 1)};
    prefer_huge_pages(steps->slots, size);
    if (steps->slots)
        steps_clear(steps);
    return steps->slots;
}

bool steps_init(struct steps *steps)
{
    return allocate(steps, FIRST_SLOT_COUNT);
}

void steps_clear(struct steps *steps)
{
    memset(steps->slots, 0xff, (steps->mask + 1) * sizeof *steps->slots);
    steps->count = 0;
}

void steps_deinit(struct steps *steps)
{
    free(steps->slots);
    *steps = (struct steps){0};
}

struct step *steps_find(struct steps *steps, struct replay_state state, struct edge edge)
{
    size_t at = steps_home(steps, state, edge);
    struct step *home = &steps->slots[at];
    for (; !step_is(&steps->slots[at], state, edge); at = (at + 1) & steps->mask)
        if (steps->slots[at].state.stack == FREE_STEP)
            return NULL;
    struct step *found = &steps->slots[at];
    if (found->count <= home->count)
        return found;
    // No slot between the two is free, so the step that moves away can still be found.
    struct step rarer = *home;
    *home = *found;
    *found = rarer;
    return home;
}

static struct step *place_step(struct steps *steps, struct step step)
{
    size_t at = steps_home(steps, step.state, step.edge);
    while (steps->slots[at].state.stack != FREE_STEP)
        at = (at + 1) & steps->mask;
    steps->count++;
    steps->slots[at] = step;
    return &steps->slots[at];
}

static bool grow(struct steps *steps)
{
    struct steps larger;
    if (!allocate(&larger, 2 * (steps->mask + 1)))
        return false;
    for (size_t at = 0; at <= steps->mask; at++)
        if (steps->slots[at].state.stack != FREE_STEP)
            place_step(&larger, steps->slots[at]);
    free(steps->slots);
    *steps = larger;
    return true;
}

// A collision costs a mispredicted branch, so a table stays sparse until its size matters more.
static size_t most_steps(const struct steps *steps)
{
    return steps->mask < SPARSE_SLOT_COUNT ? steps->mask / 4 : steps->mask / 4 * 3;
}

struct step *steps_add(struct steps *steps, struct step step)
{
    if (steps->count >= most_steps(steps) && !grow(steps))
        return NULL;
    return place_step(steps, step);
}
