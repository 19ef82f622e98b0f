// A burst's call stack. It is unwound from call-frame information; running ahead then keeps it up
// to date by the burst's own calls and returns.
#pragma once

#include "burst/segments.h"

enum { STACK_CAPACITY = 4096 };

struct stack_frame {
    uint64_t return_address;
    uint64_t sp; // After the return.
};

struct stack {
    size_t depth;
    struct stack_frame frames[STACK_CAPACITY]; // Outermost first.
};

// Unwinds as far as there is call-frame information. In code that has none at all, such as Go's or
// a JIT compiler's, it follows frame pointers.
void stack_unwind(struct stack *stack, struct segments *segments, struct cfi_frame frame);

// The frame that is `skipped` frames under the newest, or NULL.
static inline const struct stack_frame *stack_top(const struct stack *stack, size_t skipped)
{
    return stack->depth > skipped ? &stack->frames[stack->depth - 1 - skipped] : NULL;
}
