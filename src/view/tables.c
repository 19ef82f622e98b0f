// The summary, the hot functions, the sections and the symbols, worded as llvm-profdata's are.
#include "format/llvm.h"
#include "format/name_table.h"
#include "profile/totals.h"
#include "view/view.h"

#include <inttypes.h>

enum { HOT_CUTOFF = 990000, MAX_COLUMN = 24, ENTRY_COLUMN = 42, NAME_COLUMN = 58 };

void view_summary(struct view *view, const struct summary *summary)
{
    buffer_printf(view->out,
                  "Total functions: %" PRIu64 "\nMaximum function count: %" PRIu64
                  "\nMaximum internal block count: 0\nTotal number of blocks: %" PRIu64
                  "\nTotal count: %" PRIu64 "\nDetailed summary:\n",
                  summary->functions, summary->max_head, summary->counts, summary->sum);
    for (size_t i = 0; i < SUMMARY_CUTOFFS; i++) {
        const struct summary_entry *entry = &summary->entries[i];
        // In single precision, so that the last digit is LLVM's.
        float share = summary->counts ? 100 * (float)entry->counts / (float)summary->counts : 0;
        buffer_printf(view->out,
                      "%" PRIu64 " blocks (%.2f%%) with count >= %" PRIu64
                      " account for %g%% of the total counts.\n",
                      entry->counts, (double)share, entry->min_count,
                      (double)entry->cutoff * 100 / (double)CUTOFF_SCALE);
    }
}

static void put_section_flags(struct buffer *out, const struct profile_section *section)
{
    static const struct {
        uint64_t type; // 0 for any.
        uint64_t flag, unless;
        const char *name;
    } known[] = {
        {0, SECTION_COMPRESSED, 0, "compressed"},
        {0, SECTION_WITHOUT_INLINEES, 0, "flat"},
        {SECTION_NAMES, NAMES_FIXED_LENGTH, 0, "fixlenmd5"},
        {SECTION_NAMES, NAMES_MD5, NAMES_FIXED_LENGTH, "md5"},
        {SECTION_NAMES, NAMES_UNIQUE_SUFFIX, 0, "uniq"},
        {SECTION_SUMMARY, SUMMARY_PARTIAL, 0, "partial"},
        {SECTION_SUMMARY, SUMMARY_FLAT_CONTEXTS, 0, "context"},
        {SECTION_SUMMARY, SUMMARY_PREINLINED, 0, "preInlined"},
        {SECTION_SUMMARY, SUMMARY_FLOW_SENSITIVE, 0, "fs-discriminator"},
        {SECTION_OFFSETS, OFFSETS_ORDERED, 0, "ordered"},
        {SECTION_METADATA, METADATA_CHECKSUMS, 0, "probe"},
        {SECTION_METADATA, METADATA_ATTRIBUTES, 0, "attr"},
    };
    const char *separator = "";
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if ((!known[i].type || known[i].type == section->type) &&
            (section->flags & known[i].flag) && !(section->flags & known[i].unless)) {
            buffer_printf(out, "%s%s", separator, known[i].name);
            separator = ",";
        }
    }
}

void view_sections(struct view *view, const struct file_facts *facts)
{
    uint64_t total = 0;
    uint64_t end = 0;
    for (size_t i = 0; i < facts->section_count; i++) {
        const struct profile_section *section = &facts->sections[i];
        buffer_printf(view->out, "%s - Offset: %" PRIu64 ", Size: %" PRIu64 ", Flags: {",
                      section_name(section), section->offset, section->size);
        put_section_flags(view->out, section);
        buffer_text(view->out, "}\n");
        total += section->size;
        end = MAX(end, section->offset + section->size);
    }
    buffer_printf(view->out,
                  "Header Size: %" PRIu64 "\nTotal Sections Size: %" PRIu64 "\nFile Size: %" PRIu64
                  "\n",
                  facts->sections[0].offset, total, end);
}

struct error *view_symbols(struct view *view)
{
    struct name_list symbols = {0};
    TRY_ALLOC(sorted_symbols(view->profile, &symbols));
    buffer_text(view->out, "======== Dump profile symbol list ========\n");
    for (size_t i = 0; i < symbols.count; i++) {
        buffer_name(view->out, view_spelling(view, symbols.items[i]));
        buffer_char(view->out, '\n');
    }
    VEC_FREE(&symbols);
    return NULL;
}

static uint64_t largest_count(struct view *view, const struct context *record)
{
    uint64_t largest = 0;
    for (walk_start(&view->walk, record); view_next_inlinee(view);) {
        const struct context *context = view->walk.context;
        for (uint32_t i = 0; !view->walk.leaving && i < context->body.count; i++)
            largest = MAX(largest, context->body.items[i].count);
    }
    return largest;
}

// Of nothing it is not a number, which llvm-profdata prints too.
static double percent(uint64_t part, uint64_t whole)
{
    return (double)part / (double)whole * 100;
}

static void pad_to(struct buffer *out, size_t line_start, size_t column)
{
    size_t used = out->count - line_start;
    buffer_indent(out, used < column ? column - used : 1);
}

static struct error *put_hot_row(struct view *view, struct context *record, uint64_t largest,
                                 uint64_t total)
{
    struct buffer *out = view->out;
    uint64_t entries;
    TRY(profile_entry_estimate(view->profile, record, &entries));
    size_t start = out->count;
    buffer_printf(out, " %" PRIu64 " (%.2f%%)", record->total,
                  total ? (double)record->total * 100 / (double)total : 0);
    pad_to(out, start, MAX_COLUMN);
    buffer_decimal(out, largest);
    pad_to(out, start, ENTRY_COLUMN);
    buffer_decimal(out, entries);
    pad_to(out, start, NAME_COLUMN);
    view_record_name(view, record);
    buffer_char(out, '\n');
    return output_drain(view->output);
}

struct error *view_hot_functions(struct view *view, const struct summary *summary, uint32_t limit)
{
    uint64_t threshold = summary_count_at(summary, HOT_CUTOFF);
    uint64_t total = 0;
    uint64_t hot_total = 0;
    size_t hot = 0;
    for (size_t i = 0; i < view->records.count; i++) {
        const struct context *record = view->records.items[i].context;
        accumulate(&total, record->total);
        if (largest_count(view, record) >= threshold) {
            accumulate(&hot_total, record->total);
            hot++;
        }
    }
    buffer_printf(view->out,
                  "%zu out of %zu functions with profile (%.2f%%) are considered hot functions "
                  "(max sample >= %" PRIu64 ").\n%" PRIu64 " out of %" PRIu64
                  " profile counts (%.2f%%) are from hot functions.\n"
                  " Total sample (%%)       Max sample        Entry sample    Function name\n",
                  hot, view->records.count, percent(hot, view->records.count), threshold, hot_total,
                  total, total ? percent(hot_total, total) : 0);
    for (size_t i = 0, rows = 0; i < view->records.count && (!limit || rows < limit); i++) {
        struct context *record = view->records.items[i].context;
        uint64_t largest = largest_count(view, record);
        if (largest >= threshold) {
            TRY(put_hot_row(view, record, largest, total));
            rows++;
        }
    }
    return NULL;
}
