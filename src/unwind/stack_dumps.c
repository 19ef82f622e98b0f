#include "unwind/stack_dumps.h"

#include "unwind/stack_dump_files.h"

// A thread's rules take about 300 bytes for each address, and are forgotten at this many.
enum { MOST_RULES = 1 << 15 };

// The program counter's number in each machine's <asm/perf_regs.h>.
enum { PERF_X86_64_PC = 8, PERF_AARCH64_PC = 32 };

// perf's numbers of the x86-64 registers, in DWARF's order. On AArch64 the two agree.
static const uint8_t x86_64_perf_numbers[] = {
    0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, PERF_X86_64_PC};

struct code_place {
    const struct name *file;
    uint64_t offset;
};

DEFINE_MAP(rule_map, struct code_place, struct frame_rules)

struct walker {
    struct rule_map rules;
    VEC(struct sample) samples;
    VEC(uint64_t) frames; // Of all the samples in turn.
    struct account account;
};

struct stack_dumps {
    struct frame_files files;
    unsigned threads;
    struct walker walkers[];
};

struct stack_dumps *stack_dumps_create(unsigned threads)
{
    struct stack_dumps *dumps = calloc(1, sizeof *dumps + threads * sizeof *dumps->walkers);
    if (dumps) {
        dumps->files = (struct frame_files){.lock = PTHREAD_MUTEX_INITIALIZER};
        dumps->threads = threads;
    }
    return dumps;
}

void stack_dumps_destroy(struct stack_dumps *dumps)
{
    if (!dumps)
        return;
    for (struct walker *walker = dumps->walkers; dumps->threads--; walker++) {
        rule_map_deinit(&walker->rules);
        VEC_FREE(&walker->samples);
        VEC_FREE(&walker->frames);
    }
    frame_files_deinit(&dumps->files);
    free(dumps);
}

struct error *stack_dumps_locate(struct stack_dumps *dumps, uint32_t target, const char *path)
{
    return frame_files_locate(&dumps->files, target, path);
}

static bool saved_register(const struct user_state *user, unsigned number, uint64_t *value)
{
    uint64_t bit = (uint64_t)1 << number;
    if (user->register_mask & bit)
        *value = user->registers[__builtin_popcountll(user->register_mask & (bit - 1))];
    return user->register_mask & bit;
}

struct stack_copy {
    struct bytes bytes;
    uint64_t address;
    bool exhausted; // A read was past its end.
};

// False without a program counter.
static bool innermost_frame(const struct user_state *user, struct cfi_frame *frame,
                            struct stack_copy *copy)
{
    *frame = (struct cfi_frame){0};
    bool is_aarch64 = saved_register(user, PERF_AARCH64_PC, &frame->pc);
    unsigned count = is_aarch64 ? CFI_REGISTERS : COUNT_OF(x86_64_perf_numbers);
    for (unsigned i = 0; i < count; i++)
        if (saved_register(user, is_aarch64 ? i : x86_64_perf_numbers[i], &frame->registers[i]))
            frame->known |= 1U << i;
    *copy = (struct stack_copy){
        user->stack, frame->registers[is_aarch64 ? CFI_AARCH64_SP : CFI_X86_64_SP], false};
    return is_aarch64 || saved_register(user, PERF_X86_64_PC, &frame->pc);
}

static bool read_copy(void *context, uint64_t address, uint64_t *word)
{
    struct stack_copy *copy = context;
    struct cursor c = cursor_at(copy->bytes, address - copy->address);
    *word = cursor_u64(&c);
    copy->exhausted |= c.overrun && address >= copy->address;
    return !c.overrun;
}

// `*out` lasts until the next call, and is NULL if the address has no rules.
static struct error *find_rules(struct stack_dumps *dumps, struct walker *walker,
                                const struct space *space, uint64_t address,
                                const struct frame_rules **out)
{
    const struct placement *placement = space_at(space, address);
    *out = NULL;
    if (!placement)
        return NULL;
    if (walker->rules.count == MOST_RULES)
        rule_map_clear(&walker->rules);
    struct code_place key = {placement->file, address - placement->file_base};
    struct rule_map_entry *entry = rule_map_find(&walker->rules, key);
    if (!entry) {
        TRY_ALLOC(entry = rule_map_put(&walker->rules, key));
        TRY(frame_files_rules(&dumps->files, placement, address, &entry->value));
    }
    *out = entry->value.table ? &entry->value : NULL;
    return NULL;
}

