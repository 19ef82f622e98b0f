// Profiles as files. docs/formats.md describes the formats.
#pragma once

#include "base/cursor.h"
#include "base/warnings.h"
#include "profile/profile.h"

enum profile_format {
    FORMAT_EXTBINARY,
    FORMAT_TEXT,
    FORMAT_BINARY,
    FORMAT_GCC,
};

// Zeroed options are the defaults.
struct read_options {
    bool flow_sensitive;         // The profile is so, even if the file does not say it.
    unsigned discriminator_bits; // Low bits to keep in a flow-sensitive profile; 0 keeps all.
    uint64_t symbol_limit;       // Read at most this much of the symbol list; 0 is no limit.
};

// Reads a profile of any format, which is told by content. "-" is standard input, and `options`
// may be NULL. The caller destroys `*out`, which is set only on success. Several threads may each
// read a file at once.
MUST_CHECK struct error *profile_read(const char *path, const struct read_options *options,
                                      struct profile **out);

// Zeroed options are the defaults. What a format cannot express is left out, as the partial mark is
// in text; what would change the profile's meaning is an error.
struct write_options {
    enum profile_format format;
    bool compress;           // Ext-binary: compress every section.
    bool use_md5;            // Ext-binary: write GUIDs for names. Implied if any name is only that.
    bool split_layout;       // Ext-binary and text: set apart the profiles that have no inlinees.
    bool vtables;            // Ext-binary: write the vtable counts. Text always has them.
    bool summary_by_context; // Do not merge flat contexts by function for the file's summary.
    unsigned gcov_version;   // GCC: 1, 2 or 3; 0 means 2.
    uint64_t size_limit;     // Leave out the coldest profiles until the file fits; 0 is no limit.
};

// Replaces the file at `path`, or leaves it as it was; "-" is standard output. The profile's own
// marks (partial, pre-inlined, flow-sensitive) and its symbol list are written as they stand.
MUST_CHECK struct error *profile_write(const struct profile *profile, const char *path,
                                       const struct write_options *options,
                                       struct warnings *warnings);
