#include "view/gen_summary.h"

#include <inttypes.h>
#include <stdio.h>

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void print_page(struct account_page page)
{
    fprintf(stderr, "  %" PRIu64 " %s read, %" PRIu64 " used (%.1f%%)\n", page.total, page.unit,
            page.used, percent(page.used, page.total));
    for (const struct reason *reason = page.reasons; page.reason_count--; reason++)
        if (reason->count)
            fprintf(stderr, "    %" PRIu64 " dropped %s; %s\n", reason->count, reason->cause,
                    reason->remedy);
}

static void print_account(const struct binary_outcome *binary, bool detailed)
{
    struct account_page samples = account_page(&binary->account, GROUP_SAMPLES);
    struct account_page ranges = account_page(&binary->account, GROUP_RANGES);
    print_page(samples);
    if (!binary->estimated)
        print_page(account_page(&binary->account, GROUP_ENTRIES));
    if (ranges.used < ranges.total || (detailed && ranges.total))
        print_page(ranges);
    struct account_page doubts = account_page(&binary->account, GROUP_DOUBTS);
    for (const struct reason *doubt = doubts.reasons; doubts.reason_count--; doubt++)
        if (doubt->count > (detailed ? 0 : doubt->usual))
            fprintf(stderr, "  %" PRIu64 " %s; %s\n", doubt->count, doubt->cause, doubt->remedy);
}

void print_gen_summary(const struct gen_outcome *outcome, bool detailed)
{
    for (size_t i = 0; i < outcome->binaries.count; i++) {
        const struct binary_outcome *binary = &outcome->binaries.items[i];
        if (!binary->output)
            continue;
        fprintf(stderr, "csprof: wrote %s for %s: by %s, %s contexts\n", binary->output,
                binary->path, binary->by_probes ? "probes" : "lines",
                binary->has_contexts ? "with" : "without");
        if (binary->estimated)
            fputs("  The samples have no branches, so the counts are an estimate; branch samples, "
                  "from csprof record or perf record -b, give a better profile\n",
                  stderr);
        if (outcome->has_account)
            print_account(binary, detailed);
    }
}

void print_gen_phases(const struct gen_outcome *outcome)
{
    double total = 0;
    for (size_t i = 0; i < outcome->phase_count; i++) {
        fprintf(stderr, "%10.1f ms  %s\n", outcome->phases[i].seconds * 1e3,
                outcome->phases[i].name);
        total += outcome->phases[i].seconds;
    }
    fprintf(stderr, "%10.1f ms  in all\n", total * 1e3);
}
