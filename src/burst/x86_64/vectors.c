#include "burst/x86_64/vectors.h"

enum {
    SSE_EXCEPTION_MASKS = 0x1f80,
    X87_EXCEPTION_MASKS = 0x3f,
    X87_TO_AVX512 = 0xe7, // The parts of the xsave area that a burst uses.
};

bool sse_control_traps(uint64_t control)
{
    return ~control & SSE_EXCEPTION_MASKS;
}

bool x87_control_traps(uint64_t control)
{
    return ~control & X87_EXCEPTION_MASKS;
}

bool vectors_trap(const struct thread_state *thread)
{
    const struct user_fpregs_struct *legacy = (const void *)thread->vectors;
    return sse_control_traps(legacy->mxcsr) || x87_control_traps(legacy->cwd);
}

static void load(const struct vectors *vectors, const void *area)
{
    if (vectors->features)
        __asm__ volatile("xrstor64 (%0)" ::"r"(area), "a"(vectors->features), "d"(0) : "memory");
    else
        __asm__ volatile("fxrstor64 (%0)" ::"r"(area) : "memory");
}

void vectors_load(struct vectors *vectors, const struct thread_state *thread)
{
    vectors->features = thread->vector_features & X87_TO_AVX512;
    load(vectors, thread->vectors);
}

void vectors_clear(struct vectors *vectors)
{
    // With no feature marked as in use, xrstor gives each its first state.
    static const struct {
        _Alignas(64) struct user_fpregs_struct legacy;
        uint8_t rest[sizeof vectors->saved - sizeof(struct user_fpregs_struct)];
    } first = {.legacy = {.cwd = 0x37f, .mxcsr = SSE_EXCEPTION_MASKS}};
    load(vectors, &first);
}

void vectors_restore(struct vectors *vectors)
{
    if (!--vectors->saves)
        load(vectors, vectors->saved);
}

void vectors_save(struct vectors *vectors)
{
    void *area = vectors->saved;
    if (vectors->saves++)
        return;
    if (vectors->features)
        __asm__ volatile("xsave64 (%0)" ::"r"(area), "a"(vectors->features), "d"(0) : "memory");
    else
        __asm__ volatile("fxsave64 (%0)" ::"r"(area) : "memory");
}
