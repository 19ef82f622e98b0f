#include "text.h"

static volatile unsigned last;

static unsigned mix(unsigned hash, char c)
{
    return (hash ^ (unsigned char)c) * 16777619U;
}

unsigned hash_text(const char *text, int size)
{
    unsigned hash = 2166136261U;
    for (int i = 0; i < size; i++) {
        hash = mix(hash, text[i]);
        if (is_space(text[i]))
            last = hash;
    }
    return hash;
}
