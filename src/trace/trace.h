// Recordings to samples. A recording is perf.data or the text of `perf script`; it is streamed,
// and its samples go to a consumer on several threads, in no particular order.
//
// The reader follows each process's mappings through time. The consumer says which mapped files it
// wants, and each sample comes with the places where those were when it was taken.
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/warnings.h"

enum {
    KERNEL_PID = -1,  // Owns the mappings of the kernel and its modules, which all processes share.
    UNKNOWN_PID = -2, // The recording does not say.
};

// An executable mapping, as the recording announces it. The kernel's own has the path
// "[kernel.kallsyms]" followed by the name of the symbol that lies at `start`, such as "_text".
struct mapping {
    uint64_t start, size, file_offset;
    const char *path;      // Without a " (deleted)" tail.
    struct bytes build_id; // Empty if the recording does not say.
    int32_t pid;
};

// What the consumer makes of a mapping.
struct binding {
    bool wanted;
    uint32_t target;               // The consumer's number for the file.
    uint64_t bias;                 // A run-time address minus this is the link-time address.
    uint64_t code_start, code_end; // The run-time addresses of all its code, mapped here or not.
    bool is_program;               // It cannot be unloaded.
    bool is_presumed; // The reader sets this: other memory is taken for a copy of a library's code.
};

// Run-time addresses that belong to a wanted file.
struct window {
    uint64_t start, size, bias;
    uint32_t target;
    bool is_presumed; // As in the binding.
};

// Laid out as in perf.data, so that samples point into the bytes that were read.
struct branch {
    uint64_t from, to, flags;
};

// The flags that say whether it was speculative; text gives no others.
enum { BRANCH_PATH_MASK = 3 << 24, BRANCH_WRONG_PATH = 1 << 24 };

// The user-mode state that `perf record --call-graph dwarf` saves.
struct user_state {
    uint64_t register_mask;    // Bit N stands for register N of the machine's <asm/perf_regs.h>.
    const uint64_t *registers; // One for each set bit, lowest first.
    struct bytes stack;        // From the stack pointer upwards.
};

struct sample {
    uint64_t ip;            // 0 if the recording does not give it.
    uint64_t repeat;        // How many samples it stands for: 1, except after a count line in text.
    const uint64_t *frames; // The call stack, leaf first, without perf's context markers.
    const struct branch *branches; // Newest first.
    const struct window *windows;  // Sorted and disjoint; the process's and the kernel's. The
                                   // array lasts, unchanged, until trace_read() returns.
    const struct space *space;     // All of the process's own mappings (space.h); lasts as long.
    const struct user_state *user; // NULL if the sample has no user registers.
    uint32_t frame_count, branch_count, window_count;
    int32_t pid;
};

enum trace_format { TRACE_DETECT, TRACE_PERF_DATA, TRACE_PERF_SCRIPT };

// Only with BRANCHES_ALL did the code between two neighbouring entries run straight through.
enum branch_filter {
    BRANCHES_ALL,
    BRANCHES_CALL_STACK, // perf record --call-graph lbr
    BRANCHES_SOME,       // perf record -j any_call, and the like
};

// What is known of a recording before its first sample is handed on.
struct trace_shape {
    enum trace_format format;
    bool has_branches, has_stacks, has_stack_dumps;
    bool exact_stacks; // They miss no caller, and are of the moment of the newest branch.
    enum branch_filter branch_filter;
};

// A zeroed one wants nothing, which leaves the summary.
struct trace_consumer {
    void *context;
    // Called once, before the first consume(). Not called if there is no sample to consume. After
    // an error the recording is still read, so that the message can say what it holds.
    struct error *(*begin)(void *context, const struct trace_shape *shape);
    // Called for each executable mapping, by one thread at a time. `*out` starts zeroed.
    struct error *(*bind)(void *context, const struct mapping *mapping, struct binding *out);
    // `worker` is below the thread count, and no two calls run at once with the same one. The
    // samples last until the call returns.
    struct error *(*consume)(void *context, unsigned worker, const struct sample *samples,
                             size_t count);
};

struct trace_options {
    enum trace_format format; // If not TRACE_DETECT, a file of the other format is refused.
    unsigned threads;
    struct warnings *warnings;
    const char *event; // The event to take, by name. NULL takes the one that samples branches.
    const char *pid;   // If not NULL, only these processes count: "12" or "12,34".
    const char *comm;  // Likewise, by the name of the thread or of its process.
    // May be NULL. Called often, by one thread at a time. `total` is 0 if it is unknown.
    void (*progress)(void *context, uint64_t bytes_done, uint64_t total);
    void *progress_context;
};

#define UNKNOWN_FILE "[unknown]" // Gathers the samples that lie in no mapping.

struct mapped_file {
    const char *path;
    struct bytes build_id;
    uint64_t samples; // By the sampled address, or else the newest branch's target.
};

struct traced_process {
    int32_t pid;
    const char *comm; // Empty if unknown. A process is listed once for each name that it ran under.
    uint64_t samples;
};

struct traced_event {
    const char *name;
    uint64_t samples;
    bool chosen;
};

// Every sample in a recording is either handed to the consumer or dropped for one of these.
enum trace_drop {
    TRACE_DROP_MALFORMED,
    TRACE_DROP_OTHER_EVENT,
    TRACE_DROP_OTHER_PROCESS, // Left out by `pid` or `comm`, or taken in a virtual machine's guest.
    TRACE_DROP_COUNT,
};

struct trace_summary {
    struct trace_shape shape;
    uint64_t samples; // All sample records, dropped ones included; text counts its repeats.
    uint64_t dropped[TRACE_DROP_COUNT];
    uint64_t lost; // Records that the kernel could not deliver; they are not among `samples`.
    // These count all samples but the malformed ones. Text lists no events, and maybe no process.
    const struct mapped_file *files;        // By descending samples, then path; some have none.
    const struct traced_process *processes; // By descending samples, then pid.
    const struct traced_event *events;      // In the recording's order.
    size_t file_count, process_count, event_count;
    struct arena arena;
};

// Reads the recording at `path` to its end: a file, the directory of `perf record --threads`, or
// "-" for standard input. Release `*summary` whether or not it succeeds.
MUST_CHECK struct error *trace_read(const char *path, const struct trace_options *options,
                                    const struct trace_consumer *consumer,
                                    struct trace_summary *summary);

void trace_summary_deinit(struct trace_summary *summary);
