// A rough model of the CPU's branch predictor. A branch that the CPU gets wrong costs as much as
// dozens of instructions, so without this, code with erratic branches would be counted too high.
//
// Each taken branch is guessed from the last few before it, and from a longer stretch. It is a
// surprise if both guesses are wrong. The guesses are kept from burst to burst.
#pragma once

#include "base/numbers.h"

#include <stdbool.h>

enum { PREDICTOR_BITS = 15 };

// A zeroed one knows nothing.
struct predictor {
    uint64_t near, far; // Hashes of the latest branches, from which older ones are shifted out.
    uint8_t guesses[2][1 << PREDICTOR_BITS];
};

static inline bool predictor_guess(uint8_t *guesses, uint64_t history, uint8_t branch)
{
    uint8_t *guess = &guesses[history * 0x9e3779b97f4a7c15 >> (64 - PREDICTOR_BITS)];
    bool right = *guess == branch;
    *guess = branch;
    return right;
}

// Only what does not depend on where the code is loaded is used, so processes share the guesses.
static inline bool predictor_is_surprised(struct predictor *p, uint64_t from, uint64_t to)
{
    uint64_t branch = hash_mix(from % 4096, to % 4096);
    bool near = predictor_guess(p->guesses[0], p->near, (uint8_t)branch);
    bool far = predictor_guess(p->guesses[1], p->far, (uint8_t)branch);
    p->near = p->near << 32 ^ branch;
    p->far = p->far << 6 ^ branch;
    return !near && !far;
}
