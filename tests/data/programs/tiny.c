// The smallest program in which one function behaves differently for each of its callers.
#include <stdio.h>

__attribute__((noinline)) unsigned step(unsigned value, int odd)
{
    for (int i = 0; i < 3; i++) {
        if (odd)
            value = value * 3 + 1;
        else
            value /= 7;
    }
    return value;
}

__attribute__((noinline)) unsigned grow(unsigned value)
{
    return step(value, 1) + 1;
}

__attribute__((noinline)) unsigned shrink(unsigned value)
{
    return step(value, 0) + 2;
}

int main(void)
{
    unsigned value = 1;
    for (int i = 0; i < 5000; i++)
        value += i % 3 ? grow(value) : shrink(value);
    printf("%u\n", value);
    return 0;
}
