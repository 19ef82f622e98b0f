// The call-frame information of the files that a recording maps. Each is opened on first use.
#pragma once

#include "base/map.h"
#include "cfi/cfi.h"
#include "trace/space.h"

#include <pthread.h>

DEFINE_MAP(frame_file_map, const struct name *, struct frame_file *)

// Zeroed but for its lock, it is empty. Any thread may use it.
struct frame_files {
    pthread_mutex_t lock;
    struct frame_file_map by_name;
    VEC(const char *) target_paths;
};

// `table` is NULL if there are no rules.
struct frame_rules {
    const struct cfi_table *table;
    struct cfi_row row;
};

// As stack_dumps_locate().
MUST_CHECK struct error *frame_files_locate(struct frame_files *files, uint32_t target,
                                            const char *path);

// The rules for the code at a run-time address in `placement`.
MUST_CHECK struct error *frame_files_rules(struct frame_files *files,
                                           const struct placement *placement, uint64_t address,
                                           struct frame_rules *out);

void frame_files_deinit(struct frame_files *files);
