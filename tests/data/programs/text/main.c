// A program of three files. Each has static functions of the same names as the others'.
#include "text.h"

static unsigned seed = 1;

__attribute__((noinline)) static unsigned step(unsigned value)
{
    return value * 1664525U + 1013904223U;
}

static void fill(char *text, int size)
{
    for (int i = 0; i < size; i++) {
        seed = step(seed);
        text[i] = (char)(seed >> 29 ? 'a' + (seed >> 20) % 26 : ' ');
    }
}

int main(void)
{
    static char text[400];
    unsigned result = 0;
    for (int round = 0; round < 60; round++) {
        fill(text, sizeof text);
        result += count_words(text, sizeof text);
        result += hash_text(text, sizeof text);
        result += longest_run(text, sizeof text);
    }
    return result == 1;
}
