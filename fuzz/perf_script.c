// The text of `perf script`, and that of `perf report -D`.
#include "trace_fuzz.h"

#include "trace/data_access.h"

static struct error *take_access(void *context, const struct data_access *access)
{
    struct seen *seen = context;
    seen->sum += access->window ? access->window->bias : access->data;
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_file(data, size);
    fuzz_trace(path, (struct trace_options){.format = TRACE_PERF_SCRIPT,
                                            .event = size % 7 ? NULL : "cycles",
                                            .comm = size % 5 ? NULL : "app",
                                            .pid = size % 11 ? NULL : "7"});
    struct warnings warnings = WARNINGS_INIT;
    struct seen seen = {0};
    error_free(data_accesses_read(path, &(struct trace_options){.warnings = &warnings},
                                  &(struct data_access_consumer){&seen, bind_some, take_access}));
    warnings_deinit(&warnings);
    return 0;
}
