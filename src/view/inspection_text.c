#include "base/numbers.h"
#include "trace/file_list.h"
#include "view/inspection.h"

#include <inttypes.h>

enum { ROWS_SHOWN = 10 };

static void label(struct buffer *out, const char *name)
{
    buffer_printf(out, "  %-19s", name);
}

static void fact(struct buffer *out, const char *name, const char *value)
{
    label(out, name);
    buffer_printf(out, "%s\n", value);
}

static void yes_or_no(struct buffer *out, const char *name, bool value)
{
    fact(out, name, value ? "yes" : "no");
}

static void number(struct buffer *out, const char *name, uint64_t value)
{
    label(out, name);
    buffer_printf(out, "%" PRIu64 "\n", value);
}

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void start_row(struct buffer *out, uint64_t samples, uint64_t all, const char *name)
{
    buffer_printf(out, "  %5.1f%% %10" PRIu64 "  ", percent(samples, all), samples);
    append_recorded_name(out, name);
}

// Returns how many of the rows to show.
static size_t start_table(struct buffer *out, const char *title, size_t rows)
{
    if (rows > ROWS_SHOWN)
        buffer_printf(out, "\n%s (the first %d of %zu)\n", title, ROWS_SHOWN, rows);
    else if (rows)
        buffer_printf(out, "\n%s\n", title);
    return MIN(rows, ROWS_SHOWN);
}

static void print_tables(struct buffer *out, const struct trace_summary *summary)
{
    for (size_t i = 0, rows = start_table(out, "Events", summary->event_count); i < rows; i++) {
        const struct traced_event *event = &summary->events[i];
        start_row(out, event->samples, summary->samples, event->name);
        buffer_text(out, event->chosen ? "\n" : " (not used)\n");
    }
    for (size_t i = 0, rows = start_table(out, "Processes", summary->process_count); i < rows;
         i++) {
        const struct traced_process *process = &summary->processes[i];
        start_row(out, process->samples, summary->samples, process->comm);
        buffer_printf(out, "%s(pid %" PRId32 ")\n", *process->comm ? " " : "", process->pid);
    }
    size_t sampled = 0;
    while (sampled < summary->file_count && summary->files[sampled].samples)
        sampled++;
    for (size_t i = 0, rows = start_table(out, "Binaries", sampled); i < rows; i++) {
        const struct mapped_file *file = &summary->files[i];
        start_row(out, file->samples, summary->samples, file->path);
        buffer_text(out, file->build_id.size ? "  " : "");
        buffer_hex(out, file->build_id.data, file->build_id.size);
        buffer_char(out, '\n');
    }
}

static void print_recording(struct buffer *out, const struct trace_summary *summary)
{
    static const char *const filters[] = {[BRANCHES_ALL] = "yes",
                                          [BRANCHES_CALL_STACK] = "in call-stack mode",
                                          [BRANCHES_SOME] = "of some kinds of branch only"};
    const struct trace_shape *shape = &summary->shape;
    buffer_printf(out, "Recording (%s)\n",
                  shape->format == TRACE_PERF_DATA ? "perf.data" : "text of perf script");
    number(out, "samples", summary->samples);
    if (summary->dropped[TRACE_DROP_MALFORMED])
        number(out, "malformed", summary->dropped[TRACE_DROP_MALFORMED]);
    if (summary->lost)
        number(out, "lost records", summary->lost);
    fact(out, "branch stacks", shape->has_branches ? filters[shape->branch_filter] : "no");
    yes_or_no(out, "call stacks", shape->has_stacks);
    yes_or_no(out, "stack dumps", shape->has_stack_dumps);
    print_tables(out, summary);
}

static void print_binary(struct buffer *out, const struct binary_facts *facts)
{
    buffer_printf(out, "Binary (%s)\n", facts->architecture);
    label(out, "build id");
    buffer_hex(out, facts->build_id.data, facts->build_id.size);
    buffer_text(out, facts->build_id.size ? "\n" : "none\n");
    number(out, "functions", facts->functions);
    yes_or_no(out, "pseudo probes", facts->has_probes);
    yes_or_no(out, "debug information", facts->has_debug_info);
    yes_or_no(out, "frame pointers", facts->has_frame_pointers);
    yes_or_no(out, "flow-sensitive", facts->flow_sensitive);
}

static void print_share(struct buffer *out, const char *name, struct profile_share share,
                        struct profile_share all)
{
    label(out, name);
    buffer_printf(out, "%.1f%% of the counts, in %" PRIu64 " of the functions\n",
                  percent(share.samples, all.samples), share.functions);
}

static void print_profile(struct buffer *out, const struct profile_facts *facts)
{
    buffer_printf(out, "Profile (by %s)\n", facts->probe_based ? "pseudo probes" : "source lines");
    number(out, "functions", facts->all.functions);
    number(out, "counts", facts->all.samples);
    yes_or_no(out, "calling contexts", facts->has_contexts);
    yes_or_no(out, "pre-inlined", facts->preinlined);
    yes_or_no(out, "flow-sensitive", facts->flow_sensitive);
    yes_or_no(out, "names as MD5", facts->hashed_names);
    if (facts->compared) {
        print_share(out, "stale", facts->stale, facts->all);
        print_share(out, "not found", facts->missing, facts->all);
    }
}

static void print_counts(struct buffer *out, const struct counts_facts *facts)
{
    buffer_printf(out, "Counts (by %s)\n", facts->by_probes ? "pseudo probes" : "source lines");
    label(out, "binary");
    append_recorded_name(out, facts->binary);
    buffer_text(out, "  ");
    buffer_hex(out, facts->binary_id.data, facts->binary_id.size);
    buffer_char(out, '\n');
    number(out, "samples", facts->samples);
    number(out, "used", facts->used_samples);
    yes_or_no(out, "branch stacks", facts->has_branches);
    yes_or_no(out, "calling contexts", facts->has_contexts);
    yes_or_no(out, "with --precise", facts->precise);
}

void inspection_as_text(const struct inspection *inspection, struct buffer *out)
{
    if (inspection->kind == INSPECTED_RECORDING)
        print_recording(out, &inspection->recording);
    else if (inspection->kind == INSPECTED_BINARY)
        print_binary(out, &inspection->binary);
    else if (inspection->kind == INSPECTED_COUNTS)
        print_counts(out, &inspection->counts);
    else
        print_profile(out, &inspection->profile);
    if (inspection->unfit)
        buffer_text(out, "\nNot fit for use:\n");
    else
        buffer_text(out, inspection->advice.count ? "\nFit for use, but:\n" : "\nFit for use.\n");
    for (size_t i = 0; i < inspection->advice.count; i++)
        buffer_printf(out, "  - %s\n", inspection->advice.items[i]);
}
