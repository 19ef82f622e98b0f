#include "lbrsim.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct options options = {
    .stacks = STACKS_EXACT, .period = 10007, .depth = 32, .cpus = 2, .limit = UINT64_MAX};

static const struct {
    const char *name;
    uint64_t *value, least, most;
} numbers[] = {
    {"period", &options.period, 1, UINT64_MAX}, {"depth", &options.depth, 1, MAX_BRANCHES},
    {"skid", &options.skid, 0, UINT32_MAX},     {"pac", &options.pac, 0, 1},
    {"cpus", &options.cpus, 1, MAX_CPUS},       {"skip", &options.skip, 0, UINT64_MAX},
    {"limit", &options.limit, 0, UINT64_MAX},
};

void fail(const char *subject, const char *problem)
{
    fprintf(stderr, "lbrsim: %s: %s\n", subject, problem);
    _exit(2);
}

static void parse_number(const char *name, const char *value)
{
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        if (strcmp(name, numbers[i].name) != 0)
            continue;
        char *end;
        uint64_t number = strtoull(value, &end, 10);
        if (*value < '0' || *end || number < numbers[i].least || number > numbers[i].most)
            fail(name, "not a number in its range; run lbrsim alone for help");
        *numbers[i].value = number;
        return;
    }
    fail(name, "no such option; run lbrsim alone for help");
}

static enum stacks parse_stacks(const char *value)
{
    static const char *const names[] = {
        [STACKS_OFF] = "off", [STACKS_EXACT] = "on", [STACKS_FRAME_POINTER] = "fp"};
    for (enum stacks stacks = STACKS_OFF; stacks <= STACKS_FRAME_POINTER; stacks++)
        if (!strcmp(value, names[stacks]))
            return stacks;
    fail("stacks", "must be on, off or fp");
}

void parse_options(int count, char **words)
{
    for (int i = 0; i < count; i++) {
        char *value = words[i];
        const char *name = strsep(&value, "=");
        if (!value)
            fail(name, "needs a value");
        if (!strcmp(name, "out"))
            snprintf(options.out, sizeof options.out, "%s", value);
        else if (!strcmp(name, "text"))
            snprintf(options.text, sizeof options.text, "%s", value);
        else if (!strcmp(name, "stacks"))
            options.stacks = parse_stacks(value);
        else
            parse_number(name, value);
    }
    if (!*options.out)
        fail("out", "missing; name the perf.data file to write");
    if (options.skid >= options.period)
        fail("skid", "must be less than the period");
}
