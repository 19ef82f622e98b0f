// Reads the binary format, and the compact one that LLVM wrote up to version 16.
//
//     binary  = magic version summary names records
//     compact = magic version summary guids index_offset:u64 records index
#include "format/decoder.h"

static struct error *read_parts(struct decoder *decoder, bool compact)
{
    TRY(decode_summary(decoder));
    TRY(decode_names(decoder, compact ? NAMES_AS_ULEB_GUIDS : NAMES_AS_TEXT));
    if (compact) {
        struct cursor *at = &decoder->at;
        uint64_t end = cursor_u64(at);
        if (at->overrun || end < at->pos || end > at->size)
            return decoder_error(decoder, "the index of functions is outside the file");
        at->size = end;
    }
    uint64_t count;
    TRY(decode_records(decoder, &count));
    // Nothing else shows that the file was cut between two records.
    if (count < decoder->reader->facts->summary.functions)
        return decoder_error(decoder, "the file has fewer functions than its summary counts");
    return NULL;
}

struct error *read_binary(struct profile_reader *reader, struct cursor at, bool compact)
{
    struct decoder decoder = {.reader = reader, .at = at};
    struct error *error = read_parts(&decoder, compact);
    decoder_deinit(&decoder);
    return error;
}
