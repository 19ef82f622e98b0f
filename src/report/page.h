// A profile as one HTML page that needs no other file. The page itself is in report/page/.
#pragma once

#include "base/output.h"
#include "report/listing.h"

// A line of the account that gen gives. With a `unit`, so many of `total` were used. Otherwise so
// many of the last unit were dropped, unless the line is a doubt about what was used.
struct account_line {
    const char *unit, *cause, *remedy;
    uint64_t count, total;
    bool is_doubt;
};

struct file_share {
    const char *path;
    uint64_t samples;
};

// What is known of a profile that was made for the page.
struct page_recording {
    size_t inputs;
    bool precise, estimated, may_have_bursts;
    uint64_t wanted_samples; // For an estimate.
    VEC(struct account_line) account;
    VEC(struct file_share) files; // The most sampled first.
};

struct page_edition {
    const char *path;
    double density;
    const struct page_recording *recording; // NULL for a profile's file.
};

struct page_input {
    const struct model *model;
    struct page_edition editions[EDITIONS];
    double wanted_density;
    const struct listings *listings; // NULL without a binary.
    const char *source_directory;    // May be NULL.
};

// Warns of source that it cannot show.
MUST_CHECK struct error *page_write(const struct page_input *input, struct output *output,
                                    struct warnings *warnings);

// The page of `csprof optimize`, whose data page/recipes.js describes.
MUST_CHECK struct error *page_write_recipes(const struct buffer *json, struct output *output);
