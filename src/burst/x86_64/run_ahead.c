// Running ahead. To learn a thread's next thousand branches by stepping it would cost a thousand
// traps. Instead the thread is stopped once, and its code is run here, on a copy of its registers
// and on private copies of the pages that it touches. All that is then thrown away, and the thread
// takes the same branches for real. Say it was stopped at 1:
//
//     1: add (%rdi), %eax     The code from 1 is translated, once, into a block that ends at 4.
//     2: test %eax, %eax      Its add reads a copy of the page at %rdi, made on first use, and the
//     3: je 9                 CPU itself computes the sum and the flags. If the je is taken, the
//     4: call f               block exits with "3, to 9"; if not, with "4, a call of f".
//
// An exit is one taken branch. It goes on the trail; a call or a return also changes the stack,
// which was unwound when the burst began; and the block at its target runs next. A mistake can
// spoil a sample, but never the program.
//
// A timer picks moments, so it starts more bursts in slow code. If every burst covers the same
// stretch of the thread's *time*, each branch is as likely to be in one as any other. Hence a
// burst's length is set in the units of instruction_time(), and not in branches.
#include "burst/workspace.h"
#include "burst/x86_64/blocks.h"
#include "burst/x86_64/emulate.h"
#include "burst/x86_64/instruction.h"
#include "burst/x86_64/predictor.h"
#include "burst/x86_64/vectors.h"

#include "base/numbers.h"

#include <sys/mman.h>

enum {
    BRANCH_TIME = 4,
    MISPREDICTION_TIME = 80,
    COLD_PAGE_TIME = 120,
    STRING_BYTES_PER_TIME = 8,
    MIN_SAMPLE_BRANCHES = 28,
    MAX_UNWIND_RETRIES = 16, // Whole loops may lack call-frame information.
};

struct runner {
    struct workspace *w;
    uint64_t first_pc;
    uint64_t branch_sp;            // After the last branch.
    uint64_t resume_pc, resume_sp; // After the system call that the burst stopped at.
    unsigned unwind_retries;
    enum burst_end end;
    struct predictor predictor;
    struct blocks blocks;
    struct machine machine;
};

const size_t workspace_cpu_size = sizeof(struct runner);

bool cpu_probe(void)
{
    return instruction_probe_cpu();
}

bool workspace_init_cpu(struct workspace *workspace)
{
    struct runner *r = (struct runner *)workspace->cpu;
    r->w = workspace;
    machine_init(&r->machine, &workspace->memory);
    return !SYSTEM_CALL(mprotect, (long)r->machine.code, CODE_SIZE,
                        PROT_READ | PROT_WRITE | PROT_EXEC);
}

// Code that is in no segment is known to be executable only on the page where the thread is.
static const struct translated_block *block_at(struct runner *r, uint64_t address)
{
    const struct translated_block *block = blocks_find(&r->blocks, address);
    if (block->checked_in == r->blocks.burst)
        return block;
    const struct segment *segment = segments_find(&r->w->segments, address);
    if (!segment && address / PAGE != r->first_pc / PAGE)
        return NULL;
    uint64_t limit = segment ? segment->end : (address | (PAGE - 1)) + 1;
    return blocks_prepare(&r->blocks, &r->machine, address, limit);
}

static void unwind_from(struct runner *r, uint64_t pc)
{
    stack_unwind(&r->w->stack, &r->w->segments, machine_frame(&r->machine, pc));
    r->branch_sp = r->machine.registers[RSP];
}

static void add_branch(struct trail *trail, uint64_t from, uint64_t to)
{
    trail->branches[trail->count++] = (struct taken_branch){from, to};
}

