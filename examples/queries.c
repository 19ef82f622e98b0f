// A small query engine that gains from a context-sensitive profile.
//
// Every query goes through run_plan(), which calls a filter and a measure for each row. Plans are
// data that could change at run time, so the compiler sees only indirect calls. A profile without
// contexts shows each of those calls going to six functions equally often, which is of little use.
// With contexts it shows one target for each query, so the compiler gives each query its own copy
// of the loop, with the filter and the measure inlined.
//
//     queries [ROUNDS]      prints a checksum
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 1000, PAGE_ROWS = 20, MAX_AMOUNT = 1000000 };

struct order {
    uint32_t day, customer, region, quantity, price, discount;
};

struct plan {
    bool (*filter)(const struct order *);
    uint32_t (*measure)(const struct order *);
};

static struct order orders[ROWS];

static bool is_recent(const struct order *order)
{
    return order->day > 30;
}
static bool is_retail(const struct order *order)
{
    return order->quantity < 95;
}
static bool is_domestic(const struct order *order)
{
    return order->region != 0;
}
static bool is_known(const struct order *order)
{
    return order->customer >= 10;
}
static bool is_paid(const struct order *order)
{
    return order->price > order->discount;
}
static bool is_discounted(const struct order *order)
{
    return order->discount > 0;
}

static uint32_t revenue(const struct order *order)
{
    return order->price * order->quantity;
}
static uint32_t units(const struct order *order)
{
    return order->quantity;
}
static uint32_t tax(const struct order *order)
{
    return order->price / 8;
}
static uint32_t points(const struct order *order)
{
    return order->quantity * 2 + 1;
}
static uint32_t net_price(const struct order *order)
{
    return order->price - order->discount;
}
static uint32_t savings(const struct order *order)
{
    return order->discount * order->quantity;
}

struct plan plans[] = {
    {is_recent, revenue}, {is_retail, units},   {is_domestic, tax},
    {is_known, points},   {is_paid, net_price}, {is_discounted, savings},
};

// Too large for the compiler to inline unless a profile says that it pays.
static uint64_t run_plan(const struct plan *plan, const struct order *page)
{
    if (!plan->filter || !plan->measure) {
        fprintf(stderr, "plan %td is incomplete\n", plan - plans);
        return 0;
    }
    uint64_t sum = 0;
    for (const struct order *order = page; order < page + PAGE_ROWS; order++) {
        if (!plan->filter(order))
            continue;
        uint32_t amount = plan->measure(order);
        if (amount > MAX_AMOUNT) {
            fprintf(stderr, "order %td of customer %u on day %u: %u is implausible\n",
                    order - orders, order->customer, order->day, amount);
            fprintf(stderr, "  %u at %u less %u, in region %u\n", order->quantity, order->price,
                    order->discount, order->region);
            continue;
        }
        sum += amount;
    }
    return sum;
}

static uint64_t sales_report(const struct order *page)
{
    return run_plan(&plans[0], page) + run_plan(&plans[1], page) + run_plan(&plans[2], page);
}

static uint64_t loyalty_report(const struct order *page)
{
    return run_plan(&plans[3], page) + run_plan(&plans[4], page) + run_plan(&plans[5], page);
}

static uint32_t random_below(uint32_t limit)
{
    static uint32_t state = 1;
    state = state * 1103515245 + 12345;
    return (state >> 16) % limit;
}

static void place_order(struct order *order)
{
    order->day = random_below(365);
    order->customer = random_below(500);
    order->region = random_below(20);
    order->quantity = random_below(100);
    order->price = random_below(1000);
    order->discount = random_below(30);
}

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 30000;
    for (int i = 0; i < ROWS; i++)
        place_order(&orders[i]);
    uint64_t checksum = 0;
    for (long round = 0; round < rounds; round++) {
        place_order(&orders[round % ROWS]);
        for (const struct order *page = orders; page < orders + ROWS; page += PAGE_ROWS)
            checksum += sales_report(page) + loyalty_report(page);
    }
    printf("%lu\n", checksum);
    return 0;
}
