// Repeats one piece of work, in which every branch depends on computed data. One repetition is
// single-stepped, and its taken branches are printed as "from to stack-pointer return-address".
// The last line has the times between which the other repetitions ran.
#include <immintrin.h>
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>

#define KERNEL __attribute__((noinline)) static void

static _Thread_local uint64_t state;
static volatile unsigned sink;
static _Alignas(4096) char pages[3 * 4096];
static float floats[256];
static int numbers[64];

static uint64_t next(void)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state >> 24;
}

// Turns low bits of a result into branches, so that a wrong value is a wrong path.
__attribute__((noinline)) static void reveal(uint64_t value)
{
    for (value = value * 0x9e3779b97f4a7c15 >> 58; value; value >>= 1)
        if (value & 1)
            sink++;
}

static void reveal_real(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    reveal(bits);
}

KERNEL integers(void)
{
    for (int i = 0; i < 12; i++) {
        int64_t a = (int64_t)next() - (1L << 39), b = (int64_t)(next() % 999) + 1;
        reveal((uint64_t)(a / b) ^ (uint32_t)a % (uint32_t)b ^ __builtin_popcountll((uint64_t)a));
        reveal((uint64_t)(((unsigned __int128)next() << 60) / (uint64_t)b));
        __atomic_fetch_add(&numbers[i], (int)a, __ATOMIC_SEQ_CST);
        reveal((uint64_t)__atomic_exchange_n(&numbers[i], (int)b, __ATOMIC_SEQ_CST));
    }
}

KERNEL reals(void)
{
    for (int i = 0; i < 8; i++) {
        double x = (double)(next() % 1000) / 77;
        long double wide = (long double)x * x / 3;
        reveal_real(sin(x) + exp(-x) + sqrt(x));
        reveal((uint64_t)(long)(wide * 1000));
    }
}

KERNEL vectors(void)
{
    for (int i = 0; i < 256; i++)
        floats[i] = (float)(i * (int)(state & 63) % 101);
    for (int round = 0; round < 10; round++) {
        float sum = 0, scale = (float)(next() % 9);
        for (int i = 0; i < 256; i++)
            sum += floats[i] > 50 ? floats[i] * scale : 1;
        reveal_real(sum);
#ifdef __AVX2__
        __m256i at = _mm256_and_si256(_mm256_loadu_si256((void *)numbers), _mm256_set1_epi32(127));
        __m256 some = _mm256_castsi256_ps(_mm256_slli_epi32(at, 31 - round % 4));
        __m256 got = _mm256_mask_i32gather_ps(_mm256_set1_ps(scale), floats + round, at, some, 4);
        reveal_real(got[0] + got[3] * 3 + got[7] * 7);
#endif
#ifdef __AVX512F__
        __m512i to = _mm512_and_si512(_mm512_loadu_si512(numbers), _mm512_set1_epi32(127));
        __m512 all = _mm512_mask_i32gather_ps(_mm512_set1_ps(2), (__mmask16)next(), to, floats, 4);
        _mm512_mask_i32scatter_ps(floats + round, (__mmask16)next(), to, all * scale, 4);
        reveal_real(_mm512_reduce_add_ps(all));
#endif
    }
}

KERNEL strings(void)
{
    for (int i = 0; i < 6; i++) {
        // Across the ends of pages, and overlapping.
        char *to = pages + 4090 - next() % 50, *from = to - 1 - i, *fill = pages + 8180;
        size_t count = 20 + next() % 99, words = 5;
        snprintf(from, 40, "%lu", (unsigned long)next());
        __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count)::"memory");
        __asm__ volatile("rep stosq" : "+D"(fill), "+c"(words) : "a"(next()) : "memory");
        __asm__ volatile("stosw" : "+D"(fill) : "a"(next()) : "memory");
        uint64_t word;
        memcpy(&word, pages + 4092, sizeof word);
        reveal(word + (uint64_t)to[-1] + (uint64_t)(fill[-9] * fill[-1]) + strlen(pages + 4090));
    }
}

static int compare(const void *a, const void *b)
{
    return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

static jmp_buf escape;

__attribute__((noinline)) static uint64_t descend(unsigned depth)
{
    volatile char *room = __builtin_alloca(1 + next() % 200);
    room[0] = (char)depth;
    if (depth == 99)
        _longjmp(escape, 1);
    return depth ? descend(depth - 1) * 3 + descend(depth / 3) + (uint64_t)room[0] : next();
}

KERNEL calls(void)
{
    qsort(numbers, 24, sizeof *numbers, compare);
    reveal(descend(9));
    if (!_setjmp(escape))
        descend(103);
}

KERNEL work(void)
{
    state = 1;
    memset(pages + 4000, 0, 300);
    for (int i = 0; i < 64; i++)
        numbers[i] = (int)next();
    integers();
    reals();
    vectors();
    strings();
    calls();
}

static uint64_t steps[1 << 18][4];
static size_t step_count;

static int is_taken(const uint8_t *from, const uint8_t *to)
{
    const uint8_t *op = from;
    while ((*op & 0xf0) == 0x40 || (*op && strchr("\x2e\x3e\x66\x67\xf2\xf3", *op)))
        op++;
    if ((*op & 0xf0) == 0x70 || *op == 0xe3)
        return to != op + 2;
    if (*op == 0x0f && (op[1] & 0xf0) == 0x80)
        return to != op + 6;
    if (*op == 0xe8 || (*op == 0xff && (op[1] >> 3 & 7) == 2))
        return 2;
    return *op == 0xe9 || *op == 0xeb || *op == 0xc3 || (*op == 0xff && (op[1] >> 3 & 7) == 4);
}

static void on_step(int number, siginfo_t *info, void *context)
{
    static const uint8_t *last;
    const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const uint8_t *now = (const uint8_t *)registers[REG_RIP];
    int taken = last && number == info->si_signo ? is_taken(last, now) : 0;
    if (taken) {
        uint64_t *step = steps[step_count++];
        step[0] = (uint64_t)last;
        step[1] = (uint64_t)now;
        step[2] = (uint64_t)registers[REG_RSP];
        step[3] = taken == 2 ? *(const uint64_t *)step[2] : 0;
    }
    last = now;
}

static uint64_t nanoseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

// No burst gets past pushf, so each lies within one repetition.
__attribute__((noinline)) static void repeat(long count, long trap_flag)
{
    while (count--) {
        __asm__ volatile("pushf; or %0, (%%rsp); popf" ::"r"(trap_flag) : "cc", "memory");
        work();
        __asm__ volatile("pushf; andq $~0x100, (%%rsp); popf" ::: "cc", "memory");
    }
}

int main(void)
{
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    repeat(1, 0);
    repeat(1, 0x100);
    uint64_t until = nanoseconds(CLOCK_THREAD_CPUTIME_ID) + 2500000000;
    uint64_t start = nanoseconds(CLOCK_MONOTONIC);
    while (nanoseconds(CLOCK_THREAD_CPUTIME_ID) < until)
        repeat(2000, 0);
    uint64_t end = nanoseconds(CLOCK_MONOTONIC);
    for (size_t i = 0; i < step_count; i++)
        printf("%lu %lu %lu %lu\n", steps[i][0], steps[i][1], steps[i][2], steps[i][3]);
    printf("%lu %lu\n", start, end);
    return 0;
}
