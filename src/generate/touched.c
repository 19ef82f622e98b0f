#include "generate/touched.h"

#include "base/parallel.h"
#include "generate/restored_calls.h"
#include "profile/walk.h"

static void mark(const struct binary *binary, bool *by_function, uint64_t address)
{
    const struct function_range *range = binary_range_at(binary, address);
    if (range)
        by_function[range->function->id] = true;
}

struct error *touched_by_sites(struct touched *touched, struct binary *binary,
                               const struct sites *sites)
{
    size_t count;
    const struct function *functions = binary_functions(binary, &count);
    bool *marks = calloc(count + 1, sizeof *marks);
    TRY_ALLOC(marks);
    for (size_t i = 0; i < sites->sums.count; i++) {
        struct count_key key = sites->sums.items[i].key;
        mark(binary, marks, key.from);
        if (key.kind == COUNT_BRANCH)
            mark(binary, marks, key.to);
    }
    for (size_t i = 0; i < sites->calls.count; i++)
        mark(binary, marks, sites->calls.items[i].key);
    bool listed = true;
    for (size_t id = 0; listed && id < count; id++)
        listed = !marks[id] || VEC_PUSH(&touched->functions, &functions[id]);
    free(marks);
    TRY_ALLOC(listed);
    return NULL;
}

DEFINE_MAP(guid_set, uint64_t, char)

struct error *touched_by_profile(struct touched *touched, struct binary *binary,
                                 const struct profile *profile)
{
    struct guid_set named = {0};
    struct walk walk = {0};
    for (walk_start_below(&walk, &profile->root); walk_next_entering(&walk);)
        walk.failed = !guid_set_put(&named, name_guid(walk.context->function));
    size_t count;
    const struct function *functions = binary_functions(binary, &count);
    for (size_t id = 0; !walk.failed && id < count; id++)
        if ((profile->hashed_names || names_find_foreign(&profile->names, functions[id].name)) &&
            guid_set_find(&named, name_guid(functions[id].name)))
            walk.failed = !VEC_PUSH(&touched->functions, &functions[id]);
    guid_set_deinit(&named);
    return walk_finish(&walk);
}

struct function_probes {
    const struct probe *items;
    size_t count;
    bool has_strays; // Some are in records that are named after another function.
};

struct decoding {
    const struct touched *touched;
    struct binary *binary;
    bool with_positions;
    struct function_probes *probes; // For each touched function.
};

static struct error *decode_function(void *context, unsigned worker, size_t index)
{
    (void)worker;
    const struct decoding *decoding = context;
    const struct function *function = decoding->touched->functions.items[index];
    struct probes probes = {0};
    if (binary_info(decoding->binary)->has_probes)
        TRY(binary_probes(decoding->binary, function, &probes));
    if (decoding->touched->restores_calls)
        TRY(restore_call_probes(decoding->binary, function, &probes,
                                &decoding->touched->restored.items[index]));
    bool has_strays = false;
    for (size_t i = 0; i < probes.count; i++)
        has_strays |= record_root(probes.items[i].record)->scope.function != function->name;
    decoding->probes[index] = (struct function_probes){probes.items, probes.count, has_strays};
    for (uint32_t i = 0; decoding->with_positions && i < function->range_count; i++) {
        struct source_spans spans;
        TRY(binary_source_spans(decoding->binary, function->ranges[i], &spans));
    }
    return NULL;
}

// Ties go by name and then by the order of the section, and never by where memory happened to be.
static int compare_probes(const void *left, const void *right)
{
    const struct probe *a = *(const struct probe *const *)left;
    const struct probe *b = *(const struct probe *const *)right;
    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    int order = name_compare(record_root(a->record)->scope.function,
                             record_root(b->record)->scope.function);
    return order ? order : COMPARE((uintptr_t)a, (uintptr_t)b);
}

static int compare_first_probes(const void *left, const void *right)
{
    const struct function_probes *a = left, *b = right;
    if (!a->count || !b->count)
        return COMPARE(a->count, b->count);
    return compare_probes(&a->items, &b->items);
}

DEFINE_MAP(name_set, const struct name *, char)

