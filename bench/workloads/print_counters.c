// Linked into a build whose probes count: at exit, prints each counter to the file $COUNTERS_FILE.
#include <stdio.h>
#include <stdlib.h>

struct counter {
    unsigned long count;
    unsigned long guid;
    unsigned long probe;
};

extern struct counter first[] __asm__("__start_probe_counters");
extern struct counter end[] __asm__("__stop_probe_counters");

__attribute__((destructor)) static void print_counters(void)
{
    const char *path = getenv("COUNTERS_FILE");
    FILE *file = path ? fopen(path, "w") : NULL;
    if (!file)
        abort();
    for (const struct counter *counter = first; counter < end; counter++)
        fprintf(file, "%lu %lu %lu\n", counter->guid, counter->probe, counter->count);
    if (fclose(file))
        abort();
}
