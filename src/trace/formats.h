// The reader of each format. It finds the source open, and leaves the summary complete.
#pragma once

#include "trace/reader.h"

MUST_CHECK struct error *perf_data_read(struct trace_reader *reader);
MUST_CHECK struct error *perf_script_read(struct trace_reader *reader);
