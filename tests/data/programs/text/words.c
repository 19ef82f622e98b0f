#include "text.h"

static volatile unsigned seen;

__attribute__((noinline)) static unsigned step(unsigned value)
{
    if (value % 3 == 0)
        seen = value;
    return value + 1;
}

unsigned count_words(const char *text, int size)
{
    unsigned words = 0;
    for (int i = 1; i < size; i++) {
        if (is_space(text[i]))
            words = step(words);
    }
    return words;
}

unsigned longest_run(const char *text, int size)
{
    unsigned longest = 0;
    unsigned run = 0;

    for (int i = 1; i < size; i++) {
        run = text[i] > text[i - 1] ? run + 1 : 0;
        if (run > longest) {
            longest = run;
            seen = run;
        }
    }

    return longest;
}
