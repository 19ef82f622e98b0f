// While a burst runs ahead, the CPU's vector and x87 registers hold the program's values. This
// layer is compiled without them, and puts these two around each call of other code.
#pragma once

#include <stdint.h>

struct vectors {
    uint64_t features;                // For xsave; 0 if the CPU has only fxsave.
    uint64_t saves;                   // That are not restored yet.
    _Alignas(64) uint8_t saved[2688]; // Up to AVX-512.
};

// Pairs may nest.
void vectors_save(struct vectors *vectors);
void vectors_restore(struct vectors *vectors);
