// What the parts of lbrsim share. It is a test tool inside QEMU's process, so it exits on failure.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_BRANCHES = 64, MAX_FRAMES = 127, MAX_MAPPINGS = 256, MAX_CPUS = 16, PID = 4242 };

enum stacks { STACKS_OFF, STACKS_EXACT, STACKS_FRAME_POINTER };

// The script `lbrsim` describes these.
struct options {
    char out[PATH_MAX], text[PATH_MAX];
    enum stacks stacks;
    uint64_t period, depth, skid, pac, cpus, skip, limit;
};
extern struct options options;

struct branch {
    uint64_t from, to;
};

struct sample {
    struct branch branches[MAX_BRANCHES]; // Newest first; options.depth of them.
    uint64_t frames[MAX_FRAMES];          // The sampled address, and then return addresses.
    size_t frame_count;
};

struct mapping {
    uint64_t start, size, file_offset;
    uint8_t build_id[20], build_id_size;
    char path[PATH_MAX];
};

__attribute__((noreturn)) void fail(const char *subject, const char *problem);

// options.c
void parse_options(int count, char **words);

// instructions.c
enum effect { PLAIN, CONDITIONAL, JUMP, CALL, RETURN, OPENS_FRAME, CLOSES_FRAME };
enum effect x86_effect(const uint8_t *bytes, size_t size);
enum effect aarch64_effect(const uint8_t *bytes, size_t size);

// mappings.c
extern struct mapping mappings[MAX_MAPPINGS];
extern size_t mapping_count;

// Adds the file mapping that holds `address`. NULL if it is already known, or there is none.
const struct mapping *discover_mapping(uint64_t address);

// perf_data.c. `time` never decreases.
void perf_data_open(void);
void perf_data_exec(const char *path, uint64_t time);
void perf_data_mapping(const struct mapping *mapping, uint64_t time);
void perf_data_sample(const struct sample *sample, uint64_t time);
void perf_data_close(void);

// perf_script.c. These do nothing without options.text.
void perf_script_open(void);
void perf_script_mapping(const struct mapping *mapping);
void perf_script_sample(const struct sample *sample);
