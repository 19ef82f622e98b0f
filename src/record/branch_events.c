#include "record/branch_events.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>

#define DEVICES "/sys/bus/event_source/devices/"

enum { HEAD_SIZE = 1024 };

// :upp needs PEBS, which a guest may lack, and :uP takes the best precision that there is. perf
// knows an event's name only for CPUs older than itself; its number is 0xc4, with a mask that
// depends on the kind of core.
static const char *const intel_large[] = {
    "br_inst_retired.near_taken:upp",
    "br_inst_retired.near_taken:uP",
    "r20c4:uP",
    "branches:u",
    NULL,
};
static const char *const intel_small[] = {
    "br_inst_retired.near_taken:upp",
    "br_inst_retired.near_taken:uP",
    "branches:uP",
    NULL,
};
// A bare name would do if perf knew it for one kind of core, and leave the other kind unsampled.
static const char *const intel_hybrid[] = {
    "cpu_core/br_inst_retired.near_taken/upp,cpu_atom/br_inst_retired.near_taken/upp",
    "cpu_core/event=0xc4,umask=0x20/uP,cpu_atom/event=0xc4,umask=0xc0/uP",
    "branches:u",
    NULL,
};
static const char *const amd[] = {"rc4:u", NULL}; // Zen 3 samples branches on no other event.
static const char *const arm[] = {"r21:u", "branches:u", NULL}; // BR_RETIRED.
static const char *const others[] = {"branches:u", NULL};

// The start of a file, which is empty if there is none.
static const char *head_of(const char *path, char text[HEAD_SIZE])
{
    FILE *file = fopen(path, "re");
    text[file ? fread(text, 1, HEAD_SIZE - 1, file) : 0] = '\0';
    if (file)
        fclose(file);
    return text;
}

// Each driver that can sample branches says how many it keeps.
static bool keeps_branches(const char *path)
{
    char text[HEAD_SIZE];
    char first = *head_of(path, text);
    return first >= '1' && first <= '9';
}

bool cpu_samples_branches(void)
{
    glob_t found;
    bool any = false;
    if (!glob(DEVICES "*/caps/branches", 0, NULL, &found))
        for (size_t i = 0; i < found.gl_pathc; i++)
            any |= keeps_branches(found.gl_pathv[i]);
    globfree(&found);
    return any;
}

static const char *const *intel_events(void)
{
    if (keeps_branches(DEVICES "cpu_core/caps/branches") &&
        keeps_branches(DEVICES "cpu_atom/caps/branches"))
        return intel_hybrid;
    char name[HEAD_SIZE]; // Goldmont, Tremont, Gracemont, Crestmont...
    return strstr(head_of(DEVICES "cpu/caps/pmu_name", name), "mont") ? intel_small : intel_large;
}

const char *const *branch_events(void)
{
    char cpu[HEAD_SIZE];
    head_of("/proc/cpuinfo", cpu);
    if (strstr(cpu, "GenuineIntel"))
        return intel_events();
    if (strstr(cpu, "AuthenticAMD"))
        return amd;
    return strstr(cpu, "CPU implementer") ? arm : others;
}
