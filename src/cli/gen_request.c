#include "cli/gen_request.h"

#include "cli/progress.h"
#include "view/gen_summary.h"

#include <stdio.h>

static void print_mapping(const struct mapping *mapping)
{
    struct buffer text = {0};
    append_gen_mapping(&text, mapping);
    print_buffer(stdout, &text);
}

typedef VEC(struct gen_input) input_list;

static struct error *add_inputs(input_list *inputs, struct string_list paths,
                                enum trace_format format)
{
    for (size_t i = 0; i < paths.count; i++)
        TRY_ALLOC(VEC_PUSH(inputs, (struct gen_input){paths.items[i], format}));
    return NULL;
}

static struct error *gather_inputs(struct gen_request *request, struct string_list recordings,
                                   input_list *inputs)
{
    TRY(add_inputs(inputs, request->perf_data, TRACE_PERF_DATA));
    TRY(add_inputs(inputs, request->perf_scripts, TRACE_PERF_SCRIPT));
    TRY(add_inputs(inputs, recordings, TRACE_DETECT));
    if (request->unsymbolized) {
        request->options.source = SOURCE_UNSYMBOLIZED;
        TRY_ALLOC(VEC_PUSH(inputs, (struct gen_input){.path = request->unsymbolized}));
    }
    if (request->profile) {
        request->options.source = SOURCE_PROFILE;
        TRY_ALLOC(VEC_PUSH(inputs, (struct gen_input){.path = request->profile}));
    }
    request->options.inputs = inputs->items;
    request->options.input_count = inputs->count;
    return NULL;
}

// Scripts pass --dwp=$PACKAGE whether or not they have one.
static const char *unless_empty(const char *path)
{
    return path && *path ? path : NULL;
}

struct error *request_binaries(struct gen_request *request)
{
    if (!request->binaries.count && !request->options.all_binaries)
        return error_new(ERROR_USAGE, "no binary; name the program that ran with --binary=FILE");
    request->options.binaries = request->binaries.items;
    request->options.binary_count = request->binaries.count;
    request->options.binary.ignore_symbols = !request->use_symbols;
    request->options.binary.debug_path = unless_empty(request->options.binary.debug_path);
    request->options.binary.package_path = unless_empty(request->options.binary.package_path);
    return NULL;
}

static struct error *complete_options(struct gen_request *request)
{
    TRY(request_binaries(request));
    if (!request->options.input_count)
        return error_new(ERROR_USAGE, "no recording; name a perf.data or perf script file");
    if (!request->options.output)
        return error_new(ERROR_USAGE, "no output; name the file to write with -o FILE");
    request->options.data_accesses = unless_empty(request->options.data_accesses);
    request->options.on_mapping = request->show_mappings ? print_mapping : NULL;
    return NULL;
}

static void print_outcome(const struct gen_request *request, const struct gen_outcome *outcome)
{
    struct buffer text = {0};
    append_gen_summary(&text, outcome, request->detailed);
    print_buffer(stderr, &text);
    if (request->show_density)
        append_gen_density(&text, outcome, request->options.refine.density_cutoff);
    print_buffer(stdout, &text);
    if (request->time)
        append_gen_phases(&text, outcome);
    print_buffer(stderr, &text);
}

static struct error *generate(struct gen_request *request, struct string_list recordings,
                              struct warnings *warnings, input_list *inputs)
{
    TRY(gather_inputs(request, recordings, inputs));
    TRY(complete_options(request));
    struct gen_outcome outcome = {0};
    struct progress progress = {0};
    request->options.trace.progress = progress_is_possible() ? progress_update : NULL;
    request->options.trace.progress_context = &progress;
    struct error *error = gen_run(&request->options, warnings, &outcome);
    progress_clear(&progress);
    print_warnings(warnings);
    print_outcome(request, &outcome);
    gen_outcome_deinit(&outcome);
    return error;
}

struct error *run_request(struct gen_request *request, struct string_list recordings,
                          struct warnings *warnings)
{
    input_list inputs = {0};
    struct error *error = generate(request, recordings, warnings, &inputs);
    VEC_FREE(&inputs);
    return error;
}
