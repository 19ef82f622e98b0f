#include "view/overlap.h"

#include "format/frames.h"

#include <inttypes.h>

struct overlap_view {
    const struct compared_profiles *compared;
    const struct overlap_rows *wanted;
    VEC(const struct function_overlap *) rows;
    struct frames frames;
    struct buffer name;
};

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole * 100 : 0;
}

static void write_set(struct buffer *out, const char *title, const char *things,
                      const struct set_overlap *set)
{
    // Of no things this is not a number, which llvm-profdata prints too.
    uint64_t all = set->common + set->unique[BASE] + set->unique[TEST];
    buffer_printf(out, "  %s overlap: %.3f%%\n", title, (double)set->common / (double)all * 100);
    buffer_printf(out, "    overlap %s: %" PRIu64 "\n", things, set->common);
    buffer_printf(out, "    %s unique in base profile: %" PRIu64 "\n", things, set->unique[BASE]);
    buffer_printf(out, "    %s unique in test profile: %" PRIu64 "\n", things, set->unique[TEST]);
}

static void write_program(const struct overlap_view *view, struct buffer *out)
{
    const struct sample_overlap *counts = &view->compared->overlap.counts;
    buffer_printf(out,
                  "Profile overlap information for base_profile: %s and test_profile: %s\n"
                  "Program level:\n"
                  "  Whole program profile similarity: %.3f%%\n"
                  "  Whole program sample overlap: %.3f%%\n"
                  "    percentage of samples unique in base profile: %.3f%%\n"
                  "    percentage of samples unique in test profile: %.3f%%\n"
                  "    total samples in base profile: %" PRIu64 "\n"
                  "    total samples in test profile: %" PRIu64 "\n",
                  view->compared->paths[BASE], view->compared->paths[TEST],
                  counts->similarity * 100, percent(counts->minima, counts->maxima),
                  percent(counts->unique[BASE], counts->samples[BASE]),
                  percent(counts->unique[TEST], counts->samples[TEST]), counts->samples[BASE],
                  counts->samples[TEST]);
    write_set(out, "Function", "functions", &view->compared->overlap.functions);
    write_set(out, "Hot-function", "hot functions", &view->compared->overlap.hot_functions);
    write_set(out, "Hot-block", "hot blocks", &view->compared->overlap.hot_blocks);
}

// The text lasts until the next call. NULL if memory ran out.
static const char *name_of(struct overlap_view *view, const struct function_overlap *function)
{
    if (!frames_of(function->test, &view->frames))
        return NULL;
    view->name.count = 0;
    buffer_frames(&view->name, &view->frames, NULL);
    const char *text = buffer_string(&view->name);
    return view->name.failed ? NULL : text;
}

static int compare_rows(const void *left, const void *right)
{
    const struct function_overlap *a = *(const struct function_overlap *const *)left;
    const struct function_overlap *b = *(const struct function_overlap *const *)right;
    int order = COMPARE(b->counts.samples[BASE], a->counts.samples[BASE]);
    return order ? order : COMPARE(a, b);
}

static struct error *choose_rows(struct overlap_view *view)
{
    const struct overlap_rows *wanted = view->wanted;
    const char *part = wanted->name_part ? wanted->name_part : "";
    uint64_t guid = guid_of(part, strlen(part));
    for (size_t i = 0; i < view->compared->overlap.test_functions.count; i++) {
        const struct function_overlap *function = &view->compared->overlap.test_functions.items[i];
        bool dissimilar =
            function->counts.similarity < (double)wanted->similarity_cutoff / (double)CUTOFF_SCALE;
        bool chosen =
            function->max_test_count >= wanted->value_cutoff || (function->in_base && dissimilar);
        if (!chosen && function->in_base && *part) {
            const struct name *leaf = function->test->function;
            const char *name = name_of(view, function);
            TRY_ALLOC(name);
            chosen = strstr(name, part) || (leaf->guid_only && name_guid(leaf) == guid);
        }
        TRY_ALLOC(!chosen || VEC_PUSH(&view->rows, function));
    }
    VEC_SORT(&view->rows, compare_rows);
    return NULL;
}

static void write_percent_cell(struct buffer *out, double value, size_t width)
{
    size_t start = out->count;
    buffer_printf(out, "%.2f%%", value);
    buffer_indent(out, width - MIN(out->count - start, width - 1));
}

static struct error *write_row(struct overlap_view *view, const struct function_overlap *function,
                               struct buffer *out)
{
    const struct sample_overlap *counts = &function->counts,
                                *program = &view->compared->overlap.counts;
    const char *name = name_of(view, function);
    TRY_ALLOC(name);
    write_percent_cell(out, percent(counts->samples[BASE], program->samples[BASE]), 15);
    write_percent_cell(out, percent(counts->samples[TEST], program->samples[TEST]), 15);
    write_percent_cell(out, counts->similarity * 100, 13);
    write_percent_cell(out, percent(counts->minima, counts->maxima), 10);
    write_percent_cell(out, percent(counts->unique[BASE], counts->samples[BASE]), 14);
    write_percent_cell(out, percent(counts->unique[TEST], counts->samples[TEST]), 14);
    buffer_printf(out, "%-14" PRIu64 " %-14" PRIu64 " %s\n", counts->samples[BASE],
                  counts->samples[TEST], name);
    return NULL;
}

static struct error *write_comparison(struct overlap_view *view, struct output *out)
{
    const uint64_t *samples = view->compared->overlap.counts.samples;
    for (enum side side = BASE; side < SIDES; side++)
        if (!samples[side])
            buffer_printf(&out->buffer, "Sum of sample counts for profile %s is 0.\n",
                          view->compared->paths[side]);
    if (!samples[BASE] || !samples[TEST])
        return NULL;
    write_program(view, &out->buffer);
    if (view->rows.count)
        buffer_text(&out->buffer,
                    "Function-level details:\n"
                    "Base weight    Test weight    Similarity   Overlap   Base unique   "
                    "Test unique   Base samples   Test samples   Function name\n");
    for (size_t i = 0; i < view->rows.count; i++) {
        TRY(write_row(view, view->rows.items[i], &out->buffer));
        TRY(output_drain(out));
    }
    return NULL;
}

struct error *write_overlap(const struct compared_profiles *compared,
                            const struct overlap_rows *wanted, struct output *out)
{
    struct overlap_view view = {.compared = compared, .wanted = wanted};
    struct error *error = choose_rows(&view);
    if (!error)
        error = write_comparison(&view, out);
    VEC_FREE(&view.rows);
    VEC_FREE(&view.frames);
    buffer_deinit(&view.name);
    return error;
}
