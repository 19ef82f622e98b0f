// Spends CPU time in known contexts.
//
//     work MILLISECONDS [daemon]      A daemon goes on in an orphan with a session of its own.
#include <alloca.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define CALLED __attribute__((noinline))

// Not static, which would make their names in a profile long and hashed.
void leaf(unsigned rounds), middle(unsigned rounds), heavy(unsigned rounds), light(unsigned rounds);

static volatile unsigned sink;

// It has no frame, so on AArch64 its caller is only in the link register.
CALLED void leaf(unsigned rounds)
{
    for (unsigned i = 0; i < rounds; i++)
        sink = sink * 31 + i;
}

// The size of its frame is known only as it runs.
CALLED void middle(unsigned rounds)
{
    volatile char *room = alloca(rounds / 4);
    *room = 0;
    leaf(rounds);
    sink += (unsigned)*room;
}

CALLED void heavy(unsigned rounds)
{
    middle(3 * rounds);
    sink++;
}

static void (*volatile pointer)(unsigned) = leaf;

CALLED void light(unsigned rounds)
{
    pointer(rounds);
    sink--;
}

int main(int count, char **arguments)
{
    if (count < 2)
        return 2;
    if (count > 2 && (fork() || setsid() < 0 || fork()))
        return 0;
    clock_t end = strtol(arguments[1], NULL, 10) * (CLOCKS_PER_SEC / 1000);
    while (clock() < end) {
        heavy(10000 + sink % 10000);
        light(10000 + sink % 10000);
    }
    return 0;
}
