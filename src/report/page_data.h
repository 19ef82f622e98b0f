// The data in a page, as JSON. Only page/profile.js reads it, and that file describes it.
//
// A browser must open the page at once, so it holds the hottest of everything up to these limits,
// and says what it left out. Sums always cover the whole profile.
#pragma once

#include "base/json.h"
#include "report/page.h"
#include "report/sources.h"

enum {
    MAX_GRAPH_CONTEXTS = 50000,
    MAX_GRAPH_DEPTH = 200,
    MAX_FUNCTIONS = 20000,
    MAX_COLUMNS = 24,     // Contexts of one function whose counts are shown.
    MAX_CALLERS = 200,    // Of each of those, up to one that is in the graph.
    MAX_COUNTS = 500000,  // Body entries, calls and callers, over all functions.
    MAX_FILES = 8,        // That the samples fell in.
    MAX_LINES = 10000,    // Of one function's source.
    MAX_LINE_SIZE = 400,  // In bytes.
    MAX_SOURCE = 6 << 20, // In bytes, over all functions.
};

// A node or a function, by its index in the model.
struct ranked {
    double weight;
    uint32_t index;
};

struct ranking {
    struct ranked *items;
    size_t count, capacity;
};

// Puts the heaviest first, and keeps at most `limit`.
void ranking_keep_best(struct ranking *ranking, size_t limit);

// The count of a location, or of one function's calls from there.
struct shown_count_key {
    struct location at;
    uint64_t callee; // Its GUID.
    uint64_t kind;   // An enum shown_count_kind.
};

enum shown_count_kind { COUNT_BODY, COUNT_CALL, COUNT_INLINED_CALL };

DEFINE_MAP(count_map, struct shown_count_key, uint64_t)
DEFINE_MAP(position_map, uint32_t, bool)

// Functions that have no source in the page for one reason.
struct omission {
    size_t count;
    const char *example;
};

struct page_data {
    const struct page_input *input;
    const struct model *model;
    struct json json;
    // Indices in the model, in the order of the page's arrays.
    struct position_map names, graph;
    size_t counts_written, source_written;
    struct sources sources;
    struct omission not_in_binary, without_code, stale, unreadable, past_source_limit;

    // For reuse from one function to the next.
    struct count_map counts;
    struct ranking columns;
    struct buffer text;
};

// Appends the whole of it to `data->json`.
MUST_CHECK struct error *put_page_data(struct page_data *data);

// These write one value each. A lack of memory shows in the buffer of `data->json`.
void put_name(struct page_data *data, const char *key, uint32_t function);
void put_role(struct page_data *data, const char *key, const struct node *node);

// These add keys to the object of a function.
MUST_CHECK struct error *put_counts(struct page_data *data, const struct function_sums *function);
MUST_CHECK struct error *put_source(struct page_data *data, uint32_t function);
