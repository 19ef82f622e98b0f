#include "jobs/report/remedies.h"

#include "base/numbers.h"

#include <string.h>

static const struct {
    const char *key, *remedy;
} own_remedies[] = {
    {"other_event", "choose one with csprof count --event, and report its counts file"},
    {"other_process", "choose them with csprof count --pid or --comm, and report its counts file"},
    {"outside_binary", "to see other code, make a report with its file as --binary"},
};

const char *report_remedy(const struct reason *reason)
{
    for (size_t i = 0; i < COUNT_OF(own_remedies); i++)
        if (!strcmp(reason->key, own_remedies[i].key))
            return own_remedies[i].remedy;
    return reason->remedy;
}
