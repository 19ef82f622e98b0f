// Does equal work before and after it shuts tracers out, for good or "briefly". The work afterwards
// is in a thread that was there before.
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

static volatile unsigned sink;
static pthread_barrier_t changed;

#define DEFINE(name)                                     \
    __attribute__((noinline)) static void name(void)     \
    {                                                    \
        for (unsigned i = 0, x = 1; i < 50000000; i++) { \
            x ^= x << 13, x ^= x >> 17, x ^= x << 5;     \
            if (x & 1)                                   \
                sink = x;                                \
        }                                                \
    }
DEFINE(before)
DEFINE(after)

static void *work_after(void *unused)
{
    pthread_barrier_wait(&changed);
    after();
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_barrier_init(&changed, NULL, 2);
    pthread_create(&thread, NULL, work_after, NULL);
    before();
    printf("%d\n", prctl(PR_SET_DUMPABLE, 0));
    if (!strcmp(argv[argc - 1], "briefly"))
        prctl(PR_SET_DUMPABLE, 1);
    pthread_barrier_wait(&changed);
    return pthread_join(thread, NULL);
}
