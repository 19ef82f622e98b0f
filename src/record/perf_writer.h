// Bursts to perf.data, in the form that `perf record -b -g` gives.
#pragma once

#include "base/map.h"
#include "base/names.h"
#include "base/output.h"
#include "record/sufficiency.h"

struct written_mapping {
    uint64_t start, size, file_offset;
    const struct name *path; // As the program knows it.
    uint8_t build_id[BURST_BUILD_ID_SIZE];
    uint32_t build_id_size;
};

// What the file has said of a process so far.
struct written_process {
    uint64_t birth;
    VEC(struct written_mapping) mappings;
};

struct thread_key {
    uint64_t birth;
    uint32_t pid, tid;
};

struct file_key {
    const struct name *path;
    uint8_t build_id[BURST_BUILD_ID_SIZE];
    uint32_t build_id_size;
};

DEFINE_MAP(written_processes, uint32_t, struct written_process)
DEFINE_MAP(written_threads, struct thread_key, bool)
DEFINE_MAP(written_files, struct file_key, bool)

// Zero it and set `output`, which must be an empty file that can be sought.
struct perf_writer {
    struct output *output;
    bool without_branches; // The samples are plain ones.
    uint64_t samples, damaged_bursts;
    uint64_t branches; // Without those of copies.
    uint64_t time, data_size;
    struct sufficiency sufficiency;
    struct names paths;
    struct written_processes processes;
    struct written_threads threads;
    struct written_files files;
};

MUST_CHECK struct error *perf_writer_begin(struct perf_writer *writer);

// A sample is written once for each of its copies, as no reader of perf.data weighs samples.
// `burst` is not trusted, apart from its word count: the program can write over it.
MUST_CHECK struct error *perf_writer_add(struct perf_writer *writer, struct burst_output *burst);

// Lets a reader hand on what it has buffered.
void perf_writer_end_round(struct perf_writer *writer);

MUST_CHECK struct error *perf_writer_end(struct perf_writer *writer);
void perf_writer_deinit(struct perf_writer *writer);
