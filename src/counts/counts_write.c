#include "base/output.h"
#include "counts/counts_file.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

struct child_context {
    struct context_link link;
    uint32_t context;
};

// What is known of each context, by its number in memory.
struct context_family {
    uint32_t first_child, child_count; // In `children`.
    const struct context_counts *group;
};

DEFINE_MAP(name_numbers, const struct name *, char)

struct counts_writer {
    struct buffer *out;
    struct counts *counts;
    context_counts_list groups;
    VEC(struct child_context) children; // By parent, and then by frame.
    VEC(struct context_family) listings;
    VEC(uint32_t) order; // The file's order of the contexts, with the empty one first.
    struct name_numbers names;
};

static void put_difference(struct buffer *out, uint64_t value, uint64_t before)
{
    uint64_t difference = value - before;
    buffer_uleb128(out, difference << 1 ^ -(difference >> 63));
}

static void put_string(struct buffer *out, const void *bytes, size_t size)
{
    buffer_uleb128(out, size);
    buffer_append(out, bytes, size);
}

static void put_origin(struct buffer *out, const struct counts_origin *origin,
                       const struct counts *counts)
{
    const struct counting_rules *rules = &origin->rules;
    put_string(out, origin->binary_name.data, origin->binary_name.size);
    put_string(out, origin->binary_id.data, origin->binary_id.size);
    buffer_uleb128(out, counts->shape.has_contexts * COUNTS_HAVE_CONTEXTS |
                            counts->shape.has_hits * COUNTS_HAVE_HITS |
                            counts->saturated * COUNTS_SATURATED |
                            origin->by_probes * COUNTS_BY_PROBES |
                            origin->ignore_symbols * COUNTS_IGNORE_SYMBOLS |
                            rules->ignore_stacks * COUNTS_IGNORE_STACKS |
                            rules->repair_stacks * COUNTS_REPAIR_STACKS);
    buffer_uleb128(out, (uint32_t)rules->limits.longest_repeat + 1);
    buffer_uleb128(out, (uint32_t)rules->limits.callers + 1);
    buffer_uleb128(out, (uint32_t)rules->address_callers + 1);
}

static void put_account(struct buffer *out, struct account account)
{
    for (size_t i = 0; i < ACCOUNT_PARTS; i++) {
        struct account_part part = account_part(&account, i);
        // A release refuses numbers that it does not know, so newer ones are written only at need.
        while (part.count > part.oldest_count && !part.numbers[part.count - 1])
            part.count--;
        buffer_uleb128(out, part.count);
        for (size_t number = 0; number < part.count; number++)
            buffer_uleb128(out, part.numbers[number]);
    }
}

static int compare_children(const void *left, const void *right)
{
    const struct context_link *a = left, *b = right;
    if (a->parent != b->parent)
        return COMPARE(a->parent, b->parent);
    if (a->last.function != b->last.function)
        return name_compare(a->last.function, b->last.function);
    return COMPARE(a->last.address, b->last.address);
}

static struct error *list_contexts(struct counts_writer *writer)
{
    const struct counts *counts = writer->counts;
    TRY_ALLOC(VEC_RESIZE(&writer->listings, counts->contexts.count + 1));
    for (size_t i = 0; i < writer->groups.count; i++)
        writer->listings.items[writer->groups.items[i].context].group = &writer->groups.items[i];
    for (uint32_t context = 1; context <= counts->contexts.count; context++)
        TRY_ALLOC(VEC_PUSH(&writer->children,
                           (struct child_context){counts_link(counts, context), context}));
    VEC_SORT(&writer->children, compare_children);
    for (uint32_t i = 0; i < writer->children.count; i++) {
        struct context_family *parent =
            &writer->listings.items[writer->children.items[i].link.parent];
        if (!parent->child_count++)
            parent->first_child = i;
    }
    return NULL;
}

static struct error *order_contexts(struct counts_writer *writer)
{
    TRY_ALLOC(VEC_PUSH(&writer->order, EMPTY_CONTEXT));
    for (size_t at = 0; at < writer->order.count; at++) {
        struct context_family parent = writer->listings.items[writer->order.items[at]];
        for (uint32_t i = 0; i < parent.child_count; i++) {
            const struct child_context *child = &writer->children.items[parent.first_child + i];
            TRY_ALLOC(VEC_PUSH(&writer->order, child->context));
            if (child->link.last.function)
                TRY_ALLOC(name_numbers_put(&writer->names, child->link.last.function));
        }
    }
    return NULL;
}

static void put_frame(const struct counts_writer *writer, struct frame frame)
{
    const struct name_numbers_entry *name = name_numbers_find(&writer->names, frame.function);
    buffer_uleb128(writer->out, name ? (uint64_t)(name - writer->names.items) + 1 : 0);
    buffer_uleb128(writer->out, frame.address); // Or the location, whose offset is the low half.
}

static void put_contexts(const struct counts_writer *writer)
{
    struct buffer *out = writer->out;
    buffer_uleb128(out, writer->names.count);
    for (size_t i = 0; i < writer->names.count; i++)
        put_string(out, writer->names.items[i].key->text, writer->names.items[i].key->length);
    buffer_uleb128(out, writer->children.count);
    for (size_t parent = 0, before = 0; parent < writer->order.count; parent++) {
        struct context_family listing = writer->listings.items[writer->order.items[parent]];
        for (uint32_t i = 0; i < listing.child_count; i++, before = parent) {
            buffer_uleb128(out, parent - before);
            put_frame(writer, writer->children.items[listing.first_child + i].link.last);
        }
    }
}

static void put_entries(const struct counts_writer *writer)
{
    uint64_t before = 0;
    for (size_t i = 0; i < writer->order.count; i++) {
        const struct context_counts *group = writer->listings.items[writer->order.items[i]].group;
        size_t count = group ? group->ranges.count + group->branches.count + group->hits.count : 0;
        buffer_uleb128(writer->out, count);
        for (size_t at = 0; at < count; at++) {
            const struct count_entry *entry = &group->ranges.items[at]; // The others follow.
            buffer_uleb128(writer->out, entry->key.kind);
            put_difference(writer->out, entry->key.from, before);
            put_difference(writer->out, entry->key.to, entry->key.from);
            buffer_uleb128(writer->out, entry->value);
            before = entry->key.from;
        }
    }
}

static struct error *put_file(struct counts_writer *writer, const struct counts_origin *origin,
                              const struct account *account)
{
    TRY(counts_group(writer->counts, &writer->groups));
    TRY(list_contexts(writer));
    TRY(order_contexts(writer));
    struct buffer *out = writer->out;
    buffer_text(out, COUNTS_MAGIC);
    buffer_uleb128(out, COUNTS_VERSION);
    put_origin(out, origin, writer->counts);
    put_account(out, *account);
    put_contexts(writer);
    put_entries(writer);
    TRY_ALLOC(!out->failed);
    buffer_u64(out, XXH3_64bits(out->items, out->count));
    return NULL;
}

struct error *counts_write(const char *path, const struct counts_origin *origin,
                           const struct account *account, struct counts *counts)
{
    struct output out;
    TRY(output_open(&out, path));
    struct counts_writer writer = {.out = &out.buffer, .counts = counts};
    struct error *error = output_close(&out, put_file(&writer, origin, account));
    VEC_FREE(&writer.groups);
    VEC_FREE(&writer.children);
    VEC_FREE(&writer.listings);
    VEC_FREE(&writer.order);
    name_numbers_deinit(&writer.names);
    return error;
}
