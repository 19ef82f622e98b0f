#include "base/json.h"
#include "view/inspection.h"

static void put_build_id(struct json *json, struct bytes id)
{
    struct buffer hex = {0};
    buffer_hex(&hex, id.data, id.size);
    json_string(json, "build_id", buffer_string(&hex));
    json->out->failed |= hex.failed;
    buffer_deinit(&hex);
}

static void put_events(struct json *json, const struct trace_summary *summary)
{
    json_open(json, "events", '[');
    for (size_t i = 0; i < summary->event_count; i++) {
        json_open(json, NULL, '{');
        json_string(json, "name", summary->events[i].name);
        json_number(json, "samples", summary->events[i].samples);
        json_bool(json, "used", summary->events[i].chosen);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_processes(struct json *json, const struct trace_summary *summary)
{
    json_open(json, "processes", '[');
    for (size_t i = 0; i < summary->process_count; i++) {
        json_open(json, NULL, '{');
        json_number(json, "pid", summary->processes[i].pid);
        json_string(json, "comm", summary->processes[i].comm);
        json_number(json, "samples", summary->processes[i].samples);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_binaries(struct json *json, const struct trace_summary *summary)
{
    json_open(json, "binaries", '[');
    for (size_t i = 0; i < summary->file_count && summary->files[i].samples; i++) {
        json_open(json, NULL, '{');
        json_string(json, "path", summary->files[i].path);
        put_build_id(json, summary->files[i].build_id);
        json_number(json, "samples", summary->files[i].samples);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_recording(struct json *json, const struct trace_summary *summary)
{
    json_string(json, "kind", "recording");
    json_string(json, "format",
                summary->shape.format == TRACE_PERF_DATA ? "perf.data" : "perf script");
    json_number(json, "samples", summary->samples);
    json_number(json, "malformed", summary->dropped[TRACE_DROP_MALFORMED]);
    json_number(json, "lost", summary->lost);
    json_bool(json, "branch_stacks", summary->shape.has_branches);
    json_bool(json, "call_stacks", summary->shape.has_stacks);
    json_bool(json, "stack_dumps", summary->shape.has_stack_dumps);
    put_events(json, summary);
    put_processes(json, summary);
    put_binaries(json, summary);
}

static void put_binary(struct json *json, const struct binary_facts *facts)
{
    json_string(json, "kind", "binary");
    json_string(json, "architecture", facts->architecture);
    put_build_id(json, facts->build_id);
    json_number(json, "functions", facts->functions);
    json_bool(json, "probes", facts->has_probes);
    json_bool(json, "debug_info", facts->has_debug_info);
    json_bool(json, "frame_pointers", facts->has_frame_pointers);
    json_bool(json, "flow_sensitive", facts->flow_sensitive);
}

static void put_share(struct json *json, const char *key, struct profile_share share)
{
    json_open(json, key, '{');
    json_number(json, "functions", share.functions);
    json_number(json, "samples", share.samples);
    json_close(json, '}');
}

static void put_profile(struct json *json, const struct profile_facts *facts)
{
    json_string(json, "kind", "profile");
    json_number(json, "functions", facts->all.functions);
    json_number(json, "samples", facts->all.samples);
    json_bool(json, "probes", facts->probe_based);
    json_bool(json, "contexts", facts->has_contexts);
    json_bool(json, "flow_sensitive", facts->flow_sensitive);
    if (facts->compared) {
        put_share(json, "stale", facts->stale);
        put_share(json, "missing", facts->missing);
    }
}

static void put_counts_file(struct json *json, const struct counts_facts *facts)
{
    json_string(json, "kind", "counts");
    json_string(json, "binary", facts->binary);
    put_build_id(json, facts->binary_id);
    json_number(json, "samples", facts->samples);
    json_number(json, "used", facts->used_samples);
    json_bool(json, "probes", facts->by_probes);
    json_bool(json, "branch_stacks", facts->has_branches);
    json_bool(json, "contexts", facts->has_contexts);
    json_bool(json, "precise", facts->precise);
}

void inspection_as_json(const struct inspection *inspection, struct buffer *out)
{
    struct json json = {.out = out};
    json_open(&json, NULL, '{');
    if (inspection->kind == INSPECTED_RECORDING)
        put_recording(&json, &inspection->recording);
    else if (inspection->kind == INSPECTED_BINARY)
        put_binary(&json, &inspection->binary);
    else if (inspection->kind == INSPECTED_COUNTS)
        put_counts_file(&json, &inspection->counts);
    else
        put_profile(&json, &inspection->profile);
    json_bool(&json, "fit", !inspection->unfit);
    json_open(&json, "advice", '[');
    for (size_t i = 0; i < inspection->advice.count; i++)
        json_string(&json, NULL, inspection->advice.items[i]);
    json_close(&json, ']');
    json_close(&json, '}');
}
