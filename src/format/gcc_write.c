// Writes GCC's AutoFDO format, which gcc.h describes.
//
// GCC sees less than the profile holds: 16 bits of an offset and of a discriminator and, before
// version 3, a name only up to its first dot. Of two entries that look the same to it, it keeps the
// last and loses the other. So the profile is first copied as GCC will see it, which adds them up.
#include "format/gcc.h"
#include "format/name_table.h"
#include "format/writer.h"
#include "profile/walk.h"

#include <stdio.h>

enum { WORD_SIZE = 4, CALL_TARGET_KIND = 7, WORKING_SETS = 128, NO_SOURCE_FILE = -1 };

struct gcc_writer {
    struct profile_writer *writer;
    struct buffer *out;
    unsigned version;
    struct profile *seen; // As GCC will see it.
    struct name_table names;
    struct names files;
    struct sorted_targets targets;
    VEC(struct body_entry) entries;
    VEC(uint64_t) counts; // Of all entries, for the working set.
    struct walk walk;
};

static struct location seen_location(struct location at)
{
    return (struct location){at.offset & 0xffff, at.discriminator & 0xffff};
}

static const struct name *seen_name(struct gcc_writer *gcc, const struct name *name)
{
    size_t length = gcc->version < 3 ? strcspn(name->text, ".") : name->length;
    return names_intern(&gcc->seen->names, name->text, length ? length : name->length);
}

static struct error *copy_counts(struct gcc_writer *gcc, struct context *to,
                                 const struct context *from)
{
    struct profile *seen = gcc->seen;
    to->has_samples = true;
    profile_add(seen, &to->head, from->head);
    for (uint32_t i = 0; i < from->body.count; i++) {
        struct body_entry entry = from->body.items[i];
        entry.at = seen_location(entry.at);
        TRY_ALLOC(profile_add_body(seen, to, entry));
    }
    for (uint32_t i = 0; i < from->targets.count; i++) {
        struct call_target call = from->targets.items[i];
        call.at = seen_location(call.at);
        TRY_ALLOC(call.callee = seen_name(gcc, call.callee));
        TRY_ALLOC(profile_add_listed(seen, &to->targets, call));
    }
    return NULL;
}

static struct error *copy_as_seen(struct gcc_writer *gcc)
{
    TRY_ALLOC(gcc->seen = profile_create());
    struct context *to = &gcc->seen->root;
    struct walk *walk = &gcc->walk;
    for (size_t i = 0; i < gcc->writer->records.count; i++) {
        for (walk_start(walk, gcc->writer->records.items[i].context); walk_next(walk);) {
            if (walk->leaving) {
                to = to->parent;
                continue;
            }
            const struct name *name = seen_name(gcc, walk->context->function);
            TRY_ALLOC(name);
            TRY_ALLOC(
                to = profile_child(gcc->seen, to, seen_location(walk->context->call_site), name));
            TRY(copy_counts(gcc, to, walk->context));
        }
        TRY_ALLOC(!walk->failed);
    }
    TRY_ALLOC(profile_settle(gcc->seen));
    return NULL;
}

static void put_word(struct buffer *out, uint64_t value)
{
    uint32_t word = (uint32_t)value;
    buffer_append(out, &word, sizeof word);
}

// GCC's counters are signed.
static void put_counter(struct buffer *out, uint64_t count)
{
    buffer_u64(out, MIN(count, (uint64_t)INT64_MAX));
}

static void put_location(struct buffer *out, struct location at)
{
    put_word(out, at.offset << 16 | at.discriminator);
}

static void put_string(const struct gcc_writer *gcc, const char *text)
{
    size_t size = strlen(text) + 1;
    size_t padded = gcc->version == 1 ? roundup(size, WORD_SIZE) : size;
    put_word(gcc->out, gcc->version == 1 ? padded / WORD_SIZE : size);
    buffer_append(gcc->out, text, size);
    buffer_append(gcc->out, "\0\0\0", padded - size);
}

