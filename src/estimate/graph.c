#include "estimate/graph.h"

#include "base/parallel.h"
#include "base/search.h"

// Indexes must fit 32 bits, and the equations have several cells for each instruction at worst.
enum { MAX_STEPS = 1 << 27 };

struct decoded_range {
    const struct function_range *range;
    VEC(struct graph_instruction) steps;
    VEC(struct jump_table) tables; // Some are other data.
    VEC(uint64_t) table_targets;
    bool jumps_indirectly;
};

DEFINE_MAP(function_set, const struct function *, char)

struct graph_builder {
    struct graph *graph;
    struct function_set chosen;
    VEC(struct decoded_range) ranges;
    size_t decoded_count;
};

static struct error *choose(struct graph_builder *builder, uint64_t address)
{
    const struct function_range *range = binary_range_at(builder->graph->binary, address);
    if (!range || function_set_find(&builder->chosen, range->function))
        return NULL;
    TRY_ALLOC(function_set_put(&builder->chosen, range->function));
    for (uint32_t i = 0; i < range->function->range_count; i++)
        TRY_ALLOC(VEC_PUSH(&builder->ranges,
                           (struct decoded_range){.range = range->function->ranges[i]}));
    return NULL;
}

static int compare_tables(const void *left, const void *right)
{
    const struct jump_table *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address)
                                    : COMPARE(a->relative, b->relative);
}

// A table ends at the next one, or where an entry leads to no instruction of the function.
static struct error *read_tables(struct binary *binary, struct decoded_range *decoded)
{
    VEC_SORT(&decoded->tables, compare_tables);
    const struct jump_table *tables = decoded->tables.items;
    for (size_t i = 0; i < decoded->tables.count; i++) {
        uint64_t end = i + 1 < decoded->tables.count ? tables[i + 1].address : UINT64_MAX;
        uint64_t entry = tables[i].address, target;
        while (entry < end && binary_next_table_target(binary, tables[i], &entry, &target)) {
            const struct function_range *range = binary_range_at(binary, target);
            if (!range || range->function != decoded->range->function ||
                binary_instruction(binary, target).kind == INSTRUCTION_NONE)
                break;
            TRY_ALLOC(VEC_PUSH(&decoded->table_targets, target));
        }
    }
    return NULL;
}

static struct error *decode_range(void *context, unsigned worker, size_t index)
{
    (void)worker;
    const struct graph_builder *builder = context;
    struct binary *binary = builder->graph->binary;
    struct decoded_range *decoded = &builder->ranges.items[builder->decoded_count + index];
    uint64_t end = MIN(decoded->range->end, binary_info(binary)->code_end);
    for (uint64_t at = binary_instruction_from(binary, decoded->range->start);
         at < end && binary_range_at(binary, at) == decoded->range;) {
        struct work work = binary_work(binary, at);
        struct graph_instruction step = {at, .block = NONE, binary_instruction(binary, at),
                                         (uint8_t)work.kind};
        if (!binary_direct_target(binary, at, &step.target))
            step.target = 0;
        TRY_ALLOC(VEC_PUSH(&decoded->steps, step));
        if (work.table.address)
            TRY_ALLOC(VEC_PUSH(&decoded->tables, work.table));
        decoded->jumps_indirectly |= step.instruction.kind == INSTRUCTION_INDIRECT_JUMP;
        at = binary_instruction_from(binary, at + step.instruction.length);
    }
    return decoded->jumps_indirectly ? read_tables(binary, decoded) : NULL;
}

static struct error *decode_chosen(struct graph_builder *builder, unsigned threads)
{
    size_t count = builder->ranges.count - builder->decoded_count;
    TRY(parallel_for(threads, count, decode_range, builder));
    builder->decoded_count += count;
    return NULL;
}

static int compare_ranges(const void *left, const void *right)
{
    const struct decoded_range *a = left, *b = right;
    return COMPARE(a->range->start, b->range->start);
}

// A callee without samples is evidence too: the calls of it must have been few.
static struct error *decode(struct graph_builder *builder, const struct counts *hits,
                            unsigned threads)
{
    for (size_t i = 0; i < hits->entries.count; i++)
        TRY(choose(builder, hits->entries.items[i].key.from));
    for (size_t i = 0; i < hits->contexts.count; i++)
        TRY(choose(builder, hits->contexts.items[i].key.last.address));
    TRY(decode_chosen(builder, threads));
    for (size_t i = 0; i < builder->decoded_count; i++)
        for (size_t j = 0; j < builder->ranges.items[i].steps.count; j++)
            if (builder->ranges.items[i].steps.items[j].target)
                TRY(choose(builder, builder->ranges.items[i].steps.items[j].target));
    TRY(decode_chosen(builder, threads));
    VEC_SORT(&builder->ranges, compare_ranges);
    return NULL;
}

static struct graph_instruction *step_at(const struct graph *graph, uint64_t address)
{
    size_t count = COUNT_UP_TO(graph->steps.items, graph->steps.count, address, address);
    struct graph_instruction *step = count ? &graph->steps.items[count - 1] : NULL;
    return step && step->address == address ? step : NULL;
}

uint32_t graph_block_at(const struct graph *graph, uint64_t address)
{
    const struct graph_instruction *step = address ? step_at(graph, address) : NULL;
    return step ? step->block : NONE;
}

static void mark_target(struct graph *graph, uint64_t address)
{
    struct graph_instruction *step = address ? step_at(graph, address) : NULL;
    if (step)
        step->is_target = true;
}

