// Exports for viewers. A context's own samples are its total less those of its inlinees, so a
// viewer that adds up a frame's callees arrives at the total that the profile gives.
//
// Folded stacks are lines such as "main;foo;bar 120". pprof's form is a gzipped protocol buffer,
// whose messages may come in any order:
//
//     Profile   { 1 sample_type: ValueType, 2 Sample, 4 Location, 5 Function, 6 string_table }
//     ValueType { 1 type: string, 2 unit: string }
//     Sample    { 1 location_id, leaf first, 2 value }
//     Location  { 1 id, 4 Line { 1 function_id, 2 line } }
//     Function  { 1 id, 2 name: string }
//
// A string there is an index into the string table, which starts with the empty one.
#include "base/map.h"
#include "profile/totals.h"
#include "view/view.h"

#define ZLIB_CONST
#include <zlib.h>

typedef struct error *stack_visitor(struct view *view, uint64_t samples, void *state);

// Calls `visit` for each context that has samples of its own, with its stack in `view->frames`.
static struct error *visit_stacks(struct view *view, stack_visitor *visit, void *state)
{
    struct walk *walk = &view->walk;
    for (walk_start_below(walk, &view->profile->root); walk_next_entering(walk);) {
        bool inlined = walk->depth && !view->profile->flat_contexts;
        if (inlined && walk->context->attributes & CONTEXT_ALSO_IN_BASE) {
            walk_skip_children(walk);
            continue;
        }
        uint64_t samples = profile_own_samples(view->profile, walk->context);
        if (!samples)
            continue;
        TRY_ALLOC(frames_of(walk->context, &view->frames));
        TRY(visit(view, samples, state));
    }
    return NULL;
}

// The format has no quoting, so its separators are replaced in names.
static void put_folded_name(struct buffer *out, const char *name)
{
    for (;;) {
        size_t length = strcspn(name, ";\r\n");
        buffer_append(out, name, length);
        if (!name[length])
            return;
        buffer_char(out, name[length] == ';' ? ',' : ' ');
        name += length + 1;
    }
}

static struct error *put_folded_stack(struct view *view, uint64_t samples, void *state)
{
    (void)state;
    for (size_t i = 0; i < view->frames.count; i++) {
        put_folded_name(view->out, view_spelling(view, view->frames.items[i]->function)->text);
        buffer_char(view->out, i + 1 < view->frames.count ? ';' : ' ');
    }
    buffer_decimal(view->out, samples);
    buffer_char(view->out, '\n');
    return output_drain(view->output);
}

struct error *view_folded_stacks(struct view *view)
{
    return visit_stacks(view, put_folded_stack, NULL);
}

enum { SAMPLE_TYPE = 1, SAMPLE = 2, LOCATION = 4, FUNCTION = 5, STRING = 6, LINE = 4 };
enum { LENGTH_DELIMITED = 2, CHUNK_SIZE = 64 << 10 };

static const char *const first_strings[] = {"", "samples", "count"};

struct stack_site {
    uint32_t name_id, line;
};

DEFINE_MAP(site_map, struct stack_site, bool)
DEFINE_MAP(function_map, uint32_t, bool)

struct pprof {
    z_stream stream;
    struct buffer pending; // Not yet compressed.
    struct buffer message, location_ids;
    struct site_map sites; // In both maps, an id is an entry's index plus one.
    struct function_map functions;
};

static void put_number(struct buffer *out, unsigned field, uint64_t number)
{
    buffer_uleb128(out, field << 3);
    buffer_uleb128(out, number);
}

static void put_bytes(struct buffer *out, unsigned field, const char *bytes, size_t size)
{
    buffer_uleb128(out, field << 3 | LENGTH_DELIMITED);
    buffer_uleb128(out, size);
    buffer_append(out, bytes, size);
}

// Empties `message`.
static void put_message(struct buffer *out, unsigned field, struct buffer *message)
{
    put_bytes(out, field, message->items, message->count);
    out->failed |= message->failed;
    message->count = 0;
}