// GCC takes index 0 for no name at all.
static uint32_t name_index(const struct gcc_writer *gcc, const struct name *name)
{
    return gcc->names.index_by_id[name->id] + 1;
}

// Returns where the content starts, for end_section().
static size_t start_section(struct buffer *out, uint32_t tag)
{
    put_word(out, tag);
    put_word(out, 0);
    return out->count;
}

static void end_section(struct buffer *out, size_t start)
{
    uint32_t words = (uint32_t)howmany(out->count - start, WORD_SIZE);
    if (!out->failed)
        memcpy(out->items + start - sizeof words, &words, sizeof words);
}

static struct error *put_summary(const struct gcc_writer *gcc)
{
    struct summary summary;
    TRY(profile_summarize(gcc->seen, true, &summary));
    put_word(gcc->out, GCC_TAG_SUMMARY);
    put_counter(gcc->out, summary.sum);
    put_counter(gcc->out, summary.max_count);
    put_counter(gcc->out, summary.max_head);
    put_counter(gcc->out, summary.counts);
    put_counter(gcc->out, summary.functions);
    put_counter(gcc->out, SUMMARY_CUTOFFS);
    for (size_t i = 0; i < SUMMARY_CUTOFFS; i++) {
        put_word(gcc->out, summary.entries[i].cutoff);
        put_counter(gcc->out, summary.entries[i].min_count);
        put_counter(gcc->out, summary.entries[i].counts);
    }
    return NULL;
}

static const char *source_file_of(const char *name)
{
    const char *mark = strstr(name, SOURCE_FILE_MARK);
    return mark ? mark + strlen(SOURCE_FILE_MARK) : NULL;
}

static struct error *put_source_files(struct gcc_writer *gcc)
{
    struct names *files = &gcc->files;
    for (size_t i = 0; i < gcc->names.sorted.count; i++) {
        const char *file = source_file_of(gcc->names.sorted.items[i]->text);
        TRY_ALLOC(!file || names_intern(files, file, strlen(file)));
    }
    put_word(gcc->out, files->by_id.count);
    for (size_t i = 0; i < files->by_id.count; i++)
        put_string(gcc, files->by_id.items[i]->text);
    return NULL;
}

static struct error *put_name(const struct gcc_writer *gcc, const char *name)
{
    const char *file = gcc->version >= 3 ? source_file_of(name) : NULL;
    uint32_t file_index = (uint32_t)NO_SOURCE_FILE;
    char *numbered = NULL;
    if (file) {
        int length = (int)(file - strlen(SOURCE_FILE_MARK) - name);
        file_index = names_find(&gcc->files, file, strlen(file))->id;
        TRY_ALLOC(asprintf(&numbered, "%.*s" GCC_NAMESAKE_SUFFIX "%u", length, name, file_index) >=
                  0);
    }
    put_string(gcc, file ? numbered : name);
    free(numbered);
    if (gcc->version >= 3)
        put_word(gcc->out, file_index);
    return NULL;
}

static struct error *put_names(struct gcc_writer *gcc)
{
    size_t start = start_section(gcc->out, GCC_TAG_NAMES);
    if (gcc->version >= 3)
        TRY(put_source_files(gcc));
    put_word(gcc->out, gcc->names.sorted.count + 1);
    TRY(put_name(gcc, ""));
    for (size_t i = 0; i < gcc->names.sorted.count; i++)
        TRY(put_name(gcc, gcc->names.sorted.items[i]->text));
    end_section(gcc->out, start);
    return NULL;
}

// Up to GCC 12 the reader ignores an entry's discriminator and keeps a line's last count, which
// should be its largest. Later ones take any order.
static int compare_entries(const void *left, const void *right)
{
    const struct body_entry *a = left, *b = right;
    if (a->at.offset != b->at.offset)
        return COMPARE(a->at.offset, b->at.offset);
    return a->count != b->count ? COMPARE(a->count, b->count)
                                : COMPARE(a->at.discriminator, b->at.discriminator);
}