// A retpoline calls a place inside itself, changes or drops that return address, and returns:
//
//     site: call thunk        thunk: call 1f; ...; 1: mov %r11, (%rsp); ret
//
// The three branches are noted as the one that they stand for, from the site to the target, so that
// the compiler learns the targets of the call.
static bool follow_retpoline(struct runner *r, uint64_t from, uint64_t target)
{
    enum { CALL_LENGTH = 5 };
    struct stack *stack = &r->w->stack;
    struct trail *trail = &r->w->trail;
    uint64_t sp = r->machine.registers[RSP];
    const struct stack_frame *top = stack_top(stack, 0), *next = stack_top(stack, 1);
    struct taken_branch *call = trail->count ? &trail->branches[trail->count - 1] : NULL;
    if (!call || call->from + CALL_LENGTH != top->return_address)
        return false;
    bool returns = next && next->sp == sp && next->return_address == target;
    if (!returns && top->sp != sp)
        return false;
    stack->depth -= returns ? 2 : 1;
    r->w->time_left -= MISPREDICTION_TIME;
    if (!returns && trail->count > 1U + trail->follows && call[-1].to == call->from) {
        call[-1].to = target;
        trail->count--;
    } else {
        add_branch(trail, from, target);
    }
    return true;
}

// A computed jump with the stack pointer suddenly far below has gone to another stack.
static bool jump_leaves_stack(const struct runner *r, const struct exit *exit)
{
    const struct stack_frame *top = stack_top(&r->w->stack, 0);
    uint64_t sp = r->machine.registers[RSP];
    bool computed = exit->kind == EXIT_JUMP && exit->operand.base != NO_REGISTER;
    return (top && sp >= top->sp) || (computed && sp + PAGE < r->branch_sp);
}

// Puts a branch on the trail, and changes the stack by it. False, with both unchanged, if it leaves
// the stack some other way: by longjmp, an exception or a coroutine.
static bool follow(struct runner *r, const struct exit *exit, uint64_t target)
{
    struct stack *stack = &r->w->stack;
    if (exit->kind == EXIT_RETURN && stack->depth) {
        if (stack_top(stack, 0)->return_address != target)
            return follow_retpoline(r, exit->address, target);
        stack->depth--;
    } else if (stack->depth == STACK_CAPACITY || jump_leaves_stack(r, exit)) {
        return false;
    } else if (exit->kind == EXIT_CALL) {
        stack->frames[stack->depth++] =
            (struct stack_frame){exit->address + exit->length, r->machine.registers[RSP] + 8};
    }
    add_branch(&r->w->trail, exit->address, target);
    return true;
}

// Profile generators distrust a stack that was taken as a function starts or returns, and drop the
// sample. A jump from an empty frame may be a tail call.
static bool is_good_place_to_cut(const struct runner *r, enum exit_kind kind,
                                 const struct translated_block *target)
{
    const struct stack_frame *top = stack_top(&r->w->stack, 0);
    bool frame_is_empty = top && top->sp == r->branch_sp + 8;
    return kind != EXIT_CALL && !target->returns_at_once && !(kind == EXIT_JUMP && frame_is_empty);
}

// With what the block before it has cost in waiting. The two kinds of wait took SQLite's overlap
// with its exact counts from 92% to 96%.
static int64_t time_of_branch(struct runner *r, const struct exit *exit, uint64_t target)
{
    int64_t time = BRANCH_TIME + (int64_t)r->w->memory.cold_pages * COLD_PAGE_TIME;
    r->w->memory.cold_pages = 0;
    bool is_surprise = predictor_is_surprised(&r->predictor, exit->address, target);
    return is_surprise && exit->kind != EXIT_RETURN ? time + MISPREDICTION_TIME : time;
}

// Returns the block at the branch's target, or NULL if the burst is over.
static const struct translated_block *take_branch(struct runner *r, const struct exit *exit)
{
    struct workspace *w = r->w;
    enum exit_kind kind = exit->kind; // A new translation may overwrite the exit.
    bool leaves_function = kind == EXIT_RETURN || (kind == EXIT_JUMP && exit->operand.in_memory);
    uint64_t target;
    if (!emulate_branch(&r->machine, exit, &target) || target >> 47)
        return NULL;
    w->time_left -= time_of_branch(r, exit, target);
    if (!follow(r, exit, target)) {
        workspace_end_trail(w);
        w->time_left -= MISPREDICTION_TIME;
        unwind_from(r, target);
    } else if (leaves_function && !w->stack.depth && r->unwind_retries++ < MAX_UNWIND_RETRIES) {
        // Code with no call-frame information, such as lld's PLT stubs, hides its callers only
        // until the burst leaves it.
        unwind_from(r, target);
    }
    r->branch_sp = r->machine.registers[RSP];
    const struct translated_block *block = block_at(r, target);
    if (!block)
        return NULL;
    size_t count = w->trail.count;
    bool due = count >= MIN_SAMPLE_BRANCHES || (w->time_left <= 0 && count > 1);
    if (count < SAMPLE_MAX_BRANCHES && !(due && is_good_place_to_cut(r, kind, block)))
        return w->time_left > -w->length.time ? block : NULL;
    if (!workspace_cut_sample(w, target))
        return NULL;
    if (w->time_left > 0)
        return block;
    r->end = BURST_COMPLETE;
    return NULL;
}

