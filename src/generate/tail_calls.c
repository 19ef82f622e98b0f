#include "generate/tail_calls.h"

#include "base/parallel.h"
#define NONE UINT32_MAX

// An instruction that was seen to enter a function.
struct arrival {
    uint64_t from, function;
};

struct jump {
    uint64_t address;
    uint32_t from, to; // Functions.
    uint32_t sibling;  // The next jump into `to`, or NONE.
    bool sampled;
};

struct tail_node {
    uint32_t first_jump; // Of those into the function, or NONE.
    // The last search that reached the function, and its way from here toward the goal.
    uint32_t search, next_jump, distance;
    bool scanned; // Its direct jumps have been read from the code.
};

struct chain {
    uint32_t start, length;
};

DEFINE_MAP(arrival_set, struct arrival, char)
DEFINE_MAP(chain_map, struct arrival, struct chain)

struct tail_calls {
    struct binary *binary;
    pthread_mutex_t lock; // For searching and the answers. The graph itself does not change.
    uint32_t longest_chain, searches;
    bool sampled_only; // For the searches at hand.
    struct arrival_set arrivals;
    struct tail_node *nodes; // By function.
    VEC(struct jump) jumps;
    VEC(uint32_t) queue;
    struct chain_map answers;
    VEC(uint32_t) chains; // The jumps of all answers.
};

static struct error *add_branch(struct tail_calls *calls, uint64_t source, uint64_t target,
                                bool sampled)
{
    enum instruction_kind kind = binary_instruction(calls->binary, source).kind;
    bool is_jump = kind == INSTRUCTION_DIRECT_JUMP || kind == INSTRUCTION_INDIRECT_JUMP;
    if (!is_jump && kind != INSTRUCTION_CALL)
        return NULL;
    const struct function_range *to = binary_range_at(calls->binary, target);
    const struct function_range *from = is_jump ? binary_range_at(calls->binary, source) : NULL;
    if (!to || (is_jump && (!from || from->function == to->function)))
        return NULL;
    size_t known = calls->arrivals.count;
    TRY_ALLOC(arrival_set_put(&calls->arrivals, (struct arrival){source, to->function->id}));
    if (!is_jump || calls->arrivals.count == known)
        return NULL;
    struct tail_node *node = &calls->nodes[to->function->id];
    TRY_ALLOC(VEC_PUSH(&calls->jumps, (struct jump){source, from->function->id, to->function->id,
                                                    node->first_jump, sampled}));
    node->first_jump = (uint32_t)calls->jumps.count - 1;
    return NULL;
}

static struct error *add_from_code(struct tail_calls *calls, uint64_t address)
{
    uint64_t target;
    return binary_direct_target(calls->binary, address, &target)
               ? add_branch(calls, address, target, false)
               : NULL;
}

static struct error *scan_jumps(struct tail_calls *calls, const struct function *function)
{
    struct binary *binary = calls->binary;
    for (uint32_t i = 0; i < function->range_count; i++) {
        uint64_t end = MIN(function->ranges[i]->end, binary_info(binary)->code_end);
        for (uint64_t address = binary_instruction_from(binary, function->ranges[i]->start);
             address < end; address = binary_instruction_from(binary, address + 1))
            if (binary_instruction(binary, address).kind == INSTRUCTION_DIRECT_JUMP)
                TRY(add_from_code(calls, address));
    }
    return NULL;
}

// The calls of all contexts, and the jumps of each function that is known to be entered.
static struct error *add_edges_from_code(struct tail_calls *calls, const struct sites *sites)
{
    for (size_t i = 0; i < sites->calls.count; i++)
        TRY(add_from_code(calls, sites->calls.items[i].key));
    size_t function_count;
    const struct function *functions = binary_functions(calls->binary, &function_count);
    for (size_t i = 0; i < calls->arrivals.count; i++) {
        uint64_t function = calls->arrivals.items[i].key.function;
        if (!calls->nodes[function].scanned)
            TRY(scan_jumps(calls, &functions[function]));
        calls->nodes[function].scanned = true;
    }
    return NULL;
}

static struct error *build_graph(struct tail_calls *calls, const struct sites *sites)
{
    size_t function_count;
    binary_functions(calls->binary, &function_count);
    TRY_ALLOC(calls->nodes = calloc(function_count + 1, sizeof *calls->nodes));
    TRY_ALLOC(VEC_RESERVE(&calls->queue, function_count));
    for (size_t i = 0; i < function_count; i++)
        calls->nodes[i].first_jump = NONE;
    for (size_t i = 0; i < sites->sums.count; i++) {
        struct count_key key = sites->sums.items[i].key;
        if (key.kind == COUNT_BRANCH)
            TRY(add_branch(calls, key.from, key.to, true));
    }
    return NULL;
}

