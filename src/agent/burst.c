// The burst runs ahead of the thread on copies of its registers and pages, and is then thrown away.
// The thread goes on from where it was, and takes the same branches for real.
//
// Branches are cut into samples as a CPU with LBR would give them. Neighbours share one branch,
// because a range of code lies between two:
//
//     branches   1 2 ... 30 31 ... 59 60 ...
//     samples    [--------]                      with the stack after branch 30
//                         [----------]           with the stack after branch 60
#include "agent/burst.h"

#include "agent/emulate.h"
#include "base/numbers.h"

// A timer picks moments, so it starts more bursts in slow code. If every burst covers the same
// stretch of the thread's *time*, each branch is as likely to be in one as any other. Hence a
// burst's length is set in the units of instruction_time(), and not in branches.
enum { BRANCH_TIME = 4, STRING_BYTES_PER_TIME = 8, BURST_TIME = 24000 };

enum {
    MIN_SAMPLE_BRANCHES = 28,
    MAX_UNWIND_RETRIES = 3, // Whole loops may lack call-frame information, and each try is dear.
    MAX_SAMPLE_WORDS = 1 + RING_MAX_FRAMES + 2 * RING_MAX_BRANCHES,
};

struct burst {
    struct workspace *w;
    uint64_t first_pc;
    int64_t time_left;
    unsigned unwind_retries;
    size_t sample_count, branch_count;
    struct {
        uint64_t from, to;
    } branches[RING_MAX_BRANCHES];
};

void workspace_init(struct workspace *workspace)
{
    machine_init(&workspace->machine, &workspace->memory);
    workspace->objects.machine = &workspace->machine;
    workspace->objects.burst = &workspace->output;
}

// Code that no file holds is known to be executable only on the page where the thread is.
static const struct translated_block *block_at(struct burst *b, uint64_t address)
{
    struct workspace *w = b->w;
    const struct translated_block *block = blocks_find(&w->blocks, address);
    if (block->checked_in == w->blocks.burst)
        return block;
    const struct segment *segment = objects_find(&w->objects, address);
    if (!segment && address / PAGE != b->first_pc / PAGE)
        return NULL;
    uint64_t limit = segment ? segment->end : (address | (PAGE - 1)) + 1;
    return blocks_prepare(&w->blocks, &w->machine, address, limit);
}

// Writes the branches so far as a sample, and keeps the last. False if there is no room.
static bool cut_sample(struct burst *b)
{
    struct ring_burst *output = &b->w->output;
    const struct stack *stack = &b->w->stack;
    if (output->word_count + MAX_SAMPLE_WORDS > RING_BURST_WORDS)
        return false;
    struct ring_sample *sample = (struct ring_sample *)&output->words[output->word_count];
    size_t callers = MIN(stack->depth, RING_MAX_FRAMES - 1), count = 0;
    sample->addresses[count++] = b->branches[b->branch_count - 1].to;
    for (size_t i = 1; i <= callers; i++)
        sample->addresses[count++] = stack->frames[stack->depth - i].return_address;
    memcpy(&sample->addresses[count], b->branches, b->branch_count * sizeof *b->branches);
    *sample = (struct ring_sample){{RING_SAMPLE, (uint16_t)(1 + count + 2 * b->branch_count)},
                                   (uint16_t)count,
                                   (uint16_t)b->branch_count};
    output->word_count += sample->item.words;
    b->branches[0] = b->branches[b->branch_count - 1];
    b->branch_count = 1;
    b->sample_count++;
    return true;
}

// Profile generators distrust a stack that was taken as a function starts or returns, and drop the
// sample. A jump from an empty frame may be a tail call.
static bool is_good_place_to_cut(const struct burst *b, enum exit_kind kind,
                                 const struct translated_block *target)
{
    return kind != EXIT_CALL && !target->returns_at_once &&
           !(kind == EXIT_JUMP && stack_frame_is_empty(&b->w->stack));
}

// Returns the block at the branch's target, or NULL if the burst is over.
static const struct translated_block *take_branch(struct burst *b, const struct exit *exit)
{
    struct machine *machine = &b->w->machine;
    enum exit_kind kind = exit->kind; // A new translation may overwrite the exit.
    bool leaves_function = kind == EXIT_RETURN || (kind == EXIT_JUMP && exit->operand.in_memory);
    uint64_t target;
    if (!emulate_branch(machine, exit, &target) || target >> 47 ||
        !stack_follow(&b->w->stack, exit, target, machine->registers[RSP]))
        return NULL;
    // Code with no call-frame information, such as lld's PLT stubs, hides its callers only until
    // the burst leaves it.
    if (leaves_function && !b->w->stack.depth && b->unwind_retries++ < MAX_UNWIND_RETRIES)
        stack_unwind(&b->w->stack, &b->w->objects, target);
    b->branches[b->branch_count].from = exit->address;
    b->branches[b->branch_count++].to = target;
    b->time_left -= BRANCH_TIME;
    const struct translated_block *block = block_at(b, target);
    if (!block)
        return NULL;
    bool due = b->branch_count >= MIN_SAMPLE_BRANCHES || (b->time_left <= 0 && b->branch_count > 1);
    if (b->branch_count < RING_MAX_BRANCHES && !(due && is_good_place_to_cut(b, kind, block)))
        return block;
    return cut_sample(b) && b->time_left > 0 ? block : NULL;
}

static const struct translated_block *run_block(struct burst *b,
                                                const struct translated_block *block)
{
    struct machine *machine = &b->w->machine;
    const struct exit *exit = machine_run(machine, machine->code + block->code);
    while (exit && exit->kind > EXIT_RETURN) {
        uint64_t destination = machine->registers[RDI]; // Only a string instruction moves it.
        if (!emulate_instruction(machine, exit))
            return NULL;
        b->time_left -= (int64_t)(machine->registers[RDI] - destination) / STRING_BYTES_PER_TIME;
        exit = machine_run(machine, exit + 1);
    }
    if (!exit || exit->kind == EXIT_STOP)
        return NULL;
    b->time_left -= exit->time;
    return exit->kind == EXIT_BLOCK_END ? block_at(b, exit->address) : take_branch(b, exit);
}

size_t burst_run(struct workspace *workspace, const mcontext_t *thread, unsigned periods)
{
    struct burst b = {.w = workspace,
                      .first_pc = (uint64_t)thread->gregs[REG_RIP],
                      .time_left = (int64_t)periods * BURST_TIME};
    if (!machine_load(&workspace->machine, thread))
        return 0;
    memory_reset(&workspace->memory, workspace->output.pid);
    workspace->output.word_count = 0;
    workspace->objects.count = 0;
    workspace->blocks.burst++;

    stack_unwind(&workspace->stack, &workspace->objects, b.first_pc);
    for (const struct translated_block *block = block_at(&b, b.first_pc); block;)
        block = run_block(&b, block);
    if (b.branch_count > 1)
        cut_sample(&b);
    return b.sample_count;
}
