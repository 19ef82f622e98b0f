// The source of one function, from its first line to the last that the profile or a probe names.
#include "report/page_data.h"

enum { OFFSET_MASK = 0xffff, LINES_AFTER_LAST = 3 };

static struct error *omit(struct page_data *data, struct omission *omission, const char *reason,
                          const char *example)
{
    if (!omission->count++)
        omission->example = example;
    json_string(&data->json, "noSource", reason);
    return NULL;
}

struct extent {
    uint32_t first_line, last_offset;
    size_t file_lines;
};

// Offsets wrap around, so code of line 0, or of a line above the first, seems to be far below.
static bool extend(struct extent *extent, uint32_t offset)
{
    uint64_t line = (uint64_t)extent->first_line + offset;
    bool inside = offset < MAX_LINES && line <= extent->file_lines && (line & OFFSET_MASK);
    if (inside)
        extent->last_offset = MAX(extent->last_offset, offset);
    return inside;
}

static void extend_by_profile(const struct model *model, const struct function_sums *function,
                              struct extent *extent)
{
    const struct node_map_entry *nodes = model->nodes.items;
    for (uint32_t i = function->first_node; i != NO_NODE; i = nodes[i].value.next_of_function) {
        const struct context *context = nodes[i].value.context[CURRENT];
        for (uint32_t k = 0; context && k < context->body.count; k++)
            extend(extent, context->body.items[k].at.offset);
        for (uint32_t k = 0; context && k < context->children.count; k++)
            extend(extent, context->children.items[k]->call_site.offset);
    }
}

static void put_probe_lines(struct json *json, const struct listing *listing, struct extent *extent)
{
    json_open(json, "probeLines", '[');
    for (size_t i = 0; i < listing->probe_lines.count; i++) {
        struct probe_line line = listing->probe_lines.items[i];
        if (!extend(extent, line.offset))
            continue;
        json_open(json, NULL, '[');
        json_number(json, NULL, line.probe);
        json_number(json, NULL, line.offset);
        json_close(json, ']');
    }
    json_close(json, ']');
}

static void put_line(struct page_data *data, struct bytes line)
{
    struct buffer *text = &data->text;
    text->count = 0;
    for (size_t i = 0; i < MIN(line.size, MAX_LINE_SIZE); i++)
        buffer_char(text, line.data[i] ? (char)line.data[i] : ' ');
    if (line.size > MAX_LINE_SIZE)
        buffer_text(text, "…");
    json_string(&data->json, NULL, buffer_string(text));
    data->source_written += text->count + sizeof "\"\"";
}

// A closing brace has no code of its own, so a few lines follow the last, up to an empty one.
static void put_lines(struct page_data *data, const struct source_file *file, struct extent extent)
{
    size_t last = (size_t)extent.first_line + extent.last_offset;
    json_open(&data->json, "lines", '[');
    for (size_t n = extent.first_line; n <= MIN(last + LINES_AFTER_LAST, extent.file_lines); n++) {
        struct bytes line = source_line(file, n);
        if (n > last && !line.size)
            break;
        put_line(data, line);
    }
    json_close(&data->json, ']');
}

struct error *put_source(struct page_data *data, uint32_t function)
{
    const struct listings *listings = data->input->listings;
    const struct listing *listing = &listings->by_function.items[function];
    const struct function_sums *sums = &data->model->functions.items[function].value;
    if (listing->stale)
        return omit(data, &data->stale, "stale", sums->spelling);
    if (!listing->scope && listing->has_probes && binary_info(listings->binary)->has_debug_info)
        return omit(data, &data->without_code, "vanished", sums->spelling);

    struct extent extent = {0};
    data->text.count = 0;
    if (listing->scope)
        TRY(binary_scope_declaration(listing->scope, &data->text, &extent.first_line));
    TRY_ALLOC(!data->text.failed);
    if (!data->text.count || !extent.first_line)
        return omit(data, &data->not_in_binary, "absent", sums->spelling);
    json_string(&data->json, "file", buffer_string(&data->text));
    json_number(&data->json, "line", extent.first_line);
    if (data->source_written >= MAX_SOURCE)
        return omit(data, &data->past_source_limit, "limit", sums->spelling);

    const struct source_file *file;
    TRY(sources_get(&data->sources, buffer_string(&data->text), &file));
    extent.file_lines = source_line_count(file);
    if (extent.first_line > extent.file_lines)
        return omit(data, &data->unreadable, "unreadable", file->path);
    json_bool(&data->json, "edited", file->newer);
    if (data->model->profiles[CURRENT]->probe_based)
        put_probe_lines(&data->json, listing, &extent);
    else
        extend_by_profile(data->model, sums, &extent);
    put_lines(data, file, extent);
    return NULL;
}
