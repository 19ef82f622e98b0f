// Telling the user what their commands are doing.
#include "base/input.h"
#include "base/text_lines.h"
#include "jobs/optimize/job.h"

#include <stdarg.h>
#include <stdio.h>

enum { MOST_OUTPUT_SHOWN = 256 << 10, LONGEST_QUOTE = 300 };

void optimize_say(struct optimize_job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line;
    if (job->options.on_progress && vasprintf(&line, format, arguments) >= 0) {
        job->options.on_progress(line);
        free(line);
    }
    va_end(arguments);
}

const char *shown_path(const struct optimize_job *job, const char *path)
{
    const char *below = path_below(job->root, path);
    return below ? below : path;
}

// The first that tells of an error, or else the last.
static struct bytes telling_line(struct bytes output)
{
    struct bytes last = {0};
    for (struct text_lines lines = text_lines_of(output); text_lines_next(&lines);) {
        last = span_trimmed(lines.line);
        if (span_contains(last, "error:") || span_contains(last, "error[") ||
            span_contains(last, "ERROR:") || span_contains(last, "undefined reference") ||
            span_contains(last, "***"))
            break;
    }
    return span_first(last, MIN(last.size, LONGEST_QUOTE));
}

struct error *command_failed(struct optimize_job *job, const struct trial *trial, const char *what,
                             struct shell_outcome outcome, const char *output)
{
    char how[FAILURE_TEXT_SIZE];
    shell_failure(outcome, how);
    struct input said;
    error_free(input_open(&said, output));
    struct error *error;
    if (trial->recipe.parts) {
        struct bytes line = telling_line(said.bytes);
        error = error_new(ERROR_BAD_DATA, "%s %s%s%.*s", what, how, line.size ? ": " : "",
                          (int)line.size, line.size ? (const char *)line.data : "");
    } else {
        size_t size = MIN(said.bytes.size, MOST_OUTPUT_SHOWN);
        struct buffer *shown = &job->result->failed_output;
        if (size && !shown->count)
            buffer_append(shown, said.bytes.data + said.bytes.size - size, size);
        error = error_new(ERROR_IO, "%s %s, with nothing of csprof's added; %s", what, how,
                          size ? "its output is above" : "it printed nothing, so try it by hand");
    }
    input_close(&said);
    return error;
}
