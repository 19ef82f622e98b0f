// The counts without their contexts. There are often a hundred times fewer of these.
#pragma once

#include "counts/counts.h"

DEFINE_MAP(site_sums, struct count_key, uint64_t)
DEFINE_MAP(address_set, uint64_t, char)

// In no particular order.
struct sites {
    struct site_sums sums;
    struct address_set calls; // Those that contexts of addresses are made of.
};

MUST_CHECK struct error *sites_of_counts(struct sites *sites, const struct counts *counts,
                                         unsigned threads);

void sites_deinit(struct sites *sites);
