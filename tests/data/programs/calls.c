// Every shape of call that C has: recursion, mutual recursion, tail calls, indirect calls, nested
// inlining, callbacks from the C library, a switch table and longjmp. Prints a checksum.
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

static unsigned state = 1;
static jmp_buf escape;

static inline unsigned next_random(void)
{
    state = state * 1103515245 + 12345;
    return state >> 16;
}

static inline unsigned clamp(unsigned value, unsigned limit)
{
    while (value > limit)
        value = value / 3 + (next_random() & 1);
    return value;
}

static inline unsigned pick(unsigned limit)
{
    return clamp(next_random() % 64, limit);
}

NOINLINE unsigned fibonacci(unsigned n)
{
    if (n < 2)
        return n;
    return fibonacci(n - 1) * 3 ^ fibonacci(n - 2);
}

unsigned pong(unsigned n);

NOINLINE unsigned ping(unsigned n)
{
    return n ? pong(n - 1) * 7 % 1001 : pick(9);
}

NOINLINE unsigned pong(unsigned n)
{
    if (n % 5 == 4)
        return ping(n / 2) % 13;
    return n ? ping(n - 1) % 997 + 1 : 2;
}

NOINLINE unsigned digits(unsigned value)
{
    unsigned sum = 0;
    for (; value; value /= 10)
        sum += value % 10;
    return sum;
}

NOINLINE unsigned tail_inner(unsigned value)
{
    return digits(value * value);
}

NOINLINE unsigned tail_outer(unsigned value)
{
    return tail_inner(value + pick(20));
}

static unsigned twice(unsigned value)
{
    return digits(value) * 2;
}

static unsigned halve(unsigned value)
{
    return clamp(value, 40) / 2;
}

unsigned (*operations[])(unsigned) = {twice, halve, halve, tail_outer};

NOINLINE unsigned interpret(unsigned steps)
{
    unsigned value = 1;
    while (steps--) {
        switch (next_random() % 8) {
        case 0:
            value += digits(value);
            break;
        case 1:
            value ^= pick(5);
            break;
        case 2:
            value += fibonacci(value % 5);
            break;
        case 3:
            value = value * 5 + 1;
            break;
        case 4:
        case 5:
            value += operations[next_random() % 4](value);
            break;
        default:
            value >>= 1;
        }
    }
    return value;
}

static int compare(const void *a, const void *b)
{
    return (int)digits(*(const unsigned *)a) - (int)digits(*(const unsigned *)b);
}

NOINLINE unsigned median(void)
{
    unsigned values[12];
    for (int i = 0; i < 12; i++)
        values[i] = next_random();
    qsort(values, 12, sizeof *values, compare);
    return values[6];
}

NOINLINE unsigned dive(unsigned depth)
{
    if (!depth && next_random() % 2)
        longjmp(escape, 1);
    return depth ? dive(depth - 1) % 77 + digits(depth) : 0;
}

NOINLINE unsigned survive(void)
{
    if (setjmp(escape))
        return 1;
    return dive(pick(6));
}

NOINLINE unsigned never_called(unsigned value)
{
    return fibonacci(pick(value)) + 1;
}

int main(int argc, char **argv)
{
    int rounds = argc > 1 ? atoi(argv[1]) : 300;
    unsigned sum = rounds < 0 ? never_called(3) : 0;
    for (int round = 0; round < rounds; round++) {
        sum += fibonacci(5 + round % 4) + ping(pick(30));
        sum += tail_outer(sum % 1000) + interpret(20);
        if (round % 4 == 0)
            sum += median() + survive();
        if (round % 100 == 99)
            sum += interpret(3);
    }
    printf("%u\n", sum);
    return 0;
}
