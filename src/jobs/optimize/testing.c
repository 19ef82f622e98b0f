// Running the user's test on one build, and what that costs.
#include "base/clock.h"
#include "base/input.h"
#include "base/map.h"
#include "base/text_lines.h"
#include "jobs/optimize/job.h"

#include <ctype.h>
#include <math.h>

enum { LONGEST_FIGURE_LINE = 200 };

static struct error *run_test(struct optimize_job *job, const struct trial *trial, bool keep_output,
                              struct shell_outcome *outcome)
{
    struct shell_command command = {job->options.test, .output = keep_output ? job->output : NULL,
                                    .errors = job->errors};
    if (trial->recipe.parts) // A build that is wrong may never end.
        command.time_limit = 30 + 20 * job->test_seconds;
    TRY(shell_run(&job->shell, &command, outcome));
    if (!outcome->status)
        return NULL;
    struct stat errors;
    bool has_errors = !stat(job->errors, &errors) && errors.st_size;
    return command_failed(job, trial, "the test", *outcome,
                          has_errors || !keep_output ? job->errors : job->output);
}

// The 99 of "p99" is part of a word.
static size_t count_numbers(const char *line, double *last)
{
    size_t count = 0;
    for (const char *c = line; *c;) {
        char *end = NULL;
        bool has_digit = isdigit((uint8_t)c[*c == '.' || *c == '-']);
        if (has_digit && (c == line || !(isalnum((uint8_t)c[-1]) || c[-1] == '_')))
            *last = strtod(c, &end), count++;
        c = end > c ? end : c + 1;
    }
    return count;
}

static struct error *read_figure(struct optimize_job *job, const struct trial *trial, double *cost)
{
    struct input output;
    TRY(input_open(&output, job->output));
    struct bytes last = {0};
    for (struct text_lines lines = text_lines_of(output.bytes); text_lines_next(&lines);)
        last = lines.line;
    char line[LONGEST_FIGURE_LINE + 1] = "";
    if (last.size)
        memcpy(line, last.data, MIN(last.size, LONGEST_FIGURE_LINE));
    input_close(&output);
    double figure = 0;
    if (count_numbers(line, &figure) != 1 || !isnormal(figure) || figure < 0)
        return error_new(trial->recipe.parts ? ERROR_BAD_DATA : ERROR_USAGE,
                         "the test's last line is '%s'; for --figure it must have just one number, "
                         "above 0 and without commas",
                         line);
    *cost = job->options.figure == FIGURE_HIGHER_IS_BETTER ? 1 / figure : figure;
    return NULL;
}

// A rounded time can be the same in each run of one build.
static bool may_hold_time(struct bytes output)
{
    static const char *const words[] = {"ms", "sec", "ime", "lapsed", "/s", " s\n"};
    for (size_t i = 0; output.size && i < COUNT_OF(words); i++)
        if (span_contains(output, words[i]))
            return true;
    for (size_t i = 2; i < output.size; i++)
        if (output.data[i - 1] == '.' && isdigit(output.data[i]) && isdigit(output.data[i - 2]))
            return true;
    return false;
}

struct error *test_once(struct optimize_job *job, struct trial *trial)
{
    struct shell_outcome outcome;
    struct error *error = run_test(job, trial, true, &outcome);
    job->result->timing_seconds += outcome.seconds;
    TRY(error);
    double cost;
    if (job->options.figure)
        TRY(read_figure(job, trial, &cost));
    struct input output;
    TRY(input_open(&output, job->output));
    trial->output_hash = output.bytes.size ? map_hash(output.bytes.data, output.bytes.size) : 0;
    if (!trial->recipe.parts)
        job->may_print_time |= may_hold_time(output.bytes);
    input_close(&output);
    if (!trial->recipe.parts || !job->has_steady_output || job->may_print_time ||
        trial->output_hash == job->plain->output_hash)
        return NULL;
    return error_new(ERROR_BAD_DATA, "the test prints something else than with your build; if that "
                                     "is as it should be, send its output to /dev/null");
}

static struct error *time_test(struct optimize_job *job, const struct trial *trial, double *cost)
{
    TRY(products_put_in_tree(job, trial));
    struct shell_outcome outcome;
    TRY(run_test(job, trial, job->options.figure, &outcome));
    *cost = outcome.seconds;
    return job->options.figure ? read_figure(job, trial, cost) : NULL;
}

static struct error *measure(void *context, struct entrant *entrant, double *cost)
{
    return drop_if_failed(context, entrant->build, time_test(context, entrant->build, cost));
}

struct track test_track(struct optimize_job *job)
{
    return (struct track){measure, job, &job->plain->entrant, (uint64_t)(seconds_now() * 1e9)};
}
