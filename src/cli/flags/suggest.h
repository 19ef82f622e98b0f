// Finds what a mistyped word was meant to be.
#pragma once

#include <stddef.h>

struct suggestion {
    const char *typed;
    size_t length;
    const char *best; // NULL while nothing offered is close enough.
    size_t distance;  // What the next offer has to beat.
};

struct suggestion suggestion_for(const char *typed, size_t length);
void suggestion_offer(struct suggestion *suggestion, const char *candidate);
