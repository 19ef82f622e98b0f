#include "unwind/call_sites.h"

static uint32_t function_at(struct binary *binary, uint64_t address)
{
    if (binary_instruction(binary, address).kind == INSTRUCTION_NONE)
        return EXTERNAL_FUNCTION;
    const struct function_range *range = binary_range_at(binary, address);
    return range ? range->function->id : UNKNOWN_FUNCTION;
}

static uint32_t target_function(struct binary *binary, uint64_t address)
{
    uint64_t target;
    return binary_direct_target(binary, address, &target) ? function_at(binary, target)
                                                          : UNKNOWN_FUNCTION;
}

static bool frame_is_linked(struct code code, place at)
{
    enum frame_link link = binary_frame_link(code.binary, code.start + at);
    return link == FRAME_UNDESCRIBED ? !code_in_prolog_or_epilog(code, at) : link == FRAME_LINKED;
}

static struct site describe(struct code code, place at)
{
    if (code_instruction(code, at) == EXTERNAL)
        return (struct site){EXTERNAL_FUNCTION, UNKNOWN_FUNCTION, false};
    uint64_t address = code.start + at;
    bool is_call = code_kind(code, at) == INSTRUCTION_CALL;
    return (struct site){function_at(code.binary, address),
                         is_call ? target_function(code.binary, address) : UNKNOWN_FUNCTION,
                         frame_is_linked(code, at)};
}

struct error *call_sites_at(struct call_sites *sites, struct code code, place at, struct site *out)
{
    struct site_map_entry *entry = site_map_find(&sites->sites, at);
    if (!entry) {
        TRY_ALLOC(entry = site_map_put(&sites->sites, at));
        entry->value = describe(code, at);
    }
    *out = entry->value;
    return NULL;
}

struct candidates {
    unsigned count;
    place last;
};

struct exits {
    struct candidates direct, indirect;
    bool jumps_to_callee, jumps_away;
};

static void note_exit(struct code code, struct call_pair pair, uint64_t address,
                      struct exits *exits)
{
    enum instruction_kind kind = binary_instruction(code.binary, address).kind;
    if (kind == INSTRUCTION_PLAIN || kind == INSTRUCTION_RETURN)
        return;
    uint32_t target = target_function(code.binary, address);
    if (kind != INSTRUCTION_CALL) {
        exits->jumps_to_callee |= target == pair.callee;
        exits->jumps_away |= target != pair.caller;
    } else if (target == pair.callee || target == UNKNOWN_FUNCTION) {
        struct candidates *candidates = target == pair.callee ? &exits->direct : &exits->indirect;
        *candidates = (struct candidates){candidates->count + 1, (place)(address - code.start)};
    }
}

static struct call_search search(struct code code, struct call_pair pair)
{
    size_t count;
    const struct function *functions = binary_functions(code.binary, &count);
    struct exits exits = {0};
    for (uint32_t i = 0; pair.caller < count && i < functions[pair.caller].range_count; i++) {
        const struct function_range *range = functions[pair.caller].ranges[i];
        uint64_t end = MIN(range->end, binary_info(code.binary)->code_end);
        for (uint64_t address = binary_instruction_from(code.binary, range->start); address < end;
             address = binary_instruction_from(code.binary, address + 1))
            note_exit(code, pair, address, &exits);
    }
    bool directly = exits.direct.count;
    struct candidates calls = directly ? exits.direct : exits.indirect;
    return (struct call_search){calls.count == 1 ? calls.last : NOWHERE,
                                calls.count &&
                                    !(directly ? exits.jumps_to_callee : exits.jumps_away)};
}

struct error *call_sites_search(struct call_sites *sites, struct code code, struct call_pair pair,
                                struct call_search *out)
{
    struct call_search_map_entry *entry = call_search_map_find(&sites->searches, pair);
    if (!entry) {
        TRY_ALLOC(entry = call_search_map_put(&sites->searches, pair));
        entry->value = search(code, pair);
    }
    *out = entry->value;
    return NULL;
}

void call_sites_deinit(struct call_sites *sites)
{
    site_map_deinit(&sites->sites);
    call_search_map_deinit(&sites->searches);
}
