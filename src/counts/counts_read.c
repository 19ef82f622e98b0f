#include "counts/counts_file.h"

#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { CHECKSUM_SIZE = 8 };

struct counts_reader {
    const char *path;
    struct cursor in;
    struct counts *counts;
    bool has_names; // The frames of its contexts do.
};

static struct error *damaged(const struct counts_reader *reader, const char *what)
{
    return error_new(ERROR_BAD_DATA,
                     "%s: offset %#zx: %s; copy it again, or make it anew with "
                     "csprof count",
                     reader->path, reader->in.pos, what);
}

static uint64_t get_difference(struct cursor *in, uint64_t before)
{
    uint64_t zigzag = cursor_uleb128(in);
    return before + (zigzag >> 1 ^ -(zigzag & 1));
}

static struct bytes get_string(struct cursor *in)
{
    return cursor_bytes(in, cursor_uleb128(in));
}

static int32_t get_limit(struct cursor *in)
{
    return (int32_t)(cursor_uleb128(in) - 1);
}

static void get_origin(struct counts_reader *reader, struct counts_origin *origin)
{
    struct cursor *in = &reader->in;
    origin->binary_name = get_string(in);
    origin->binary_id = get_string(in);
    uint64_t flags = cursor_uleb128(in);
    reader->counts->shape =
        (struct counts_shape){flags & COUNTS_HAVE_CONTEXTS, flags & COUNTS_HAVE_HITS};
    reader->counts->saturated = flags & COUNTS_SATURATED;
    reader->has_names = !(flags & (COUNTS_BY_PROBES | COUNTS_HAVE_HITS));
    origin->by_probes = flags & COUNTS_BY_PROBES;
    origin->ignore_symbols = flags & COUNTS_IGNORE_SYMBOLS;
    origin->rules.ignore_stacks = flags & COUNTS_IGNORE_STACKS;
    origin->rules.repair_stacks = flags & COUNTS_REPAIR_STACKS;
    origin->rules.limits.longest_repeat = get_limit(in);
    origin->rules.limits.callers = get_limit(in);
    origin->rules.address_callers = get_limit(in);
}

static struct error *get_account(struct counts_reader *reader, struct account *account)
{
    for (size_t i = 0; i < ACCOUNT_PARTS; i++) {
        struct account_part part = account_part(account, i);
        uint64_t count = cursor_uleb128(&reader->in);
        if (count > part.count)
            return error_new(ERROR_UNSUPPORTED,
                             "%s: a newer csprof wrote it, with more kinds of dropped samples; "
                             "read it with that one",
                             reader->path);
        for (size_t number = 0; number < count; number++)
            part.numbers[number] = cursor_uleb128(&reader->in);
    }
    return NULL;
}

static struct error *get_names(struct counts_reader *reader)
{
    struct names *names = &reader->counts->names;
    for (uint64_t left = cursor_uleb128(&reader->in); left; left--) {
        struct bytes text = get_string(&reader->in);
        size_t known = names->by_id.count;
        if (text.size)
            TRY_ALLOC(names_intern(names, (const char *)text.data, text.size));
        if (names->by_id.count == known)
            return damaged(reader, "a name is empty or repeated");
    }
    return NULL;
}

static struct error *get_contexts(struct counts_reader *reader)
{
    struct counts *counts = reader->counts;
    uint64_t count = cursor_uleb128(&reader->in), parent = EMPTY_CONTEXT;
    for (uint32_t expected = 1; expected <= count; expected++) {
        parent += cursor_uleb128(&reader->in);
        uint64_t name = cursor_uleb128(&reader->in);
        struct frame frame = {.address = cursor_uleb128(&reader->in)};
        if (reader->in.overrun || parent >= expected || name > counts->names.by_id.count ||
            (name != 0) != reader->has_names || !counts->shape.has_contexts)
            return damaged(reader, "a context refers to nothing");
        frame.function = name ? counts->names.by_id.items[name - 1] : NULL;
        uint32_t context;
        TRY(counts_extend_context(counts, (uint32_t)parent, frame, &context));
        if (context != expected)
            return damaged(reader, "a context is repeated");
    }
    return NULL;
}

static struct error *get_entries(struct counts_reader *reader)
{
    struct cursor *in = &reader->in;
    struct count_key key = {0};
    for (; key.context <= reader->counts->contexts.count; key.context++) {
        for (uint64_t left = cursor_uleb128(in); left; left--) {
            uint64_t kind = cursor_uleb128(in);
            key.kind = (uint32_t)kind;
            key.from = get_difference(in, key.from);
            key.to = get_difference(in, key.from);
            uint64_t amount = cursor_uleb128(in);
            if (in->overrun || kind > COUNT_HIT ||
                (kind == COUNT_HIT) != reader->counts->shape.has_hits)
                return damaged(reader, "a count is of no known kind");
            TRY(counts_add(reader->counts, key, amount));
        }
    }
    return in->overrun || cursor_left(in) ? damaged(reader, "the counts do not end here") : NULL;
}

struct error *counts_read(const char *path, struct bytes file, struct counts_origin *origin,
                          struct account *account, struct counts *counts)
{
    struct counts_reader reader = {path, cursor_at(file, COUNTS_MAGIC_SIZE), counts, false};
    uint64_t version = cursor_uleb128(&reader.in);
    if (cursor_left(&reader.in) < CHECKSUM_SIZE)
        return damaged(&reader, "the file is cut short");
    if (version != COUNTS_VERSION)
        return error_new(ERROR_UNSUPPORTED,
                         "%s: it has version %" PRIu64 " of the counts format, and this csprof "
                         "reads version %d; read it with the csprof that wrote it",
                         path, version, COUNTS_VERSION);
    reader.in.size -= CHECKSUM_SIZE;
    struct cursor checksum = cursor_at(file, reader.in.size);
    if (cursor_u64(&checksum) != XXH3_64bits(file.data, reader.in.size)) {
        reader.in.pos = reader.in.size;
        return damaged(&reader, "the checksum is wrong, so the file is damaged or cut short");
    }
    get_origin(&reader, origin);
    TRY(get_account(&reader, account));
    TRY(get_names(&reader));
    TRY(get_contexts(&reader));
    return get_entries(&reader);
}

struct error *counts_file_open(struct counts_file *file, const char *path)
{
    *file = (struct counts_file){0};
    TRY(input_open(&file->input, path));
    struct error *error =
        counts_read(path, file->input.bytes, &file->origin, &file->account, &file->counts);
    if (error)
        counts_file_close(file);
    return error;
}

void counts_file_close(struct counts_file *file)
{
    counts_deinit(&file->counts);
    input_close(&file->input);
}
