// One of each thing that --precise and GCC's rules treat specially, in as little code as will do.
volatile unsigned left, right, rarely;

struct meter {
    __attribute__((noinline)) explicit meter(unsigned x);
    unsigned value;
};

meter::meter(unsigned x) : value(x + left)
{
}

struct only_inlined {
    __attribute__((always_inline)) explicit only_inlined(unsigned x)
    {
        right = x % 3 ? x : left;
    }
};

static __attribute__((noinline)) unsigned work(unsigned x)
{
    auto twice = [](unsigned n) { return n % 5 ? left = n * 2 : right; };
    only_inlined mark(x);
    return meter(twice(x)).value;
}

__attribute__((noinline)) unsigned jumps(unsigned x)
{
    return work(x + 1);
}

__attribute__((target_clones("sse4.2", "default"))) unsigned cloned(unsigned x)
{
    return jumps(x) / 3;
}

// The two calls become one, which has the probe of neither.
__attribute__((noinline)) unsigned merged(unsigned x)
{
    if (x % 16) {
        left = x;
        x = work(x);
    } else {
        right = rarely = x;
        x = work(x);
    }
    return x / 3;
}

unsigned (*volatile pointer)(unsigned) = merged;

int main()
{
    for (unsigned i = 0; i < 3000; i++)
        left = cloned(i) + pointer(i) + jumps(i);
}
