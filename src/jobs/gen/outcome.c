#include "jobs/gen/outcome.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "base/parallel.h"

#include <string.h>

void gen_outcome_phase(struct gen_outcome *outcome, const char *name)
{
    double now = seconds_now(), shareable = shareable_seconds(), processor = processor_seconds();
    if (name) {
        size_t at = 0;
        while (at < outcome->phase_count && strcmp(outcome->phases[at].name, name) != 0)
            at++;
        outcome->phase_count = MAX(outcome->phase_count, at + 1);
        outcome->phases[at].name = name;
        outcome->phases[at].seconds += now - outcome->phase_start;
        outcome->phases[at].serial_seconds +=
            now - outcome->phase_start - (shareable - outcome->shareable_at_start);
        outcome->processor_seconds += processor - outcome->processor_start;
    }
    outcome->phase_start = now;
    outcome->shareable_at_start = shareable;
    outcome->processor_start = processor;
}

void binary_outcome_deinit(struct binary_outcome *outcome)
{
    free(outcome->path);
    free(outcome->output);
}

void gen_outcome_deinit(struct gen_outcome *outcome)
{
    for (size_t i = 0; i < outcome->binaries.count; i++)
        binary_outcome_deinit(&outcome->binaries.items[i]);
    VEC_FREE(&outcome->binaries);
}

struct wording {
    const char *key, *cause, *remedy;
};

static const struct wording unread_fates[UNREAD_FATE_COUNT] = {
    [UNREAD_MALFORMED] = {"malformed", "damaged or badly formed",
                          "pass the perf.data file itself, or record again"},
    [UNREAD_OTHER_EVENT] = {"other_event", "of another event", "choose one with --event"},
    [UNREAD_OTHER_PROCESS] = {"other_process", "of other processes or a guest machine",
                              "--pid and --comm choose the processes"},
};

static const struct wording sample_fates[SAMPLE_FATE_COUNT] = {
    [SAMPLE_OUTSIDE] = {"outside_binary", "outside the binary",
                        "--all-binaries profiles the other code too"},
    [SAMPLE_NO_BRANCHES] = {"no_branches", "without branches", "record with perf record -b"},
    [SAMPLE_NO_STACK] = {"no_stack", "without a call stack",
                         "record with perf record -b --call-graph fp"},
    [SAMPLE_IN_PROLOG] = {"prolog_or_epilog", "in a prolog or epilog, where stacks miss a caller",
                          "--precise keeps them"},
};

static const struct wording entry_fates[ENTRY_FATE_COUNT] = {
    [ENTRY_OUTSIDE] = {"outside_binary", "outside the binary",
                       "--all-binaries profiles the other code too"},
    [ENTRY_IN_DROPPED_SAMPLE] = {"in_dropped_sample", "with their samples",
                                 "the reasons are above"},
    [ENTRY_REPEATED] = {"repeated", "that the processor recorded twice", "nothing need be done"},
    [ENTRY_ON_WRONG_PATH] = {"wrong_path", "that the processor only guessed",
                             "nothing need be done"},
};

static const struct wording range_fates[RANGE_FATE_COUNT] = {
    [RANGE_HALF_OUTSIDE] = {"half_outside", "with one end outside the binary",
                            "interrupts cause a few; if many, record with -j any,u"},
    [RANGE_BACKWARD] = {"backward", "that end before they start",
                        "if many, pass the very binary that ran, and record with -j any"},
    [RANGE_CROSSES_BRANCH] = {"crosses_branch", "that run through a call, return or jump",
                              "if many, pass the very binary that ran, and record with -j any"},
};

