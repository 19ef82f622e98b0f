#include "jobs/gen/losses.h"

#include "base/numbers.h"
#include "profile/lookup_names.h"
#include "profile/walk.h"

#define TOLERATED_LOSS 0.05

static const char *const causes[LOSS_CAUSE_COUNT] = {
    [LOSS_OTHER_FILE] = "they are nested under callers in other files, which needs LTO",
    [LOSS_INDIRECT] = "they are nested at indirect calls with many targets",
    [LOSS_RECURSION] = "they are in recursive calls",
    [LOSS_NAME] = "they are under the names of functions' versions or parts",
    [LOSS_HASH] = "they are under the MD5 names of static functions",
    [LOSS_CALLERS] = "their contexts are cut at calls that have no probe",
};

struct error *check_has_counts(const struct profile *profile, const char *binary,
                               const struct account *account)
{
    bool has_counts = false;
    struct walk walk = {0};
    for (walk_start_below(&walk, &profile->root); !has_counts && walk_next_entering(&walk);)
        has_counts = walk.context->total;
    TRY(walk_finish(&walk));
    if (has_counts)
        return NULL;
    if (account->doubts[DOUBT_UNDESCRIBED_CALLER])
        return error_new(
            ERROR_BAD_DATA,
            "%s: its profile would have no counts, as all the sampled code ran under a "
            "caller without debug information, such as Rust's main; pass --precise",
            binary);
    return error_new(ERROR_BAD_DATA,
                     "%s: its profile would have no counts, as none of the sampled code has debug "
                     "information or probes; build it with -g or -fpseudo-probe-for-profiling, or "
                     "pass --debug-binary",
                     binary);
}

static double share(uint64_t part, uint64_t whole)
{
    return whole ? MIN((double)part / (double)whole, 1) : 0;
}

void warn_of_losses(const struct losses *losses, const struct account *account, const char *output,
                    struct warnings *warnings)
{
    // These ranges never became counts, so the other losses are shares of the rest.
    double uncounted =
        share(account->doubts[DOUBT_UNDESCRIBED_CALLER], account->ranges[RANGE_USED]);
    double lost = uncounted, largest = uncounted;
    const char *cause = "they ran under a caller without debug information";
    for (size_t i = 0; i < LOSS_CAUSE_COUNT; i++) {
        double part = share(losses->lost[i], losses->samples) * (1 - uncounted);
        lost += part;
        if (part > largest) {
            largest = part;
            cause = causes[i];
        }
    }
    if (lost > TOLERATED_LOSS)
        warnings_add(warnings,
                     "%s: as with llvm-profgen, the compiler may lose or misplace %.0f%% of the "
                     "counts, chiefly as %s; pass --precise",
                     output, 100 * MIN(lost, 1), cause);
}

void warn_of_dotted_rust_names(const struct profile *profile, const char *output,
                               struct warnings *warnings)
{
    uint64_t dotted = 0, all = 0;
    for (uint32_t i = 0; i < profile->root.children.count; i++) {
        const struct context *top = profile->root.children.items[i];
        accumulate(&all, top->total);
        if (is_dotted_rust_name(top->function->text))
            accumulate(&dotted, top->total);
    }
    if (share(dotted, all) > TOLERATED_LOSS)
        warnings_add(warnings,
                     "%s: %.0f%% of the counts are under legacy names, which rustc cannot look up; "
                     "give both builds -Csymbol-mangling-version=v0",
                     output, 100 * share(dotted, all));
}
