// Checks that a format can hold a profile and calls the format's writer, to write or to measure.
#include "format/gcc.h"
#include "format/writer.h"

#include <inttypes.h>
#include <math.h>

struct error *writer_drain(struct profile_writer *writer)
{
    if (writer->output)
        return output_drain(writer->output);
    TRY_ALLOC(!writer->buffer->failed);
    writer->counted += writer->buffer->count;
    writer->buffer->count = 0;
    return NULL;
}

struct error *writer_put(struct profile_writer *writer, const struct buffer *bytes)
{
    TRY_ALLOC(!bytes->failed);
    if (writer->output)
        return output_write(writer->output, bytes->items, bytes->count);
    writer->counted += bytes->count;
    return NULL;
}

static struct error *check_format(const struct profile_writer *writer)
{
    const struct profile *profile = writer->profile;
    enum profile_format format = writer->options->format;
    if (format == FORMAT_GCC && writer->options->gcov_version > GCC_NEWEST_VERSION)
        return error_new(ERROR_USAGE, "there is no GCC profile version %u; choose 1, 2 or 3",
                         writer->options->gcov_version);
    const char *content = NULL;
    const char *remedy = "write ext-binary or text";
    if (profile->probe_based) {
        content = "a profile by pseudo probes";
    } else if (profile->hashed_names) {
        content = "MD5 names";
    } else if (profile->flat_contexts) {
        content = "flat contexts";
        remedy = "nest them with 'csprof merge --convert-sample-profile-layout=nest'";
    }
    if (content && (format == FORMAT_BINARY || format == FORMAT_GCC))
        return error_new(ERROR_UNSUPPORTED, "%s: the %s format cannot hold %s; %s", writer->path,
                         format == FORMAT_GCC ? "GCC" : "binary", content, remedy);
    return NULL;
}

void warn_of_saturation(struct warnings *warnings, const char *path)
{
    warnings_add(warnings,
                 "%s: counts overflowed and were cut to the largest that fits in 64 bits; check "
                 "the inputs, and any weights",
                 path);
}

static void warn_if_ignored(const struct profile_writer *writer, bool wanted, const char *feature)
{
    if (wanted && writer->options->format != FORMAT_EXTBINARY)
        warnings_add(writer->warnings, "%s: written without %s; only ext-binary has that",
                     writer->path, feature);
}

static void warn_of_omissions(const struct profile_writer *writer)
{
    const struct profile *profile = writer->profile;
    const struct write_options *options = writer->options;
    warn_if_ignored(writer, options->compress, "compression");
    warn_if_ignored(writer, options->use_md5 && !profile->hashed_names, "MD5 names");
    warn_if_ignored(writer, profile->symbols.count, "the symbol list");
    warn_if_ignored(writer, profile->partial, "the mark of a partial profile");
    if (options->format == FORMAT_TEXT && profile->hashed_names)
        warnings_add(writer->warnings,
                     "%s: MD5 names are written as numbers, which compilers do not read from "
                     "text; give them ext-binary",
                     writer->path);
    if (options->format == FORMAT_EXTBINARY && options->split_layout && profile->flat_contexts)
        warnings_add(writer->warnings,
                     "%s: written without the split layout, as flat contexts have no inlinees",
                     writer->path);
}

static struct error *write_format(struct profile_writer *writer)
{
    writer->records.count = 0;
    TRY(profile_list_records(writer->profile, &writer->records));
    records_sort_for_output(&writer->records);
    switch (writer->options->format) {
    case FORMAT_TEXT:
        return write_text(writer);
    case FORMAT_BINARY:
        return write_binary(writer);
    case FORMAT_GCC:
        return write_gcc(writer);
    case FORMAT_EXTBINARY:
        break;
    }
    return write_extbinary(writer);
}

static struct error *measure(struct profile_writer *writer)
{
    struct buffer scratch = {0};
    writer->buffer = &scratch;
    writer->counted = 0;
    struct error *error = write_format(writer);
    if (!error)
        error = writer_drain(writer);
    buffer_deinit(&scratch);
    writer->buffer = NULL;
    return error;
}

// The coldest profiles are also the smallest, so a round drops more than their share of the excess.
static struct error *fit_to_limit(struct profile_writer *writer, struct profile *profile,
                                  uint64_t limit)
{
    for (;;) {
        TRY(measure(writer));
        if (writer->counted <= limit)
            return NULL;
        size_t count = writer->records.count;
        double ratio = (double)limit / (double)writer->counted;
        size_t kept = count ? MIN((size_t)round((double)count * ratio * ratio), count - 1) : 0;
        if (!kept)
            return error_new(ERROR_USAGE,
                             "%s: no profile fits in %" PRIu64 " bytes; raise the limit",
                             writer->path, limit);
        profile->had_unique_names |= writer->has_unique_names;
        for (size_t i = kept; i < count; i++)
            profile_remove_record(profile, writer->records.items[i].context);
    }
}

struct error *profile_trim_to_size(struct profile *profile, uint64_t limit, const char *path,
                                   const struct write_options *options, struct warnings *warnings)
{
    struct profile_writer writer = {
        .profile = profile, .options = options, .path = path, .warnings = warnings};
    TRY(check_format(&writer));
    struct error *error = fit_to_limit(&writer, profile, limit);
    VEC_FREE(&writer.records);
    return error;
}

static struct error *write_file(struct profile_writer *writer)
{
    struct output output;
    TRY(output_open(&output, writer->path));
    writer->output = &output;
    writer->buffer = &output.buffer;
    struct error *error = output_close(&output, write_format(writer));
    writer->output = NULL;
    writer->buffer = NULL;
    return error;
}

struct error *profile_write(const struct profile *profile, const char *path,
                            const struct write_options *options, struct warnings *warnings)
{
    struct profile_writer writer = {
        .profile = profile, .options = options, .path = path, .warnings = warnings};
    struct error *error = check_format(&writer);
    if (!error)
        error = write_file(&writer);
    if (!error)
        warn_of_omissions(&writer);
    VEC_FREE(&writer.records);
    return error;
}
