// Bytes of machine code for each inline chain of a binary, from which the pre-inliner tells what
// inlining a context would cost. Functions are known by GUID, so names may be from any table.
#pragma once

#include "base/map.h"
#include "profile/profile.h"

struct size_frame {
    const struct name *function;
    struct location call; // Where it calls the next frame; ignored in the last.
};

// The chains form a trie that is read from the innermost function outward. A node's id is its
// index plus one, and the root's is 0.
struct size_key {
    uint64_t callee_id, guid;
    struct location call;
};

struct size_node {
    uint32_t bytes;
    uint32_t first_caller_id; // By call_hash(); 0 if it has none.
    bool has_size;
};

DEFINE_MAP(size_map, struct size_key, struct size_node)

// A zeroed table is empty.
struct code_sizes {
    struct size_map nodes;
    uint32_t first_function_id;
};

// Adds `bytes` to the chain of `count` frames, the outermost first. Adding 0 makes the chain known,
// as for a function that was optimized away. The order of additions does not matter. False if
// memory ran out.
bool code_sizes_add(struct code_sizes *sizes, const struct size_frame *frames, size_t count,
                    uint32_t bytes);

// Whether any chain ends in the function.
bool code_sizes_has(const struct code_sizes *sizes, const struct name *function);

// The size of the longest chain that the context ends with. If there is none, that of some chain
// that ends as much like it as possible.
uint32_t code_sizes_find(const struct code_sizes *sizes, const struct context *context);

void code_sizes_deinit(struct code_sizes *sizes);
