#include "view/overlap.h"

#include "base/output.h"
#include "format/frames.h"
#include "jobs/merge/sum.h"
#include "jobs/overwrite.h"
#include "profile/overlap.h"

#include <inttypes.h>

struct comparison {
    const struct overlap_options *options;
    const char *paths[SIDES];
    struct profile *profiles[SIDES];
    uint64_t hot[SIDES];
    struct overlap overlap;
    VEC(const struct function_overlap *) rows;
    struct frames frames;
    struct buffer name;
};

static struct error *load(struct comparison *r, enum side side)
{
    struct file_facts facts;
    struct read_options read = r->options->read;
    read.facts = &facts;
    TRY(profile_read(r->paths[side], &read, &r->profiles[side]));
    if (!facts.has_summary)
        TRY(profile_summarize(r->profiles[side], !r->options->summary_by_context, &facts.summary));
    struct thresholds thresholds;
    TRY(summary_thresholds(&facts.summary, &r->options->thresholds, &thresholds));
    r->hot[side] = thresholds.hot;
    return NULL;
}

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole * 100 : 0;
}

static void print_set(struct buffer *out, const char *title, const char *things,
                      const struct set_overlap *set)
{
    // Of no things this is not a number, which llvm-profdata prints too.
    uint64_t all = set->common + set->unique[BASE] + set->unique[TEST];
    buffer_printf(out, "  %s overlap: %.3f%%\n", title, (double)set->common / (double)all * 100);
    buffer_printf(out, "    overlap %s: %" PRIu64 "\n", things, set->common);
    buffer_printf(out, "    %s unique in base profile: %" PRIu64 "\n", things, set->unique[BASE]);
    buffer_printf(out, "    %s unique in test profile: %" PRIu64 "\n", things, set->unique[TEST]);
}

static void print_program(const struct comparison *r, struct buffer *out)
{
    const struct sample_overlap *counts = &r->overlap.counts;
    buffer_printf(out,
                  "Profile overlap information for base_profile: %s and test_profile: %s\n"
                  "Program level:\n"
                  "  Whole program profile similarity: %.3f%%\n"
                  "  Whole program sample overlap: %.3f%%\n"
                  "    percentage of samples unique in base profile: %.3f%%\n"
                  "    percentage of samples unique in test profile: %.3f%%\n"
                  "    total samples in base profile: %" PRIu64 "\n"
                  "    total samples in test profile: %" PRIu64 "\n",
                  r->paths[BASE], r->paths[TEST], counts->similarity * 100,
                  percent(counts->minima, counts->maxima),
                  percent(counts->unique[BASE], counts->samples[BASE]),
                  percent(counts->unique[TEST], counts->samples[TEST]), counts->samples[BASE],
                  counts->samples[TEST]);
    print_set(out, "Function", "functions", &r->overlap.functions);
    print_set(out, "Hot-function", "hot functions", &r->overlap.hot_functions);
    print_set(out, "Hot-block", "hot blocks", &r->overlap.hot_blocks);
}

// The text lasts until the next call. NULL if memory ran out.
static const char *name_of(struct comparison *r, const struct function_overlap *function)
{
    if (!frames_of(function->test, &r->frames))
        return NULL;
    r->name.count = 0;
    buffer_frames(&r->name, &r->frames, NULL);
    const char *text = buffer_string(&r->name);
    return r->name.failed ? NULL : text;
}

static int compare_rows(const void *left, const void *right)
{
    const struct function_overlap *a = *(const struct function_overlap *const *)left;
    const struct function_overlap *b = *(const struct function_overlap *const *)right;
    int order = COMPARE(b->counts.samples[BASE], a->counts.samples[BASE]);
    return order ? order : COMPARE(a, b);
}

static struct error *choose_rows(struct comparison *r)
{
    const struct overlap_options *options = r->options;
    const char *part = options->name_part ? options->name_part : "";
    uint64_t guid = guid_of(part, strlen(part));
    for (size_t i = 0; i < r->overlap.test_functions.count; i++) {
        const struct function_overlap *function = &r->overlap.test_functions.items[i];
        bool dissimilar =
            function->counts.similarity < (double)options->similarity_cutoff / (double)CUTOFF_SCALE;
        bool chosen =
            function->max_test_count >= options->value_cutoff || (function->in_base && dissimilar);
        if (!chosen && function->in_base && *part) {
            const struct name *leaf = function->test->function;
            const char *name = name_of(r, function);
            TRY_ALLOC(name);
            chosen = strstr(name, part) || (leaf->guid_only && name_guid(leaf) == guid);
        }
        TRY_ALLOC(!chosen || VEC_PUSH(&r->rows, function));
    }
    VEC_SORT(&r->rows, compare_rows);
    return NULL;
}

