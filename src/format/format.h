// Reads and writes profiles as files, in the formats of LLVM and GCC. See docs/profiles.md.
#pragma once

#include "base/cursor.h"
#include "base/warnings.h"
#include "profile/summary.h"

enum profile_format {
    FORMAT_EXTBINARY,
    FORMAT_TEXT,
    FORMAT_BINARY,
    FORMAT_GCC,
};

enum { MAX_SECTIONS = 64 };

struct profile_section {
    uint64_t type, flags, offset, size;
};

// What a file holds beside its profile.
struct file_facts {
    bool has_summary;
    struct summary summary;
    size_t section_count; // 0 unless the file is ext-binary.
    struct profile_section sections[MAX_SECTIONS];
};

// LLVM's name for the section's type.
const char *section_name(const struct profile_section *section);

// Zeroed options are the defaults.
struct read_options {
    bool flow_sensitive;         // The profile is so, if its format cannot say that.
    unsigned discriminator_bits; // Low bits to keep in a flow-sensitive profile; 0 keeps all.
    bool has_symbol_limit;
    uint64_t symbol_limit;    // Read at most this many names of the symbol list.
    struct file_facts *facts; // Filled in, unless NULL.
};

// Reads a profile of any format, which is told by content. "-" is standard input, and `options`
// may be NULL. The caller destroys `*out`, which is set only on success. Several threads may each
// read a file at once. Dangling probes are left out, and if any name is a GUID then all become so.
MUST_CHECK struct error *profile_read(const char *path, const struct read_options *options,
                                      struct profile **out);

// The same for a file that is in memory; `path` is only for messages.
MUST_CHECK struct error *profile_parse(const char *path, struct bytes file,
                                       const struct read_options *options, struct profile **out);

// Zeroed options are the defaults. What a format cannot express is left out, mostly with a
// warning; what would change the profile's meaning is an error.
struct write_options {
    enum profile_format format;
    bool compress;           // Ext-binary: compress every section.
    bool use_md5;            // Ext-binary: write GUIDs for names. Implied if any name is only that.
    bool split_layout;       // Ext-binary and text: set apart the profiles that have no inlinees.
    bool vtables;            // Ext-binary: write the vtable counts. Text always has them.
    bool summary_by_context; // Do not merge flat contexts by function for the file's summary.
    unsigned gcov_version;   // GCC: 1, 2 or 3; 0 means the profile's own, or else 2.
    const struct summary *summary; // LLVM's binary formats: written in place of the profile's own.
};

// Replaces the file at `path`, or leaves it as it was; "-" is standard output. The profile's own
// marks (partial, pre-inlined, flow-sensitive) and its symbol list are written as they stand.
MUST_CHECK struct error *profile_write(const struct profile *profile, const char *path,
                                       const struct write_options *options,
                                       struct warnings *warnings);

// Removes the coldest top-level profiles until profile_write() would write at most `limit` bytes.
// `path` is only for messages.
MUST_CHECK struct error *profile_trim_to_size(struct profile *profile, uint64_t limit,
                                              const char *path, const struct write_options *options,
                                              struct warnings *warnings);

// Says that a sum for this file was too large. Saying it again adds nothing.
void warn_of_saturation(struct warnings *warnings, const char *path);
