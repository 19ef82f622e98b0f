#include "timing/ratio.h"

#include "base/numbers.h"
#include "base/vec.h"

#include <math.h>

static int compare_doubles(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

struct error *ratio_of_pairs(const double *logs, size_t count, struct ratio *out)
{
    size_t total = count * (count + 1) / 2, filled = 0;
    double *means = calloc(total, sizeof *means); // Of every two, and of each with itself.
    TRY_ALLOC(means);
    for (size_t i = 0; i < count; i++)
        for (size_t j = i; j < count; j++)
            means[filled++] = (logs[i] + logs[j]) / 2;
    sort_items(means, total, sizeof *means, compare_doubles);
    double deviation = sqrt((double)total * (2 * (double)count + 1) / 12);
    size_t outside = (size_t)fmax((double)total / 2 - 1.96 * deviation - 0.5, 0);
    *out = (struct ratio){exp((means[(total - 1) / 2] + means[total / 2]) / 2), exp(means[outside]),
                          exp(means[total - 1 - outside]), count};
    free(means);
    return NULL;
}