static const struct wording doubts[DOUBT_COUNT] = {
    [DOUBT_CUT_STACK] = {"cut_stacks", "stacks were cut at an address that follows no call",
                         "build with -fno-omit-frame-pointer"},
    [DOUBT_NO_CALLERS] =
        {"stacks_without_callers", "stacks have no caller in the binary",
         "unless it is a library or mostly runs in main, build with -fno-omit-frame-pointer"},
    [DOUBT_UNMATCHED_CALL] = {"unmatched_calls", "calls were missing from their stack",
                              "build with -mno-omit-leaf-frame-pointer, or pass --precise"},
    [DOUBT_UNMATCHED_RETURN] = {"unmatched_returns", "returns went to an address after no call",
                                "coroutines and retpolines do this, and their contexts are short"},
    [DOUBT_MID_INSTRUCTION] = {"addresses_inside_instructions",
                               "addresses fell inside an instruction",
                               "pass the very binary that ran"},
    [DOUBT_MISSING_CALLER] = {"callers_restored", "stacks lacked a caller, which was put back",
                              "nothing need be done"},
    [DOUBT_SKID] = {"skid_repaired", "stacks were newer than their branches, and were repaired",
                    "a precise event, such as one with :pp, has no skid"},
    [DOUBT_CALLERS_LOST] = {"callers_lost",
                            "stacks disagreed with their branches, and lost callers",
                            "use a precise event, and -mno-omit-leaf-frame-pointer"},
    [DOUBT_UNKNOWN_INSTRUCTION] =
        {"unknown_instructions",
         "addresses were in functions with instructions that csprof cannot decode",
         "build the profiled binary without APX or newer extensions"},
    [DOUBT_LOST_RECORDS] = {"lost_records", "records were lost before they reached the file",
                            "record at a lower rate, or with more buffer (perf record -m)"},
    [DOUBT_DUMP_TOO_SHORT] = {"short_stack_dumps", "stack dumps ended before their outer callers",
                              "record more of each, with --call-graph dwarf,65528"},
    [DOUBT_DUMP_WITHOUT_RULES] =
        {"stack_dumps_without_rules", "stack dumps ended in code with no call-frame information",
         "build with -fasynchronous-unwind-tables, and keep the libraries that ran in place"},
    [DOUBT_UNDESCRIBED_CODE] =
        {"undescribed_code",
         "addresses were in functions without debug information or probes, which get no profile",
         "build every file with the same -g or -fpseudo-probe-for-profiling"},
    [DOUBT_UNDESCRIBED_CALLER] = {"undescribed_callers",
                                  "ranges were not counted, as a caller has no debug information",
                                  "--precise keeps them"},
};

// A fate with no wording is that of being used.
static void add_reasons(struct account_page *page, const struct wording *wordings,
                        const uint64_t *counts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct wording words = wordings[i];
        accumulate(&page->total, counts[i]);
        if (words.key)
            page->reasons[page->reason_count++] =
                (struct reason){words.key, words.cause, words.remedy, counts[i], 0};
        else
            page->used = counts[i];
    }
}

static void set_usual_counts(const struct account *account, struct reason reasons[DOUBT_COUNT])
{
    uint64_t samples = account->samples[SAMPLE_USED];
    for (size_t i = 0; i < DOUBT_COUNT; i++)
        reasons[i].usual = samples / 10;
    reasons[DOUBT_UNDESCRIBED_CODE].usual = MAX(account->entries[ENTRY_USED], samples) / 20;
    reasons[DOUBT_UNDESCRIBED_CALLER].usual = account->ranges[RANGE_USED] / 100;
    reasons[DOUBT_UNKNOWN_INSTRUCTION].usual = 0;
}

struct account_page account_page(const struct account *account, enum account_group group)
{
    struct account_page page;
    switch (group) {
    case GROUP_SAMPLES:
        page = (struct account_page){.key = "samples", .unit = "samples"};
        add_reasons(&page, unread_fates, account->unread, UNREAD_FATE_COUNT);
        add_reasons(&page, sample_fates, account->samples, SAMPLE_FATE_COUNT);
        break;
    case GROUP_ENTRIES:
        page = (struct account_page){.key = "branch_entries", .unit = "branch entries"};
        add_reasons(&page, entry_fates, account->entries, ENTRY_FATE_COUNT);
        break;
    case GROUP_RANGES:
        page = (struct account_page){.key = "ranges", .unit = "ranges"};
        add_reasons(&page, range_fates, account->ranges, RANGE_FATE_COUNT);
        break;
    default:
        page = (struct account_page){.key = "doubts"};
        add_reasons(&page, doubts, account->doubts, DOUBT_COUNT);
        set_usual_counts(account, page.reasons);
    }
    return page;
}
