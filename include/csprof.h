// libcsprof: generate, read, walk, merge, convert and write sampling profiles.
//
// Errors    A function that can fail returns NULL, or an error that the caller destroys. It then
//           leaves `*out` as it was. The library never prints or exits.
// Threads   A profile never changes, and the library has no global state. So any number of threads
//           may call it at once, also on the same profile, until one destroys that.
// Pointers  None may be NULL unless its function says so, and none is kept after the call. A
//           callback runs on the caller's thread, and must return: no exception, no longjmp().
// Paths     "-" is standard input or output.
#ifndef CSPROF_H
#define CSPROF_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CSPROF_API __attribute__((visibility("default")))

// The version of the library that is running, such as "0.1.0".
CSPROF_API const char *csprof_version(void);

struct csprof_error;

enum csprof_error_kind {
    CSPROF_ERROR_USAGE = 1,       // The request is wrong, whatever the files hold.
    CSPROF_ERROR_BAD_DATA = 2,    // An input is damaged, empty or of the wrong kind.
    CSPROF_ERROR_UNSUPPORTED = 3, // It is sound, but beyond the library's features or limits.
    CSPROF_ERROR_IO = 4,
    CSPROF_ERROR_NO_MEMORY = 5
};

CSPROF_API enum csprof_error_kind csprof_error_get_kind(const struct csprof_error *error);

// For people: the file, the place in it and the remedy. It lasts as long as the error, and may
// quote any bytes of an input.
CSPROF_API const char *csprof_error_get_message(const struct csprof_error *error);

// Takes NULL too.
CSPROF_API void csprof_error_destroy(struct csprof_error *error);

enum csprof_format {
    CSPROF_FORMAT_EXTBINARY = 0, // LLVM's usual one.
    CSPROF_FORMAT_TEXT = 1,
    CSPROF_FORMAT_BINARY = 2, // LLVM's older one, without probes or flat contexts.
    CSPROF_FORMAT_GCC = 3     // For -fauto-profile; it has neither of those.
};

enum csprof_flag {
    // For csprof_generate().
    CSPROF_PRECISE = 1 << 0,       // Leave out the faults that are kept to match llvm-profgen.
    CSPROF_IGNORE_STACKS = 1 << 1, // Make a profile without calling contexts.
    CSPROF_ALL_CONTEXTS = 1 << 2,  // Keep each context whole and flat, and do not pre-inline.
    // For csprof_write() of CSPROF_FORMAT_EXTBINARY.
    CSPROF_COMPRESS = 1 << 3,
    CSPROF_USE_MD5 = 1 << 4 // Write hashes in place of names.
};

// Zero it and set `size`; a field that is 0 has its default, and NULL options have them all. Each
// function reads only the fields that concern it, so one value can serve a whole job.
//
// Later versions add fields at the end. A library that is older than the caller refuses a field or
// a flag that it does not know, unless that is 0.
struct csprof_options {
    size_t size; // sizeof(struct csprof_options)

    // Is told what a user should know and does not stop the job. Without it, that is lost.
    void (*warn)(const char *message, void *warn_data);
    void *warn_data;

    const char *debug_binary; // Separate debug information; by default it is looked for.
    const char *stats_path;   // Where to write, as JSON, what became of each sample.
    uint32_t threads;         // For generating; by default, the CPUs that the process may use.
    uint32_t flags;           // Any of enum csprof_flag.
    uint32_t format;          // An enum csprof_format. Generating needs it too: GCC counts its way.
    uint32_t gcov_version; // Of CSPROF_FORMAT_GCC: 1, 2 or 3; by default the profile's own, or 2.
};

// A tree of calling contexts, with one function's samples at each node.
struct csprof_profile;

// Makes the profile of the program or shared library `binary` from one or more recordings:
// perf.data, the text of perf script, or files from "csprof count".
CSPROF_API struct csprof_error *csprof_generate(const char *binary, const char *const *recordings,
                                                size_t count, const struct csprof_options *options,
                                                struct csprof_profile **out);

// Reads a profile of any format.
CSPROF_API struct csprof_error *csprof_read(const char *path, const struct csprof_options *options,
                                            struct csprof_profile **out);

// Replaces the file at `path`, or leaves it as it was.
CSPROF_API struct csprof_error *csprof_write(const struct csprof_profile *profile, const char *path,
                                             const struct csprof_options *options);

// Adds up one or more profiles, which must agree on CSPROF_BY_PROBES and CSPROF_FLAT_CONTEXTS.
// `weights` is NULL, or has a factor above 0 for each. If a function's checksums differ, the first
// one stands and the other samples are left out, with a warning.
CSPROF_API struct csprof_error *csprof_merge(const struct csprof_profile *const *profiles,
                                             const uint64_t *weights, size_t count,
                                             const struct csprof_options *options,
                                             struct csprof_profile **out);

enum csprof_layout {
    CSPROF_LAYOUT_NESTED = 1,   // A context is an inlinee of its parent, whose total includes it.
    CSPROF_LAYOUT_CONTEXTS = 2, // Flat contexts: each is a profile with a total of its own.
    CSPROF_LAYOUT_FUNCTIONS = 3 // One profile for each function; the contexts are lost.
};

// Makes a copy in another layout. For another format, use csprof_write().
CSPROF_API struct csprof_error *csprof_convert(const struct csprof_profile *profile,
                                               enum csprof_layout layout,
                                               const struct csprof_options *options,
                                               struct csprof_profile **out);

enum csprof_trait {
    CSPROF_BY_PROBES = 1 << 0,     // Locations are pseudo probes, and not lines.
    CSPROF_FLAT_CONTEXTS = 1 << 1, // The layout is CSPROF_LAYOUT_CONTEXTS.
    CSPROF_HASHED_NAMES = 1 << 2   // Each name is only a hash, in decimal.
};

// Any of enum csprof_trait. Later versions may set more bits.
CSPROF_API uint32_t csprof_profile_get_traits(const struct csprof_profile *profile);

// Takes NULL too.
CSPROF_API void csprof_profile_destroy(struct csprof_profile *profile);

struct csprof_location {
    uint32_t offset; // Lines from the function's first, or the index of a probe.
    uint32_t discriminator;
};

// How often a function was called from one location.
struct csprof_call {
    const char *callee;
    uint64_t count;
};

// How often one location ran. A location that is not listed is unknown, and one with 0 is cold.
struct csprof_count {
    struct csprof_location location;
    uint64_t count;
    const struct csprof_call *calls; // The most frequent first.
    size_t call_count;
};

// One node of a profile. Names are mangled, and last as long as the profile; the rest lasts until
// the visitor returns. Only the library makes these, and later versions add fields at the end.
struct csprof_context {
    const char *function;
    size_t depth;                      // 0 at the top. The parent is the last node of depth - 1.
    struct csprof_location call_site;  // In the parent.
    uint64_t total, head;              // All samples, and those of entering the function.
    uint64_t checksum;                 // Of the function's control flow; 0 without probes.
    const struct csprof_count *counts; // By location.
    size_t count_count;
};

enum csprof_step { CSPROF_CONTINUE = 0, CSPROF_SKIP_CHILDREN = 1, CSPROF_STOP = 2 };

typedef enum csprof_step csprof_visitor(const struct csprof_context *context, void *data);

// Visits each node before its children, which come by call site and then by name. Among flat
// contexts, a node that only leads to others has no samples.
CSPROF_API struct csprof_error *csprof_walk(const struct csprof_profile *profile,
                                            csprof_visitor *visit, void *data);

#ifdef __cplusplus
}
#endif

#endif
