// Counts as a file of their own, so that recordings can be counted apart and joined later. Equal
// counts give equal bytes. Numbers are ULEB128, differences are zigzag-coded, and a string is its
// length and its bytes:
//
//     file      "CSPROFCT", version, origin, account, names, contexts, entries, checksum
//     origin    the binary's name, its id, flags, and three limits, each plus one
//     account   five groups of numbers, each with its length first
//     names     their number, and the strings
//     contexts  their number; for each, breadth first: its parent less the one before's, the
//               number of its name from 1 or else 0, and its address or its location
//     entries   for the empty context and then each other: their number; for each: its kind,
//               `from` less the one before's, `to` less `from`, and the count
//     checksum  XXH3 of all before it, in 8 bytes
#pragma once

#include "base/input.h"
#include "counts/account.h"
#include "counts/counts.h"
#include "counts/rules.h"

#define COUNTS_MAGIC "CSPROFCT"

enum { COUNTS_VERSION = 1, COUNTS_MAGIC_SIZE = 8 };

// What the counts were made from, and how.
struct counts_origin {
    struct bytes binary_name;
    struct bytes binary_id; // Its build id, or else a hash of the file.
    bool by_probes, ignore_symbols;
    struct counting_rules rules;
};

enum counts_flag {
    COUNTS_HAVE_CONTEXTS = 1 << 0,
    COUNTS_HAVE_HITS = 1 << 1,
    COUNTS_SATURATED = 1 << 2,
    COUNTS_BY_PROBES = 1 << 3,
    COUNTS_IGNORE_SYMBOLS = 1 << 4,
    COUNTS_IGNORE_STACKS = 1 << 5,
    COUNTS_REPAIR_STACKS = 1 << 6,
};

MUST_CHECK struct error *counts_write(const char *path, const struct counts_origin *origin,
                                      const struct account *account, struct counts *counts);

// Fills empty counts from the bytes of the file at `path`, which `origin` then points into.
MUST_CHECK struct error *counts_read(const char *path, struct bytes file,
                                     struct counts_origin *origin, struct account *account,
                                     struct counts *counts);

struct counts_file {
    struct input input;
    struct counts_origin origin; // Points into `input`.
    struct account account;
    struct counts counts;
};

// Only a file that opened must be closed.
MUST_CHECK struct error *counts_file_open(struct counts_file *file, const char *path);
void counts_file_close(struct counts_file *file);
