#include "trace_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_trace(fuzz_file(data, size), (struct trace_options){.format = TRACE_PERF_DATA,
                                                             .event = size % 7 ? NULL : "cycles",
                                                             .comm = size % 5 ? NULL : "app"});
    return 0;
}
