// A burst's call stack: unwound from call-frame information, and then kept up to date by the
// burst's own calls and returns.
#pragma once

#include "agent/objects.h"

enum { STACK_CAPACITY = 4096 };

struct stack_frame {
    uint64_t return_address;
    uint64_t sp; // After the return.
};

struct stack {
    size_t depth;
    uint64_t sp;                               // After the last branch.
    struct stack_frame frames[STACK_CAPACITY]; // Outermost first.
};

// Unwinds from `pc` and the machine's registers, as far as there is call-frame information.
void stack_unwind(struct stack *stack, struct objects *objects, uint64_t pc);

// Follows a branch to `target` that leaves the stack pointer at `sp`. False, with the stack
// unchanged, if the branch leaves it some other way: by longjmp, an exception or a coroutine.
bool stack_follow(struct stack *stack, const struct exit *branch, uint64_t target, uint64_t sp);

// Whether the current function has nothing on the stack, as at its first instruction.
bool stack_frame_is_empty(const struct stack *stack);
