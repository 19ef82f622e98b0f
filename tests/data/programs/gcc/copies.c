// Functions that GCC copies or cuts up. A line marked hot runs at least once in a few rounds, and
// one marked cold never.
#include <stdlib.h>

#define APART __attribute__((noinline))
#define LONG(x) (sink = x, sink = x + 1, sink = x + 2, sink = x + 3, sink = x + 4, sink = x + 5)
#define VERY_LONG(x) (LONG(x), LONG(x * 3), LONG(x * 5), LONG(x * 7))

volatile unsigned sink, never;

APART void reference(void)
{
    sink = 1; // hot: once a round
}

APART void renamed(void) __asm__("other_name");
void renamed(void)
{
    sink = 4; // hot: renamed, once a round
}

APART static void cloned(unsigned x, unsigned factor)
{
    sink = x / factor; // hot: clones, twice a round
}

__attribute__((target_clones("sse4.2", "default"))) void targeted(unsigned x)
{
    sink = x; // hot: target clone, once a round
}

void split(unsigned x)
{
    if (x & 1)
        return;
    VERY_LONG(x); // hot: part, once a round
    VERY_LONG(x + 1);
    VERY_LONG(x + 2);
}

APART __attribute__((cold)) void seldom(void)
{
    sink = 2;
}

APART void with_cold_part(unsigned x)
{
    if (x & 1) {
        seldom(); // hot: cold part, every second round
        sink = 3;
    }
    sink = x;
}

static void deepest(unsigned x)
{
    if (never)
        VERY_LONG(x); // cold: inlined deeply
    else
        VERY_LONG(x + 9); // hot: inlined deeply, once a round
}

#define WRAP(name, inner)        \
    static void name(unsigned x) \
    {                            \
        VERY_LONG(x);            \
        inner(x);                \
    }
WRAP(fourth, deepest)
WRAP(third, fourth)
WRAP(second, third)
WRAP(first, second)

APART void starts_with_loop(volatile unsigned *left)
{
    while (--*left) // hot: loop, 8 times a round
        continue;
}

APART void round_of(unsigned n)
{
    reference();
    renamed();
    cloned(n, 3);
    cloned(n, 5);
    targeted(n);
    split(n);
    split(n + 1 + never);
    with_cold_part(n);
    first(n);
    volatile unsigned left = 8;
    starts_with_loop(&left);
}

int main(int argc, char **argv)
{
    for (unsigned n = (unsigned)atol(argv[argc - 1]); n--;)
        round_of(n);
}