// Compilers go on describing a register as saved after an epilog has popped it. Its slot is then
// below the stack pointer and was not copied, but the register itself has the value again.
static bool step_out(const struct frame_rules *rules, struct stack_copy *copy,
                     struct cfi_frame *frame)
{
    struct cfi_frame inner = *frame;
    if (!cfi_step(rules->table, &rules->row, &(struct cfi_memory){copy, read_copy}, frame))
        return false;
    uint64_t cfa =
        frame->registers[rules->table->machine == CFI_X86_64 ? CFI_X86_64_SP : CFI_AARCH64_SP];
    for (uint32_t lost = inner.known & ~frame->known; lost; lost &= lost - 1) {
        int i = __builtin_ctz(lost);
        struct cfi_rule rule = rules->row.registers[i];
        if (rule.kind == CFI_SAVED_AT_OFFSET && cfa + rule.offset < copy->address) {
            frame->registers[i] = inner.registers[i];
            frame->known |= 1U << i;
        }
    }
    return true;
}

// Appends the sample's user-mode frames. `*doubt` is DOUBT_COUNT if they reach the outermost.
static struct error *walk(struct stack_dumps *dumps, struct walker *walker,
                          const struct sample *sample, enum doubt *doubt)
{
    struct cfi_frame frame;
    struct stack_copy copy;
    *doubt = DOUBT_DUMP_WITHOUT_RULES;
    if (!innermost_frame(sample->user, &frame, &copy))
        return NULL;
    // All but the two innermost addresses come from the stack, so more mean that the rules loop.
    for (size_t left = copy.bytes.size / sizeof(uint64_t) + 2; left--;) {
        TRY_ALLOC(VEC_PUSH(&walker->frames, frame.pc));
        const struct frame_rules *rules;
        TRY(find_rules(dumps, walker, sample->space, cfi_frame_address(&frame), &rules));
        if (!rules)
            break;
        if (step_out(rules, &copy, &frame))
            continue;
        if (rules->row.registers[rules->row.return_register].kind == CFI_UNDEFINED)
            *doubt = DOUBT_COUNT;
        else if (copy.exhausted)
            *doubt = DOUBT_DUMP_TOO_SHORT;
        break;
    }
    return NULL;
}

// The kernel's frames, whose addresses are negative, come from the sample's own stack. So do the
// user-mode ones where the dump gives only the innermost and the kernel walked frame pointers too.
static struct error *add_frames(struct stack_dumps *dumps, struct walker *walker,
                                const struct sample *sample)
{
    uint32_t i = 0;
    for (; i < sample->frame_count && (int64_t)sample->frames[i] < 0; i++)
        TRY_ALLOC(VEC_PUSH(&walker->frames, sample->frames[i]));
    size_t first_in_user_mode = walker->frames.count;
    enum doubt doubt = DOUBT_COUNT;
    if (sample->user)
        TRY(walk(dumps, walker, sample, &doubt));
    if (walker->frames.count - first_in_user_mode <= 1 && i < sample->frame_count) {
        for (walker->frames.count = first_in_user_mode; i < sample->frame_count; i++)
            TRY_ALLOC(VEC_PUSH(&walker->frames, sample->frames[i]));
    } else if (doubt != DOUBT_COUNT) {
        walker->account.doubts[doubt] += sample->repeat;
    }
    return NULL;
}

struct error *stack_dumps_walk(struct stack_dumps *dumps, unsigned worker,
                               const struct sample **samples, size_t count)
{
    struct walker *walker = &dumps->walkers[worker];
    walker->samples.count = walker->frames.count = 0;
    TRY_ALLOC(VEC_RESERVE(&walker->frames, 1));
    for (size_t i = 0; i < count; i++) {
        struct sample sample = (*samples)[i];
        size_t first = walker->frames.count;
        TRY(add_frames(dumps, walker, &sample));
        sample.frame_count = (uint32_t)(walker->frames.count - first);
        TRY_ALLOC(VEC_PUSH(&walker->samples, sample));
    }
    const uint64_t *frames = walker->frames.items; // It moved as it grew.
    for (size_t i = 0; i < count; frames += walker->samples.items[i++].frame_count)
        walker->samples.items[i].frames = frames;
    *samples = walker->samples.items;
    return NULL;
}

struct account stack_dumps_account(const struct stack_dumps *dumps)
{
    struct account sum = {0};
    for (unsigned i = 0; i < dumps->threads; i++)
        account_add(&sum, dumps->walkers[i].account);
    return sum;
}
