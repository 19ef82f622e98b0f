#include "unwind/false_entries.h"

// AMD's LBRv2 also records branches that were predicted and then undone.
static bool is_on_wrong_path(struct branch branch)
{
    return (branch.flags & BRANCH_PATH_MASK) == BRANCH_WRONG_PATH;
}

static bool has_wrong_path(const struct sample *sample)
{
    uint64_t found = 0; // Has the low bit of the path's field, if in some entry the high one is 0.
#pragma GCC unroll 8
    for (uint32_t i = 0; i < sample->branch_count; i++)
        found |= sample->branches[i].flags & ~(sample->branches[i].flags >> 1);
    return found & BRANCH_WRONG_PATH;
}

static struct error *copy_right_path(struct true_sample *to)
{
    struct sample *sample = &to->sample;
    TRY_ALLOC(VEC_RESERVE(&to->branches, sample->branch_count));
    uint32_t kept = 0;
    for (uint32_t i = 0; i < sample->branch_count; i++)
        if (!is_on_wrong_path(sample->branches[i]))
            to->branches.items[kept++] = sample->branches[i];
    sample->branches = to->branches.items;
    sample->branch_count = kept;
    return NULL;
}

// Skylake and its kin may record the newest branch twice. A branch can truly follow itself only if
// the code runs straight from its target back to it.
static bool repeats_newest(const struct sample *sample, struct code code, struct loaded_code loaded,
                           struct edge loops[KNOWN_LOOPS])
{
    const struct branch *newest = sample->branches;
    if (sample->branch_count < 2 || newest[0].from != newest[1].from ||
        newest[0].to != newest[1].to)
        return false;
    place from = code_instruction(code, loaded_place(loaded, newest->from));
    place to = code_instruction(code, loaded_place(loaded, newest->to));
    struct edge *loop = &loops[from % KNOWN_LOOPS];
    if ((from == EXTERNAL && to == EXTERNAL) || (loop->from == from && loop->to == to))
        return false;
    if (code_range_fate(code, to, from) != RANGE_USED)
        return true;
    *loop = (struct edge){from, to};
    return false;
}

static void count_entries(uint64_t *number, const struct sample *sample, uint32_t entries)
{
    accumulate(number, saturating_multiply(sample->repeat, entries));
}

struct error *leave_out_false_entries(const struct sample **sample, struct code code,
                                      struct loaded_code loaded, struct true_sample *storage,
                                      struct account *account)
{
    const struct sample *whole = *sample;
    if (has_wrong_path(whole)) {
        storage->sample = *whole;
        TRY(copy_right_path(storage));
        *sample = &storage->sample;
        count_entries(&account->entries[ENTRY_ON_WRONG_PATH], whole,
                      whole->branch_count - storage->sample.branch_count);
    }
    if (repeats_newest(*sample, code, loaded, storage->loops)) {
        storage->sample = **sample;
        storage->sample.branches++;
        storage->sample.branch_count--;
        *sample = &storage->sample;
        count_entries(&account->entries[ENTRY_REPEATED], whole, 1);
    }
    return NULL;
}

bool branches_fit_code(const struct sample *sample, struct code code, struct loaded_code loaded)
{
    for (uint32_t i = 0; i < sample->branch_count; i++) {
        struct branch branch = sample->branches[i];
        place from = loaded_place(loaded, branch.from);
        // An interrupt may leave for the kernel from any instruction.
        if (from == EXTERNAL || branch.to >> 63 || !binary_range_at(code.binary, code.start + from))
            continue;
        uint64_t target;
        if (code_kind(code, from) <= INSTRUCTION_PLAIN ||
            (binary_direct_target(code.binary, code.start + from, &target) &&
             target - (code.start + from) != branch.to - branch.from))
            return false;
    }
    return true;
}
