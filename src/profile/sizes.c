#include "profile/sizes.h"

#include "profile/walk.h"

static uint64_t hash_of(const struct code_sizes *sizes, uint32_t id)
{
    const struct size_key *key = &sizes->nodes.items[id - 1].key;
    return call_hash(key->guid, key->call);
}

static uint32_t id_of(const struct code_sizes *sizes, const struct size_map_entry *entry)
{
    return (uint32_t)(entry - sizes->nodes.items) + 1;
}

bool code_sizes_add(struct code_sizes *sizes, const struct size_frame *frames, size_t count,
                    uint32_t bytes)
{
    struct size_map_entry *entry = NULL;
    for (uint32_t callee_id = 0; count--; callee_id = id_of(sizes, entry)) {
        struct size_key key = {.callee_id = callee_id, .guid = name_guid(frames[count].function)};
        if (callee_id)
            key.call = frames[count].call;
        entry = size_map_put(&sizes->nodes, key);
        if (!entry)
            return false;
        uint32_t *first = callee_id ? &sizes->nodes.items[callee_id - 1].value.first_caller_id
                                    : &sizes->first_function_id;
        if (!*first || call_hash(key.guid, key.call) < hash_of(sizes, *first))
            *first = id_of(sizes, entry);
    }
    if (entry) {
        entry->value.has_size = true;
        entry->value.bytes += bytes;
    }
    return true;
}

bool code_sizes_has(const struct code_sizes *sizes, const struct name *function)
{
    return size_map_find(&sizes->nodes, (struct size_key){.guid = name_guid(function)});
}

uint32_t code_sizes_find(const struct code_sizes *sizes, const struct context *context)
{
    if (!sizes->nodes.items)
        return 0;
    const struct size_node *sized = NULL;
    uint32_t next_id = sizes->first_function_id;
    struct size_key key = {0};
    for (; context->parent; context = context->parent) {
        key.guid = name_guid(context->function);
        const struct size_map_entry *entry = size_map_find(&sizes->nodes, key);
        if (!entry)
            break;
        if (entry->value.has_size)
            sized = &entry->value;
        next_id = entry->value.first_caller_id;
        key = (struct size_key){.callee_id = id_of(sizes, entry), .call = context->call_site};
    }
    while (!sized && next_id) {
        const struct size_node *node = &sizes->nodes.items[next_id - 1].value;
        if (node->has_size)
            sized = node;
        next_id = node->first_caller_id;
    }
    return sized ? sized->bytes : 0;
}

void code_sizes_deinit(struct code_sizes *sizes)
{
    size_map_deinit(&sizes->nodes);
    sizes->first_function_id = 0;
}