static void stop_at_system_call(struct runner *r, const struct exit *exit)
{
    r->w->system_call = (long)r->machine.registers[RAX];
    r->w->time_left -= r->w->length.system_call_time;
    r->resume_pc = exit->address + exit->length;
    r->resume_sp = r->machine.registers[RSP];
    r->end = BURST_AT_SYSTEM_CALL;
    if (r->w->time_left <= 0) {
        workspace_end_trail(r->w);
        r->end = BURST_COMPLETE;
    }
}

static const struct translated_block *run_block(struct runner *r,
                                                const struct translated_block *block)
{
    struct machine *machine = &r->machine;
    const struct exit *exit = machine_run(machine, machine->code + block->code);
    while (exit && exit->kind > EXIT_RETURN) {
        uint64_t destination = machine->registers[RDI]; // Only a string instruction moves it.
        if (!emulate_instruction(machine, exit))
            return NULL;
        r->w->time_left -= (int64_t)(machine->registers[RDI] - destination) / STRING_BYTES_PER_TIME;
        exit = machine_run(machine, exit + 1);
    }
    if (!exit || exit->kind == EXIT_STOP)
        return NULL;
    r->w->time_left -= exit->time + exit->clock_reads * r->w->length.clock_time;
    if (exit->kind != EXIT_SYSTEM_CALL)
        return exit->kind == EXIT_BLOCK_END ? block_at(r, exit->address) : take_branch(r, exit);
    stop_at_system_call(r, exit);
    return NULL;
}

// A timer that runs out during a slow instruction stops the thread right after it. How slow these
// are differs too much between machines to be estimated, so their time is left out on both sides:
// no burst starts there, and they use up next to none of a burst.
static bool follows_untimed_instruction(struct runner *r, uint64_t pc)
{
    uint8_t before[3];
    return memory_read(&r->w->memory, pc - sizeof before, before, sizeof before) &&
           instruction_ends_untimed(before);
}

// The trail goes on only if the thread has come straight out of the call that the burst stopped at.
static bool prepare(struct runner *r, const struct thread_state *thread)
{
    uint64_t pc = r->first_pc = thread->registers.rip;
    r->blocks.burst += !r->w->runs || !memory_refresh(&r->w->memory);
    if (!r->w->runs++) {
        r->unwind_retries = 0;
        memory_fetch_favourites(&r->w->memory);
        if (follows_untimed_instruction(r, pc))
            return false;
    } else if (pc == r->resume_pc && thread->registers.rsp == r->resume_sp) {
        return true;
    }
    workspace_end_trail(r->w);
    unwind_from(r, pc);
    r->w->memory.cold_pages = 0; // Unwinding is no work of the thread's.
    return true;
}

enum burst_end burst_run(struct workspace *workspace, const struct thread_state *thread,
                         unsigned copies)
{
    struct runner *r = (struct runner *)workspace->cpu;
    if (vectors_trap(thread))
        return BURST_FLOAT_TRAPS;
    if (!machine_load(&r->machine, thread))
        return BURST_BLOCKED;
    workspace->copies = copies;
    vectors_load(&workspace->vectors, thread);
    r->end = BURST_COMPLETE;
    if (prepare(r, thread)) {
        r->end = BURST_BLOCKED;
        for (const struct translated_block *block = block_at(r, r->first_pc); block;)
            block = run_block(r, block);
    }
    vectors_clear(&workspace->vectors);
    return r->end;
}
