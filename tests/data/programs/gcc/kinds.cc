// Functions that GCC's debug information does not describe as GCC looks them up. A line marked hot
// runs about once for each round or more, and one marked cold never or, given a second
// argument, seldom.
#include <cstdlib>

#define APART __attribute__((noinline))
#define LONG(x) (sink = x, sink = x + 1, sink = x + 2, sink = x + 3, sink = x + 4, sink = x + 5)
#define VERY_LONG(x) (LONG(x), LONG(x * 3), LONG(x * 5), LONG(x * 7))

volatile unsigned sink, never;

template <class F> APART void apply(unsigned n, F f)
{
    f(n);
}

APART static void overload(int x)
{
    if (never)
        never = x; // cold: overload
    else
        LONG(x); // hot: overload
}

APART static void overload(double x)
{
    if (!never)
        sink = (unsigned)x; // cold: overload that never ran
}

extern "C" APART void in_c(unsigned x)
{
    sink = x; // hot: function in C
}

APART void in_c(double x)
{
    sink = (unsigned)x; // cold: namesake of a function in C
}

static void called_once(unsigned x)
{
    if (never)
        VERY_LONG(never); // cold: static function, inlined late
    else
        VERY_LONG(x + 9); // hot: static function, inlined late
}

inline void deepest(unsigned x)
{
    if (never)
        LONG(never); // cold: inlined deeply
    else
        LONG(x + 9); // hot: inlined deeply
}

#define WRAP(name, inner)        \
    inline void name(unsigned x) \
    {                            \
        LONG(x);                 \
        inner(x);                \
    }
WRAP(third, deepest)
WRAP(second, third)
WRAP(first, second)

struct Shared {
    APART Shared(unsigned x)
    {
        sink = x; // hot: constructor
    }
    APART virtual ~Shared()
    {
        sink = 1; // hot: destructor
    }
};

struct Inlined {
    Inlined(unsigned x)
    {
        if (never)
            LONG(never); // cold: inlined constructor
        else
            LONG(x + 9); // hot: inlined constructor
    }
};

namespace
{
struct Hidden {
    Hidden(unsigned x)
    {
        if (never)
            VERY_LONG(never); // cold: inlined constructor without linkage
        else
            VERY_LONG(x + 9); // hot: inlined constructor without linkage
    }
    APART ~Hidden()
    {
        sink = 2; // hot: destructor without linkage
    }
};
} // namespace

APART void lambdas(unsigned n)
{
    unsigned other = n + 1;
    apply(n, [](unsigned x) {
        if (never)
            sink = x; // cold: small lambda
        else
            sink = sink + 1; // hot: small lambda
    });
    apply(n, [n, other](unsigned x) APART {
        if (never)
            never = x; // cold: lambda with a long list of captures
        else
            LONG(other + n); // hot: lambda with a long list of captures
    });
    apply(n, [&](auto) {
        if (never)
            VERY_LONG(never); // cold: large generic lambda
        else
            VERY_LONG(other); // hot: large generic lambda
    });
}

APART void objects(unsigned n)
{
    Shared shared(n);
    Inlined inlined(n);
    Hidden hidden(n);
}

APART void plain(unsigned n)
{
    overload((int)n);
    in_c(n);
    called_once(n);
    first(n);
}

int main(int argc, char **argv)
{
    if (argc > 5) {
        overload(1.5 * argc);
        in_c(1.5 * argc);
    }
    for (unsigned n = (unsigned)atol(argv[1]); n--;) {
        never = argc == 3 && n % 101 == 0;
        lambdas(n);
        objects(n);
        plain(n);
    }
}
