// Splits a text into tokens and sorts them, so that hot code lies under several callers.
//
//     lexer ROUNDS      prints a checksum
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

enum { TEXT_SIZE = 16384, MOST_TOKENS = 64 };

static char text[TEXT_SIZE + 1];
static unsigned tokens[MOST_TOKENS], token_count, checksum;

APART static unsigned mix(unsigned hash, unsigned value)
{
    for (int i = 0; i < 3; i++)
        hash = (hash ^ value ^ hash >> 15) * 2654435761U + (hash >> 7);
    return hash;
}

APART static const char *read_word(const char *at)
{
    unsigned hash = 1;
    while (*at >= 'a' && *at <= 'z')
        hash = mix(hash, (unsigned)*at++);
    tokens[token_count++ % MOST_TOKENS] = hash;
    return at;
}

APART static const char *read_number(const char *at)
{
    unsigned value = 0;
    while (*at >= '0' && *at <= '9')
        value = mix(value * 10, (unsigned)(*at++ - '0'));
    tokens[token_count++ % MOST_TOKENS] = value;
    return at;
}

APART static void scan(void)
{
    for (const char *at = text; *at;) {
        if (*at >= 'a')
            at = read_word(at);
        else if (*at >= '0')
            at = read_number(at);
        else
            at++;
    }
}

static int compare(const void *left, const void *right)
{
    unsigned a = *(const unsigned *)left, b = *(const unsigned *)right;
    a = mix(a, 1);
    b = mix(b, 1);
    return (a > b) - (a < b);
}

APART static void sort(void)
{
    qsort(tokens, MOST_TOKENS, sizeof *tokens, compare);
    checksum = mix(checksum, tokens[0]);
}

int main(int argc, char **argv)
{
    static const char pattern[] = "profile 2048 samples of 17 branches ";
    for (size_t i = 0; i < TEXT_SIZE; i++)
        text[i] = pattern[i % (sizeof pattern - 1)];
    for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1; rounds--;) {
        scan();
        sort();
    }
    printf("%u\n", checksum);
    return 0;
}