static struct error *compress_pending(struct view *view, struct pprof *pprof, int flush)
{
    TRY_ALLOC(!pprof->pending.failed);
    z_stream *stream = &pprof->stream;
    struct buffer *out = view->out;
    stream->next_in = (const uint8_t *)pprof->pending.items;
    stream->avail_in = (unsigned)pprof->pending.count;
    do {
        TRY_ALLOC(VEC_RESERVE(out, out->count + CHUNK_SIZE));
        stream->next_out = (uint8_t *)out->items + out->count;
        stream->avail_out = CHUNK_SIZE;
        deflate(stream, flush);
        out->count += CHUNK_SIZE - stream->avail_out;
    } while (!stream->avail_out);
    pprof->pending.count = 0;
    return output_drain(view->output);
}

static struct error *find_function(struct view *view, struct pprof *pprof, const struct name *name,
                                   uint64_t *id)
{
    struct function_map_entry *entry = function_map_put(&pprof->functions, name->id);
    TRY_ALLOC(entry);
    size_t index = (size_t)(entry - pprof->functions.items);
    *id = index + 1;
    if (entry->value)
        return NULL;
    entry->value = true;
    name = view_spelling(view, name);
    put_bytes(&pprof->pending, STRING, name->text, name->length);
    put_number(&pprof->message, 1, *id);
    put_number(&pprof->message, 2, COUNT_OF(first_strings) + index);
    put_message(&pprof->pending, FUNCTION, &pprof->message);
    return NULL;
}

static struct error *find_location(struct view *view, struct pprof *pprof, const struct name *name,
                                   uint32_t line, uint64_t *id)
{
    struct site_map_entry *entry = site_map_put(&pprof->sites, (struct stack_site){name->id, line});
    TRY_ALLOC(entry);
    *id = (uint64_t)(entry - pprof->sites.items) + 1;
    if (entry->value)
        return NULL;
    entry->value = true;
    uint64_t function = 0;
    TRY(find_function(view, pprof, name, &function));
    struct buffer place = {0};
    put_number(&place, 1, function);
    put_number(&place, 2, line);
    put_number(&pprof->message, 1, *id);
    put_message(&pprof->message, LINE, &place);
    put_message(&pprof->pending, LOCATION, &pprof->message);
    buffer_deinit(&place);
    return NULL;
}

static struct error *put_sample(struct view *view, uint64_t samples, void *state)
{
    struct pprof *pprof = state;
    for (size_t i = view->frames.count; i--;) {
        uint64_t id = 0;
        TRY(find_location(view, pprof, view->frames.items[i]->function,
                          frame_location(&view->frames, i).offset, &id));
        buffer_uleb128(&pprof->location_ids, id);
    }
    put_message(&pprof->message, 1, &pprof->location_ids);
    put_number(&pprof->message, 2, MIN(samples, (uint64_t)INT64_MAX));
    put_message(&pprof->pending, SAMPLE, &pprof->message);
    return pprof->pending.count < CHUNK_SIZE ? NULL : compress_pending(view, pprof, Z_NO_FLUSH);
}

static struct error *put_pprof(struct view *view, struct pprof *pprof)
{
    for (size_t i = 0; i < COUNT_OF(first_strings); i++)
        put_bytes(&pprof->pending, STRING, first_strings[i], strlen(first_strings[i]));
    put_number(&pprof->message, 1, 1);
    put_number(&pprof->message, 2, 2);
    put_message(&pprof->pending, SAMPLE_TYPE, &pprof->message);
    TRY(visit_stacks(view, put_sample, pprof));
    return compress_pending(view, pprof, Z_FINISH);
}

struct error *view_pprof(struct view *view)
{
    enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, MEMORY_LEVEL = 8 };
    struct pprof pprof = {0};
    TRY_ALLOC(deflateInit2(&pprof.stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                           MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK);
    struct error *error = put_pprof(view, &pprof);
    deflateEnd(&pprof.stream);
    buffer_deinit(&pprof.pending);
    buffer_deinit(&pprof.message);
    buffer_deinit(&pprof.location_ids);
    site_map_deinit(&pprof.sites);
    function_map_deinit(&pprof.functions);
    return error;
}
