// The lines in which perf prints a record, such as "... PERF_RECORD_MMAP2 41/43: ...".
#pragma once

#include "trace/history.h"
#include "trace/script_line.h"

// What follows the first "PERF_RECORD_" before `limit`, or NULL. The lines below start there.
const char *after_record_keyword(const char *at, const char *limit);

enum line_status { LINE_IGNORED, LINE_PARSED, LINE_MALFORMED };

enum { MAX_TEXT_BUILD_ID = 32 };

// Parses an executable mapping, a fork or a new name. A build id is decoded into `build_id`.
enum line_status line_parse_change(struct line line, struct change *out,
                                   uint8_t build_id[MAX_TEXT_BUILD_ID]);

// Parses a sample as `perf report -D` prints it.
enum line_status line_parse_access(struct line line, int32_t *pid, uint64_t *ip, uint64_t *data);