// An instance up to its inlinees.
static struct error *put_instance(struct gcc_writer *gcc, const struct context *context)
{
    struct buffer *out = gcc->out;
    put_word(out, name_index(gcc, context->function));
    put_word(out, context->body.count);
    put_word(out, context->children.count);
    gcc->entries.count = 0;
    for (uint32_t i = 0; i < context->body.count; i++)
        TRY_ALLOC(VEC_PUSH(&gcc->entries, context->body.items[i]));
    VEC_SORT(&gcc->entries, compare_entries);
    for (size_t i = 0; i < gcc->entries.count; i++) {
        struct body_entry entry = gcc->entries.items[i];
        TRY_ALLOC(sort_targets_at(context, entry.at, &gcc->targets));
        TRY_ALLOC(VEC_PUSH(&gcc->counts, entry.count));
        put_location(out, entry.at);
        put_word(out, gcc->targets.count);
        put_counter(out, entry.count);
        for (size_t t = 0; t < gcc->targets.count; t++) {
            put_word(out, CALL_TARGET_KIND);
            put_counter(out, name_index(gcc, gcc->targets.items[t].callee));
            put_counter(out, gcc->targets.items[t].count);
        }
    }
    return NULL;
}

static struct error *put_functions(struct gcc_writer *gcc)
{
    size_t start = start_section(gcc->out, GCC_TAG_FUNCTIONS);
    put_word(gcc->out, gcc->seen->root.children.count);
    struct walk *walk = &gcc->walk;
    for (walk_start_below(walk, &gcc->seen->root); walk_next_entering(walk);) {
        if (walk->depth) {
            put_location(gcc->out, walk->context->call_site);
        } else {
            put_counter(gcc->out, walk->context->head);
            if (gcc->version >= 3)
                put_counter(gcc->out, 0); // When it first ran, which is not known.
        }
        TRY(put_instance(gcc, walk->context));
    }
    end_section(gcc->out, start);
    return NULL;
}

static int compare_descending(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

// For each 128th of the sum of all counts: how many of the largest reach it, and the least of them.
static void put_working_set(struct gcc_writer *gcc)
{
    size_t start = start_section(gcc->out, GCC_TAG_WORKING_SET);
    VEC_SORT(&gcc->counts, compare_descending);
    __uint128_t sum = 0;
    __uint128_t reached = 0;
    for (size_t i = 0; i < gcc->counts.count; i++)
        sum += gcc->counts.items[i];
    size_t taken = 0;
    for (unsigned set = 1; set <= WORKING_SETS; set++) {
        while (reached < sum * set / WORKING_SETS)
            reached += gcc->counts.items[taken++];
        put_word(gcc->out, taken);
        put_counter(gcc->out, taken ? gcc->counts.items[taken - 1] : 0);
    }
    end_section(gcc->out, start);
}

static struct error *put_file(struct gcc_writer *gcc)
{
    TRY(copy_as_seen(gcc));
    TRY(name_table_build(&gcc->names, gcc->seen, false));
    put_word(gcc->out, GCC_MAGIC);
    put_word(gcc->out, gcc->version);
    put_word(gcc->out, 0);
    if (gcc->version >= 3)
        TRY(put_summary(gcc));
    TRY(put_names(gcc));
    TRY(put_functions(gcc));
    start_section(gcc->out, GCC_TAG_MODULES);
    put_word(gcc->out, 0);
    put_working_set(gcc);
    return NULL;
}

struct error *write_gcc(struct profile_writer *writer)
{
    unsigned version = writer->options->gcov_version;
    version = version ? version : writer->profile->gcov_version;
    struct gcc_writer gcc = {writer, writer->buffer, version ? version : GCC_DEFAULT_VERSION,
                             .walk.order = WALK_BY_NAME};
    struct error *error = put_file(&gcc);
    profile_destroy(gcc.seen);
    name_table_deinit(&gcc.names);
    names_deinit(&gcc.files);
    VEC_FREE(&gcc.targets);
    VEC_FREE(&gcc.entries);
    VEC_FREE(&gcc.counts);
    return first_error(error, walk_finish(&gcc.walk));
}
