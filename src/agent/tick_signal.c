#include "agent/tick_signal.h"

#include "agent/libc.h"
#include "agent/signal_frame.h"
#include "base/numbers.h"
#include "burst/system.h"

#include <stdatomic.h>

enum {
    OLD_FRAME_SIZE = 3584,    // With AVX-512, for a kernel that does not tell.
    HANDLER_STACK_USE = 1024, // Beyond the kernel's frame, before it changes stacks.
    ROOMY_STACK = 64 << 10,   // Holds a tick on top of the program's handler.
    KERNEL_SA_RESTORER = 0x04000000,
};

struct kernel_sigaction {
    signal_handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static const uint64_t tick_bit = 1UL << (TICK_SIGNAL - 1); // sigaddset() refuses it.
static signal_handler *tick_handler, *_Atomic glibc_handler;

// A bit for each signal whose handler has SA_ONSTACK; and those of them that have SA_NODEFER, which
// is the mark of a handler that leaves by a jump and does not restore the signal mask.
static _Atomic uint64_t stack_handlers, jumping_handlers;
static _Atomic int program_stacks;
static _Atomic bool has_tight_stack;

static void on_signal(int number, siginfo_t *info, void *context)
{
    if (info->si_code == SI_TIMER)
        tick_handler(number, info, context);
    else if (glibc_handler)
        glibc_handler(number, info, context);
}

// An alternate stack that no handler uses may be long gone, and the program none the worse for it.
static unsigned long stack_flag(void)
{
    return program_stacks && !stack_handlers ? 0 : SA_ONSTACK;
}

void tick_signal_claim(void)
{
    // Another thread may change the flag that is wanted, so we look again after each change.
    for (struct kernel_sigaction old = {0};;) {
        SYSTEM_CALL(rt_sigaction, TICK_SIGNAL, 0, (long)&old, sizeof old.mask);
        if (old.handler == on_signal && (old.flags & SA_ONSTACK) == stack_flag())
            return;
        if (old.handler != on_signal && old.flags & SA_SIGINFO)
            glibc_handler = old.handler;
        struct kernel_sigaction ours = {on_signal,
                                        SA_SIGINFO | SA_RESTART | KERNEL_SA_RESTORER | stack_flag(),
                                        return_from_signal, UINT64_MAX};
        if (SYSTEM_CALL(rt_sigaction, TICK_SIGNAL, (long)&ours, 0, sizeof ours.mask))
            return;
    }
}

void tick_signal_init(signal_handler *on_tick)
{
    tick_handler = on_tick;
    tick_signal_claim();
}

// A tight stack may have room for just one signal, so ticks wait while a handler is on it.
static bool must_block_ticks(unsigned long flags)
{
    return has_tight_stack && (flags & (SA_ONSTACK | SA_NODEFER)) == SA_ONSTACK;
}

static void note_tight_stack(void)
{
    if (atomic_exchange(&has_tight_stack, true))
        return;
    for (int number = 1; number <= 64; number++) {
        struct kernel_sigaction action = {0};
        if (stack_handlers >> (number - 1) & 1 &&
            !SYSTEM_CALL(rt_sigaction, number, 0, (long)&action, sizeof action.mask) &&
            must_block_ticks(action.flags)) {
            action.mask |= tick_bit;
            SYSTEM_CALL(rt_sigaction, number, (long)&action, 0, sizeof action.mask);
        }
    }
}

static void set_on_program_stack(struct thread *thread, bool on)
{
    program_stacks += on - thread->on_program_stack;
    thread->on_program_stack = on;
}

// The program's alternate stack stays in force, unless the signals that may come would not fit.
static void choose_stack(struct thread *thread)
{
    size_t size = thread->program_stack.ss_size;
    size_t frame = getauxval(AT_MINSIGSTKSZ);
    size_t tick = (frame ? frame : OLD_FRAME_SIZE) + HANDLER_STACK_USE;
    stack_t ours = thread_own_stack(thread);
    bool usable = size >= (jumping_handlers ? ROOMY_STACK : tick);
    set_on_program_stack(thread, usable || SYSTEM_CALL(sigaltstack, (long)&ours));
    if (usable && size < ROOMY_STACK)
        note_tight_stack();
    tick_signal_claim();
}

void tick_stack_begin(struct thread *thread)
{
    SYSTEM_CALL(sigaltstack, 0, (long)&thread->program_stack);
    choose_stack(thread);
}

bool tick_stack_end(struct thread *thread)
{
    if (!thread->on_program_stack)
        return !SYSTEM_CALL(sigaltstack, (long)&(stack_t){.ss_flags = SS_DISABLE});
    set_on_program_stack(thread, false);
    tick_signal_claim();
    return true;
}

void tick_stack_hide(const struct thread *thread, stack_t *old)
{
    if (!old || thread->on_program_stack)
        return;
    int in_use = thread->program_stack.ss_size ? old->ss_flags & SS_ONSTACK : 0;
    *old = thread->program_stack;
    old->ss_flags |= in_use;
}

long tick_stack_change(struct thread *thread, const stack_t *stack, stack_t *old)
{
    uint64_t mask;
    SYSTEM_CALL(rt_sigprocmask, SIG_BLOCK, (long)&tick_bit, (long)&mask, sizeof mask);
    long result = SYSTEM_CALL(sigaltstack, (long)stack, (long)old);
    if (!result) {
        tick_stack_hide(thread, old);
        tick_stack_begin(thread);
    }
    SYSTEM_CALL(rt_sigprocmask, SIG_SETMASK, (long)&mask, 0, sizeof mask);
    return result;
}

void tick_action_adjust(struct sigaction *action)
{
    if (must_block_ticks((unsigned)action->sa_flags))
        action->sa_mask.__val[0] |= tick_bit;
}

// Returns whether the set has become empty, or is so no more.
static bool set_bit(_Atomic uint64_t *set, uint64_t bit, bool on)
{
    return on ? !atomic_fetch_or(set, bit) : atomic_fetch_and(set, ~bit) == bit;
}

bool tick_action_note(int number, const struct sigaction *action)
{
    uint64_t bit = 1UL << (number - 1);
    bool on_stack = action->sa_flags & SA_ONSTACK && action->sa_handler != SIG_DFL &&
                    action->sa_handler != SIG_IGN;
    bool changed = set_bit(&stack_handlers, bit, on_stack);
    changed |= set_bit(&jumping_handlers, bit, on_stack && action->sa_flags & SA_NODEFER);
    return changed && program_stacks;
}

void tick_action_follow(void)
{
    if (current_thread && current_thread->on_program_stack)
        choose_stack(current_thread);
    else
        tick_signal_claim();
}

void tick_action_hide(struct sigaction *old)
{
    if (must_block_ticks((unsigned)old->sa_flags))
        old->sa_mask.__val[0] &= ~tick_bit;
}
