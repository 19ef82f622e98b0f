#include "report/page_data.h"

// The files of page/, which embed.cmake joins.
extern const unsigned char report_page[], recipes_page[];

static const char data_mark[] = "{{data}}";

// In JSON a "<" can only be part of a string, and a line break only part of the layout. Without
// the first, no name can end the script element that the data is in.
static struct error *put_inert(struct output *output, const struct buffer *json)
{
    bool in_layout = false;
    for (size_t i = 0; i < json->count; i++) {
        char c = json->items[i];
        in_layout = c == '\n' || (in_layout && c == ' ');
        if (c == '<')
            buffer_text(&output->buffer, "\\u003c");
        else if (!in_layout)
            buffer_char(&output->buffer, c);
    }
    return output_drain(output);
}

static struct error *fill_page(const unsigned char *blank, const struct buffer *json,
                               struct output *output)
{
    const char *page = (const char *)blank;
    const char *mark = strstr(page, data_mark);
    buffer_append(&output->buffer, page, (size_t)(mark - page));
    TRY(put_inert(output, json));
    buffer_text(&output->buffer, mark + strlen(data_mark));
    return NULL;
}

struct error *page_write_recipes(const struct buffer *json, struct output *output)
{
    return fill_page(recipes_page, json, output);
}

static void warn(const struct page_data *data, struct warnings *warnings,
                 const struct omission *omission, const char *cause, const char *remedy)
{
    if (omission->count)
        warnings_add(warnings, "%s: no source for %zu function%s %s, such as %s; %s",
                     data->sources.binary_path, omission->count, omission->count > 1 ? "s" : "",
                     cause, omission->example, remedy);
}

static void warn_of_omissions(const struct page_data *data, struct warnings *warnings)
{
    warn(data, warnings, &data->not_in_binary, "that its debug information does not place",
         "give the binary that was profiled, built with -g");
    warn(data, warnings, &data->stale, "whose code is not the profile's",
         "give the binary that was profiled");
    warn(data, warnings, &data->unreadable, "in files that are missing or too short",
         "say where they are with --source-dir");
}

static struct error *put_page(struct page_data *data, struct output *output)
{
    TRY(put_page_data(data));
    TRY_ALLOC(!data->json.out->failed && !data->text.failed);
    return fill_page(report_page, data->json.out, output);
}

struct error *page_write(const struct page_input *input, struct output *output,
                         struct warnings *warnings)
{
    struct buffer json = {0};
    struct page_data data = {.input = input, .model = input->model, .json.out = &json};
    if (input->listings)
        data.sources = (struct sources){.binary_path = binary_info(input->listings->binary)->path,
                                        .directory = input->source_directory};
    struct error *error = put_page(&data, output);
    if (!error)
        warn_of_omissions(&data, warnings);
    buffer_deinit(&json);
    position_map_deinit(&data.names);
    position_map_deinit(&data.graph);
    sources_deinit(&data.sources);
    count_map_deinit(&data.counts);
    VEC_FREE(&data.columns);
    buffer_deinit(&data.text);
    return error;
}
