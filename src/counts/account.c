#include "counts/account.h"

#include "base/numbers.h"

struct account_part account_part(struct account *account, size_t index)
{
    const struct account_part parts[ACCOUNT_PARTS] = {
        {account->unread, UNREAD_FATE_COUNT, UNREAD_OTHER_PROCESS + 1},
        {account->samples, SAMPLE_FATE_COUNT, SAMPLE_IN_PROLOG + 1},
        {account->entries, ENTRY_FATE_COUNT, ENTRY_IN_DROPPED_SAMPLE + 1},
        {account->ranges, RANGE_FATE_COUNT, RANGE_CROSSES_BRANCH + 1},
        {account->doubts, DOUBT_COUNT, DOUBT_UNDESCRIBED_CALLER + 1},
    };
    return parts[index];
}

void account_add(struct account *sum, struct account more)
{
    for (size_t i = 0; i < ACCOUNT_PARTS; i++) {
        struct account_part to = account_part(sum, i), from = account_part(&more, i);
        for (size_t number = 0; number < to.count; number++)
            accumulate(&to.numbers[number], from.numbers[number]);
    }
}