struct error *tail_calls_create(struct binary *binary, const struct sites *sites,
                                const struct generate_options *options, struct tail_calls **out)
{
    struct tail_calls *calls = calloc(1, sizeof *calls);
    TRY_ALLOC(calls);
    calls->binary = binary;
    calls->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    calls->longest_chain = options->longest_tail_chain;
    struct error *error = build_graph(calls, sites);
    if (!error && options->precise)
        error = add_edges_from_code(calls, sites);
    if (error)
        tail_calls_destroy(calls);
    else
        *out = calls;
    return error;
}

void tail_calls_destroy(struct tail_calls *calls)
{
    if (!calls)
        return;
    arrival_set_deinit(&calls->arrivals);
    chain_map_deinit(&calls->answers);
    free(calls->nodes);
    VEC_FREE(&calls->jumps);
    VEC_FREE(&calls->queue);
    VEC_FREE(&calls->chains);
    free(calls);
}

static bool was_called(const struct tail_calls *calls, uint64_t call, uint32_t function)
{
    return arrival_set_find(&calls->arrivals, (struct arrival){call, function});
}

static void reach(struct tail_node *node, uint32_t search, uint32_t next_jump, uint32_t distance)
{
    node->search = search;
    node->next_jump = next_jump;
    node->distance = distance;
}

// Searches breadth first, backward from the function that the gap ends in, for one that its call
// entered, other than `banned_callee` and without `banned_jump`. Returns it, or NONE.
static uint32_t search(struct tail_calls *calls, struct arrival gap, uint32_t banned_callee,
                       uint32_t banned_jump)
{
    uint32_t *queue = calls->queue.items, queued = 0, stamp = ++calls->searches;
    struct tail_node *nodes = calls->nodes;
    queue[queued++] = (uint32_t)gap.function;
    reach(&nodes[gap.function], stamp, NONE, 0);
    for (uint32_t taken = 0; taken < queued; taken++) {
        const struct tail_node *node = &nodes[queue[taken]];
        if (node->distance == calls->longest_chain)
            break;
        for (uint32_t jump = node->first_jump; jump != NONE;
             jump = calls->jumps.items[jump].sibling) {
            uint32_t from = calls->jumps.items[jump].from;
            if (jump == banned_jump || nodes[from].search == stamp ||
                (calls->sampled_only && !calls->jumps.items[jump].sampled))
                continue;
            reach(&nodes[from], stamp, jump, node->distance + 1);
            if (from != banned_callee && was_called(calls, gap.from, from))
                return from;
            queue[queued++] = from;
        }
    }
    return NONE;
}

// Any other cycle-free chain would lack one edge of the first, so a search without each edge in
// turn settles whether there is one. Cycles and the order of the samples thus play no part.
static struct error *find_only_chain(struct tail_calls *calls, struct arrival gap,
                                     struct chain *chain)
{
    calls->sampled_only = true;
    uint32_t callee = search(calls, gap, NONE, NONE);
    if (callee == NONE) {
        calls->sampled_only = false;
        callee = search(calls, gap, NONE, NONE);
    }
    if (callee == NONE)
        return NULL;
    uint32_t start = (uint32_t)calls->chains.count;
    for (uint32_t jump = calls->nodes[callee].next_jump; jump != NONE;
         jump = calls->nodes[calls->jumps.items[jump].to].next_jump)
        TRY_ALLOC(VEC_PUSH(&calls->chains, jump));
    bool ambiguous = search(calls, gap, callee, NONE) != NONE;
    for (size_t i = start; !ambiguous && i < calls->chains.count; i++)
        ambiguous = search(calls, gap, NONE, calls->chains.items[i]) != NONE;
    if (ambiguous)
        calls->chains.count = start;
    *chain = (struct chain){start, (uint32_t)calls->chains.count - start};
    return NULL;
}

static struct error *append_answer(struct tail_calls *calls, struct arrival gap,
                                   frame_list *addresses)
{
    size_t known = calls->answers.count;
    struct chain_map_entry *answer = chain_map_put(&calls->answers, gap);
    TRY_ALLOC(answer);
    if (calls->answers.count > known)
        TRY(find_only_chain(calls, gap, &answer->value));
    for (uint32_t i = 0; i < answer->value.length; i++) {
        const struct jump *jump = &calls->jumps.items[calls->chains.items[answer->value.start + i]];
        TRY_ALLOC(VEC_PUSH(addresses, (struct frame){.address = jump->address}));
    }
    return NULL;
}

struct error *tail_calls_append(struct tail_calls *calls, uint64_t call, uint64_t reached,
                                frame_list *addresses)
{
    const struct function_range *range = binary_range_at(calls->binary, reached);
    if (!range || calls->nodes[range->function->id].first_jump == NONE ||
        was_called(calls, call, range->function->id))
        return NULL;
    lock_shared(&calls->lock);
    struct error *error =
        append_answer(calls, (struct arrival){call, range->function->id}, addresses);
    unlock_shared(&calls->lock);
    return error;
}
