// What C++ adds: virtual calls, templates and lambdas inlined many levels deep, exceptions,
// destructors and a static initializer. Prints a checksum.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace
{
unsigned state = 7;

unsigned next_random()
{
    state = state * 1103515245 + 12345;
    return state >> 16;
}
} // namespace

struct Shape {
    virtual ~Shape() = default;
    virtual unsigned area() const = 0;
};

struct Square : Shape {
    unsigned side = next_random() % 20;
    unsigned area() const override
    {
        return side * side;
    }
};

struct Stairs : Shape {
    unsigned steps = next_random() % 9;
    unsigned area() const override
    {
        unsigned sum = 0;
        for (unsigned step = steps; step > 1; step = step % 2 ? step - 1 : step / 2)
            sum += step;
        return sum;
    }
};

struct Group : Shape {
    std::vector<Shape *> parts;
    ~Group() override
    {
        for (Shape *part : parts)
            delete part;
    }
    unsigned area() const override
    {
        unsigned sum = 0;
        for (const Shape *part : parts)
            sum += part->area();
        return sum;
    }
};

Shape *make_shape(int depth)
{
    if (!depth)
        return next_random() % 4 ? static_cast<Shape *>(new Square) : new Stairs;
    auto *group = new Group;
    for (unsigned count = 2 + next_random() % 2; count--;)
        group->parts.push_back(make_shape(depth - 1));
    return group;
}

template <class Less> unsigned middle(std::vector<unsigned> values, Less less)
{
    std::sort(values.begin(), values.end(), less);
    return values[values.size() / 2];
}

struct Tally {
    unsigned &count;
    ~Tally()
    {
        count++;
    }
};

__attribute__((noinline)) unsigned checked(unsigned value, unsigned &unwound, int depth)
{
    Tally tally{unwound};
    if (!depth && value % 16 == 0)
        throw value;
    return depth ? checked(value, unwound, depth - 1) + 1 : value;
}

std::vector<unsigned> table = [] {
    std::vector<unsigned> values(600);
    for (unsigned &value : values)
        value = next_random() % 3 ? next_random() : make_shape(0)->area();
    return values;
}();

int main(int argc, char **argv)
{
    unsigned sum = 0, unwound = 0;
    for (int round = argc > 1 ? std::atoi(argv[1]) : 60; round--;) {
        Shape *shape = make_shape(3);
        for (int i = 0; i < 8; i++)
            sum += shape->area();
        delete shape;
        std::vector<unsigned> part(table.begin() + round % 500, table.begin() + round % 500 + 40);
        sum += middle(part, [](unsigned a, unsigned b) { return a < b; });
        sum += middle(part, [&](unsigned a, unsigned b) { return (a ^ sum) > (b ^ sum); });
        try {
            sum += checked(sum, unwound, 3);
        } catch (unsigned value) {
            sum += value / 16 + 1;
        }
    }
    std::printf("%u %u\n", sum, unwound);
}