static void print_percent_cell(struct buffer *out, double value, size_t width)
{
    size_t start = out->count;
    buffer_printf(out, "%.2f%%", value);
    buffer_indent(out, width - MIN(out->count - start, width - 1));
}

static struct error *print_row(struct comparison *r, const struct function_overlap *function,
                               struct buffer *out)
{
    const struct sample_overlap *counts = &function->counts, *program = &r->overlap.counts;
    const char *name = name_of(r, function);
    TRY_ALLOC(name);
    print_percent_cell(out, percent(counts->samples[BASE], program->samples[BASE]), 15);
    print_percent_cell(out, percent(counts->samples[TEST], program->samples[TEST]), 15);
    print_percent_cell(out, counts->similarity * 100, 13);
    print_percent_cell(out, percent(counts->minima, counts->maxima), 10);
    print_percent_cell(out, percent(counts->unique[BASE], counts->samples[BASE]), 14);
    print_percent_cell(out, percent(counts->unique[TEST], counts->samples[TEST]), 14);
    buffer_printf(out, "%-14" PRIu64 " %-14" PRIu64 " %s\n", counts->samples[BASE],
                  counts->samples[TEST], name);
    return NULL;
}

static struct error *print_comparison(struct comparison *r, struct output *out)
{
    const uint64_t *samples = r->overlap.counts.samples;
    for (enum side side = BASE; side < SIDES; side++)
        if (!samples[side])
            buffer_printf(&out->buffer, "Sum of sample counts for profile %s is 0.\n",
                          r->paths[side]);
    if (!samples[BASE] || !samples[TEST])
        return NULL;
    print_program(r, &out->buffer);
    if (r->rows.count)
        buffer_text(&out->buffer,
                    "Function-level details:\n"
                    "Base weight    Test weight    Similarity   Overlap   Base unique   "
                    "Test unique   Base samples   Test samples   Function name\n");
    for (size_t i = 0; i < r->rows.count; i++) {
        TRY(print_row(r, r->rows.items[i], &out->buffer));
        TRY(output_drain(out));
    }
    return NULL;
}

static struct error *run_passes(struct comparison *r, struct warnings *warnings)
{
    struct profile **profiles = r->profiles;
    for (enum side side = BASE; side < SIDES; side++)
        TRY(check_not_overwritten(r->paths[side], r->options->output));
    TRY(load(r, BASE));
    TRY(load(r, TEST));
    if (profiles[BASE]->root.children.count && profiles[TEST]->root.children.count)
        TRY(check_same_kind(profiles[BASE], r->paths[BASE], profiles[TEST], r->paths[TEST],
                            "compare"));
    if (profiles[BASE]->hashed_names || profiles[TEST]->hashed_names) {
        TRY(profile_hash_names(&profiles[BASE]));
        TRY(profile_hash_names(&profiles[TEST]));
    }
    TRY(profile_overlap(profiles, r->hot, &r->overlap));
    if (r->overlap.saturated || profiles[BASE]->saturated || profiles[TEST]->saturated)
        warnings_add(warnings,
                     "%s, %s: counts overflowed and were cut to the largest that fits in 64 "
                     "bits, so the figures are not exact",
                     r->paths[BASE], r->paths[TEST]);
    TRY(choose_rows(r));
    struct output out;
    TRY(output_open(&out, r->options->output));
    return output_close(&out, print_comparison(r, &out));
}

struct error *compare_profiles(const struct overlap_options *options, struct warnings *warnings)
{
    struct comparison r = {.options = options, .paths = {options->base_path, options->test_path}};
    struct error *error = run_passes(&r, warnings);
    profile_destroy(r.profiles[BASE]);
    profile_destroy(r.profiles[TEST]);
    VEC_FREE(&r.overlap.test_functions);
    VEC_FREE(&r.rows);
    VEC_FREE(&r.frames);
    buffer_deinit(&r.name);
    return error;
}