static struct error *join_steps(struct graph_builder *builder, const struct counts *hits)
{
    struct graph *graph = builder->graph;
    for (size_t i = 0; i < builder->ranges.count; i++) {
        struct decoded_range *decoded = &builder->ranges.items[i];
        if (graph->steps.count + decoded->steps.count > MAX_STEPS)
            return error_new(ERROR_UNSUPPORTED,
                             "%s: the sampled code has more than the limit of %d instructions for "
                             "plain samples; record branches, with perf record -b",
                             binary_info(graph->binary)->path, MAX_STEPS);
        for (size_t j = 0; j < decoded->steps.count; j++)
            TRY_ALLOC(VEC_PUSH(&graph->steps, decoded->steps.items[j]));
    }
    for (size_t i = 0; i < graph->steps.count; i++)
        mark_target(graph, graph->steps.items[i].target);
    for (size_t i = 0; i < builder->ranges.count; i++)
        for (size_t j = 0; j < builder->ranges.items[i].table_targets.count; j++)
            mark_target(graph, builder->ranges.items[i].table_targets.items[j]);
    for (size_t i = 0; i < hits->entries.count; i++) {
        struct graph_instruction *step = step_at(graph, hits->entries.items[i].key.from);
        if (step)
            accumulate(&step->hits, hits->entries.items[i].value);
    }
    return NULL;
}

static bool runs_on(const struct graph_instruction *step)
{
    enum instruction_kind kind = step->instruction.kind;
    return step->work != WORK_TRAP && (kind == INSTRUCTION_PLAIN || kind == INSTRUCTION_CALL ||
                                       kind == INSTRUCTION_CONDITIONAL_JUMP);
}

static struct error *add_routine(struct graph *graph, const struct decoded_range *decoded,
                                 uint32_t first_step)
{
    struct routine routine = {decoded->range, (uint32_t)graph->blocks.count,
                              .jumps_indirectly = decoded->jumps_indirectly,
                              .has_table = decoded->table_targets.count};
    bool reached = true, continues = false;
    for (uint32_t i = first_step; i < first_step + decoded->steps.count; i++) {
        struct graph_instruction *step = &graph->steps.items[i];
        bool is_filler = step->work == WORK_NONE || step->work == WORK_TRAP;
        if (!reached && !step->is_target && is_filler && !step->hits)
            continue;
        if (!continues || step->is_target) {
            if (reached && i > first_step)
                VEC_LAST(&graph->blocks).next = (uint32_t)graph->blocks.count;
            TRY_ALLOC(VEC_PUSH(&graph->blocks,
                               (struct basic_block){i, i, (uint32_t)graph->routines.count, NONE,
                                                    NONE, NONE, .has_predecessor = reached}));
        }
        VEC_LAST(&graph->blocks).last_step = i;
        step->block = (uint32_t)graph->blocks.count - 1;
        reached = runs_on(step);
        continues = reached && step->instruction.kind == INSTRUCTION_PLAIN;
    }
    routine.end_block = (uint32_t)graph->blocks.count;
    TRY_ALLOC(VEC_PUSH(&graph->routines, routine));
    return NULL;
}

static struct error *make_blocks(struct graph_builder *builder)
{
    struct graph *graph = builder->graph;
    uint32_t first_step = 0;
    for (size_t i = 0; i < builder->ranges.count; i++) {
        TRY(add_routine(graph, &builder->ranges.items[i], first_step));
        first_step += (uint32_t)builder->ranges.items[i].steps.count;
    }
    struct basic_block *blocks = graph->blocks.items;
    for (size_t i = 0; i < graph->blocks.count; i++) {
        blocks[i].target = graph_block_at(graph, graph_last_step(graph, &blocks[i])->target);
        if (blocks[i].target != NONE)
            blocks[blocks[i].target].has_predecessor = true;
        uint32_t entered = graph_entered_routine(graph, &blocks[i]);
        if (entered != NONE && graph_ends_in_call(graph, &blocks[i]))
            graph->routines.items[entered].is_called = true;
        else if (entered != NONE)
            graph->routines.items[entered].is_jumped_to = true;
    }
    for (uint32_t i = 0; i < builder->ranges.count; i++) {
        const struct decoded_range *decoded = &builder->ranges.items[i];
        for (size_t j = 0; j < decoded->table_targets.count; j++) {
            uint32_t block = graph_block_at(graph, decoded->table_targets.items[j]);
            if (block != NONE)
                blocks[block].switcher = i;
        }
    }
    return NULL;
}

struct error *graph_build(struct graph *graph, const struct counts *hits, unsigned threads)
{
    struct graph_builder builder = {.graph = graph};
    struct error *error = decode(&builder, hits, threads);
    if (!error)
        error = join_steps(&builder, hits);
    if (!error)
        error = make_blocks(&builder);
    for (size_t i = 0; i < builder.ranges.count; i++) {
        VEC_FREE(&builder.ranges.items[i].steps);
        VEC_FREE(&builder.ranges.items[i].tables);
        VEC_FREE(&builder.ranges.items[i].table_targets);
    }
    VEC_FREE(&builder.ranges);
    function_set_deinit(&builder.chosen);
    return error;
}

void graph_deinit(struct graph *graph)
{
    VEC_FREE(&graph->steps);
    VEC_FREE(&graph->blocks);
    VEC_FREE(&graph->routines);
}

uint32_t graph_entered_routine(const struct graph *graph, const struct basic_block *block)
{
    if (block->target == NONE)
        return NONE;
    uint32_t routine = graph->blocks.items[block->target].routine;
    bool calls = graph_ends_in_call(graph, block);
    bool at_start = graph->routines.items[routine].first_block == block->target;
    return at_start && (calls || routine != block->routine) ? routine : NONE;
}