// Code that lost its inline context in the optimizer has records of its own, which are named after
// the function that it came from. As in llvm-profgen, they count only if that one is touched too,
// unless all records are wanted.
static struct error *list_names(const struct touched *touched, struct binary *binary,
                                struct name_set *names)
{
    for (size_t i = 0; i < touched->functions.count; i++) {
        const struct function *function = touched->functions.items[i];
        TRY_ALLOC(name_set_put(names, function->name));
        for (uint32_t range = 0; range < function->range_count; range++) {
            const struct name *as_callee;
            TRY(binary_callee_name(binary, function->ranges[range]->start, &as_callee));
            TRY_ALLOC(name_set_put(names, as_callee));
        }
    }
    return NULL;
}

static struct error *index_blocks(struct touched *touched)
{
    touched->first_address = touched->probes.items[0]->address;
    uint64_t span = VEC_LAST(&touched->probes)->address - touched->first_address;
    while (span >> touched->block_bits > touched->probes.count)
        touched->block_bits++;
    TRY_ALLOC(VEC_RESIZE(&touched->probes_before_block, (span >> touched->block_bits) + 2));
    uint32_t *before = touched->probes_before_block.items;
    for (size_t i = 0; i < touched->probes.count; i++) {
        uint64_t offset = touched->probes.items[i]->address - touched->first_address;
        before[(offset >> touched->block_bits) + 1]++;
    }
    for (size_t block = 1; block < touched->probes_before_block.count; block++)
        before[block] += before[block - 1];
    return NULL;
}

// Each function's probes are sorted already, and unless a function is split, so is the whole.
static struct error *index_probes(struct touched *touched, struct function_probes *lists,
                                  const struct name_set *names)
{
    sort_items(lists, touched->functions.count, sizeof *lists, compare_first_probes);
    bool sorted = true;
    for (const struct function_probes *list = lists; list < lists + touched->functions.count;
         list++) {
        if (list->count && touched->probes.count)
            sorted &= VEC_LAST(&touched->probes)->address <= list->items->address;
        TRY_ALLOC(VEC_RESERVE(&touched->probes, touched->probes.count + list->count));
        for (size_t i = 0; i < list->count; i++)
            if (touched->wants_all_records || !list->has_strays ||
                name_set_find(names, record_root(list->items[i].record)->scope.function))
                touched->probes.items[touched->probes.count++] = &list->items[i];
    }
    if (!sorted)
        VEC_SORT(&touched->probes, compare_probes);
    return touched->probes.count ? index_blocks(touched) : NULL;
}

struct error *touched_decode(struct touched *touched, struct binary *binary, bool with_positions,
                             unsigned threads)
{
    if (touched->restores_calls)
        TRY_ALLOC(VEC_RESIZE(&touched->restored, touched->functions.count));
    struct decoding decoding = {touched, binary, with_positions,
                                calloc(touched->functions.count + 1, sizeof *decoding.probes)};
    TRY_ALLOC(decoding.probes);
    struct error *error =
        parallel_for(threads, touched->functions.count, decode_function, &decoding);
    struct name_set names = {0};
    if (!error && binary_info(binary)->has_probes)
        error = list_names(touched, binary, &names);
    if (!error)
        error = index_probes(touched, decoding.probes, &names);
    name_set_deinit(&names);
    free(decoding.probes);
    return error;
}

size_t touched_probe_from(const struct touched *touched, uint64_t address)
{
    if (address <= touched->first_address)
        return 0;
    uint64_t block = (address - touched->first_address) >> touched->block_bits;
    if (block + 1 >= touched->probes_before_block.count)
        return touched->probes.count;
    size_t low = touched->probes_before_block.items[block];
    size_t high = touched->probes_before_block.items[block + 1];
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (touched->probes.items[middle]->address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct probe *touched_call_probe(const struct touched *touched, uint64_t address)
{
    for (size_t i = touched_probe_from(touched, address);
         i < touched->probes.count && touched->probes.items[i]->address == address; i++)
        if (touched->probes.items[i]->kind != PROBE_BLOCK)
            return touched->probes.items[i];
    return NULL;
}

void touched_deinit(struct touched *touched)
{
    for (size_t i = 0; i < touched->restored.count; i++)
        free(touched->restored.items[i]);
    VEC_FREE(&touched->restored);
    VEC_FREE(&touched->functions);
    VEC_FREE(&touched->probes);
    VEC_FREE(&touched->probes_before_block);
}
