#include "view/gen_summary.h"

#include "jobs/report/remedies.h"

#include "base/numbers.h"

#include <inttypes.h>

struct summary_style {
    bool detailed;
    const char *(*remedy)(const struct reason *reason);
};

static const char *gen_remedy(const struct reason *reason)
{
    return reason->remedy;
}

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void append_page(struct buffer *out, struct account_page page, struct summary_style style)
{
    buffer_printf(out, "  %" PRIu64 " %s read, %" PRIu64 " used (%.1f%%)\n", page.total, page.unit,
                  page.used, percent(page.used, page.total));
    for (const struct reason *reason = page.reasons; page.reason_count--; reason++)
        if (reason->count)
            buffer_printf(out, "    %" PRIu64 " dropped %s; %s\n", reason->count, reason->cause,
                          style.remedy(reason));
}

static void append_account(struct buffer *out, const struct binary_outcome *binary,
                           struct summary_style style)
{
    struct account_page samples = account_page(&binary->account, GROUP_SAMPLES);
    struct account_page ranges = account_page(&binary->account, GROUP_RANGES);
    append_page(out, samples, style);
    if (!binary->estimated)
        append_page(out, account_page(&binary->account, GROUP_ENTRIES), style);
    if (ranges.used < ranges.total || (style.detailed && ranges.total))
        append_page(out, ranges, style);
    struct account_page doubts = account_page(&binary->account, GROUP_DOUBTS);
    for (const struct reason *doubt = doubts.reasons; doubts.reason_count--; doubt++)
        if (doubt->count > (style.detailed ? 0 : doubt->usual))
            buffer_printf(out, "  %" PRIu64 " %s; %s\n", doubt->count, doubt->cause,
                          style.remedy(doubt));
}

static void append_summary(struct buffer *out, const struct gen_outcome *outcome,
                           struct summary_style style)
{
    for (size_t i = 0; i < outcome->binaries.count; i++) {
        const struct binary_outcome *binary = &outcome->binaries.items[i];
        if (!binary->output)
            continue;
        buffer_printf(out, "csprof: wrote %s for %s: by %s, %s contexts\n", binary->output,
                      binary->path, binary->by_probes ? "probes" : "lines",
                      binary->has_contexts ? "with" : "without");
        if (binary->estimated)
            buffer_text(
                out,
                "  The samples have no branches, so the counts are an estimate; branch samples, "
                "from csprof record or perf record -b, give a better profile\n");
        if (outcome->has_account)
            append_account(out, binary, style);
    }
}

void append_gen_summary(struct buffer *out, const struct gen_outcome *outcome, bool detailed)
{
    append_summary(out, outcome, (struct summary_style){detailed, gen_remedy});
}

void append_report_summary(struct buffer *out, const struct gen_outcome *outcome)
{
    append_summary(out, outcome, (struct summary_style){.remedy = report_remedy});
}

void append_gen_phases(struct buffer *out, const struct gen_outcome *outcome)
{
    double total = 0, serial = 0;
    for (size_t i = 0; i < outcome->phase_count; i++) {
        const struct phase *phase = &outcome->phases[i];
        buffer_printf(out, "%10.1f ms  %s\n", phase->seconds * 1e3, phase->name);
        total += phase->seconds;
        serial += phase->serial_seconds;
    }
    buffer_printf(out, "%10.1f ms  in all\n", total * 1e3);
    // Time spent waiting for input is in no processor's.
    double work = MAX(outcome->processor_seconds, total);
    buffer_printf(out, "%10.1f ms  serial or under a shared lock: %.1f%% of %.1f ms of work\n",
                  serial * 1e3, work > 0 ? 100 * serial / work : 0, work * 1e3);
    for (size_t i = 0; i < outcome->phase_count; i++)
        buffer_printf(out, "%10.1f ms    of that in \"%s\"\n",
                      outcome->phases[i].serial_seconds * 1e3, outcome->phases[i].name);
}

void append_gen_density(struct buffer *out, const struct gen_outcome *outcome, uint32_t cutoff)
{
    for (size_t i = 0; i < outcome->binaries.count; i++)
        if (outcome->binaries.items[i].profiles)
            buffer_printf(
                out, "Functions with density >= %.1f account for %.2f%% total sample counts.\n",
                outcome->binaries.items[i].density, cutoff / 1e4);
}

void append_gen_mapping(struct buffer *out, const struct mapping *mapping)
{
    buffer_printf(out, "Mmap: Binary %s loaded at 0x%" PRIx64 ": \n", mapping->path,
                  mapping->start);
}
