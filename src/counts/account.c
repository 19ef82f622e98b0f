#include "counts/account.h"

#include "base/numbers.h"

#include <stddef.h>

static void add_each(uint64_t *sums, const uint64_t *parts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sums[i] = saturating_add(sums[i], parts[i]);
}

void account_add(struct account *sum, const struct account *part)
{
    add_each(sum->samples, part->samples, SAMPLE_FATE_COUNT);
    add_each(sum->entries, part->entries, ENTRY_FATE_COUNT);
    add_each(sum->ranges, part->ranges, RANGE_FATE_COUNT);
    add_each(sum->doubts, part->doubts, DOUBT_COUNT);
}
