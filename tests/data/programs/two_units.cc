// Compiled twice, with and without FIRST_UNIT, so that the linker meets what two units share:
// inline functions in both, static ones of one name, aliased constructors, identical functions,
// and functions with cold parts and clones.
#define NOINLINE __attribute__((noinline))

extern "C" int printf(const char *, ...);

struct Counter {
    unsigned total;
    NOINLINE explicit Counter(unsigned start);
    void add(unsigned value)
    {
        for (; value; value /= 7)
            total += value % 7;
    }
};

template <typename Step> inline unsigned repeat(unsigned times, Step step)
{
    unsigned value = 1;
    for (unsigned i = 0; i < times; i++)
        value = step(value) + i;
    return value;
}

inline NOINLINE unsigned in_both(unsigned value)
{
    Counter counter(value);
    counter.add(repeat(value % 5, [](unsigned x) { return x * 31 % 1009; }));
    return counter.total;
}

__attribute__((cold)) NOINLINE static void complain(unsigned value)
{
    printf("odd: %u\n", value);
}

NOINLINE static unsigned scaled(unsigned value, unsigned factor)
{
    if (__builtin_expect(value % 4001 == 4000, 0)) {
        complain(value);
        return in_both(value) * 3;
    }
    return in_both(value * factor) ^ value;
}

unsigned twin_one(unsigned value);
unsigned twin_two(unsigned value);
unsigned other_unit(unsigned value);

#ifdef FIRST_UNIT

Counter::Counter(unsigned start) : total(start % 3)
{
}

NOINLINE unsigned twin_one(unsigned value)
{
    return value * value % 251;
}

int main()
{
    unsigned sum = repeat(3000, [](unsigned x) {
        return scaled(x, 3) + other_unit(x) + twin_one(x) + twin_two(x + 1);
    });
    printf("%u\n", sum);
}

#else

NOINLINE unsigned twin_two(unsigned value)
{
    return value * value % 251;
}

unsigned never_called(unsigned value)
{
    return repeat(value, in_both);
}

unsigned other_unit(unsigned value)
{
    return value & 1 ? scaled(value, 5) : repeat(value % 4, in_both);
}

#endif
