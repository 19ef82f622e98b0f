// Profiles for GCC. It reads them early, when a function is still in one piece and little is
// inlined, and takes any line that they lack for cold. So each body of the binary is counted where
// GCC will look for it:
//
//     a clone or a part               in its function's profile, which is the sum of them
//     inlined                         nested in its caller, which makes GCC inline it again
//     inlined, but split or recursive moved to its function's profile, leaving a call
//     inlined, and GCC might not      nested, and copied to its function's profile too
//
// GCC 16 makes such copies by itself.
#include "binary/producer.h"
#include "generate/gcc_bodies.h"
#include "profile/totals.h"

#include "base/parallel.h"
// A copy holds what is inlined in it down to this depth, which keeps the profile's size linear.
enum { DEEPEST_COPY = 24 };

enum { LEVELS_AT_A_TIME = 2 };

enum { FIRST_GCC_TO_READ_DISCRIMINATORS = 13 };

struct function_runs {
    uint64_t part_entries;
    bool part_ran, ran_by_itself;
};

// A line of the profile, or a call target on it, and the top-level body that it is counted for.
struct line_key {
    const struct gcc_body *top;
    struct context *node;
    struct location raw;
    const struct name *callee;
};

DEFINE_MAP(runs_map, const struct name *, struct function_runs)
DEFINE_MAP(line_count_map, struct line_key, uint64_t)

struct gcc_layout {
    struct generator *generator;
    struct counted_bodies bodies;
    bool makes_copies;
    struct runs_map runs;
    struct line_count_map lines;
    VEC(const struct gcc_body *) path; // From a body outwards, without inlined parts.
};

// Since GCC 16: the base in bits 0-7, the multiplicity in 8-14, and then the number of a copy.
static struct location base_location(const struct gcc_body *body, struct location raw)
{
    return (struct location){raw.offset,
                             raw.discriminator & (body->packs_discriminators ? 0xff : UINT32_MAX)};
}

static uint32_t multiplicity(const struct gcc_body *body, struct location raw)
{
    return body->packs_discriminators ? MAX(raw.discriminator >> 8 & 0x7f, 1) : 1;
}

static struct body_counts *counts_of(const struct gcc_layout *layout, const struct gcc_body *body)
{
    return &layout->bodies.by_id.items[body->id];
}

static struct error *note_runs(struct gcc_layout *layout, const struct body_counts *own)
{
    if (own->body->outer || !own->largest)
        return NULL;
    struct runs_map_entry *runs = runs_map_put(&layout->runs, own->body->own_name);
    TRY_ALLOC(runs);
    runs->value.ran_by_itself = true;
    if (own->body->is_part) {
        runs->value.part_ran = true;
        profile_add(layout->generator->profile, &runs->value.part_entries, own->entries);
    }
    return NULL;
}

static struct function_runs runs_of(const struct gcc_layout *layout, const struct gcc_body *body)
{
    const struct runs_map_entry *runs = runs_map_find(&layout->runs, body->own_name);
    return runs ? runs->value : (struct function_runs){0};
}

static bool is_inlined_whole(const struct gcc_body *body)
{
    return body->outer && !body->is_part;
}

// What was inlined of a split function is only its start. Were it nested, GCC would inline all of
// the function there, and find no counts for the rest.
static bool is_moved(const struct gcc_layout *layout, const struct gcc_body *body)
{
    return is_inlined_whole(body) && (body->is_recursive || runs_of(layout, body).part_ran);
}

// GCC inlines from the inside out, and only a few levels at a time. So even a function that it can
// inline again may need a profile of its own, to say what to inline in it first. That is rare in C,
// where the default stays close to create_gcov's profile. A precise one leaves no function without.
static bool is_copied(const struct gcc_layout *layout, const struct gcc_body *body)
{
    const struct body_counts *own = counts_of(layout, body);
    if (!layout->makes_copies || !is_inlined_whole(body) || !own->largest)
        return false;
    if (!body->can_be_repeated)
        return true;
    bool is_deep = own->levels >= LEVELS_AT_A_TIME && !body->is_in_c;
    return !runs_of(layout, body).ran_by_itself && (is_deep || layout->generator->options->precise);
}

// Where a call stays a call, its line needs a count.
static struct error *restore_call(struct gcc_layout *layout, const struct body_counts *own)
{
    if (!is_moved(layout, own->body) && !is_copied(layout, own->body))
        return NULL;
    uint64_t *count =
        profile_body_count(layout->bodies.generator.profile,
                           &counts_of(layout, own->body->outer)->counts, own->body->call_site);
    TRY_ALLOC(count);
    *count = MAX(*count, own->entries);
    return NULL;
}

static struct error *find_top_level(struct gcc_layout *layout, const struct name *function,
                                    struct context **out)
{
    return generator_node(layout->generator, &(frame_list){0}, function, out);
}

// The node of the first body of the path, in the profile of `top`, which is inlined in none of
// them.
static struct error *find_nested(struct gcc_layout *layout, const struct gcc_body *top,
                                 struct context **out)
{
    frame_list *callers = &layout->generator->frames;
    callers->count = 0;
    const struct name *function = top->own_name;
    for (size_t i = layout->path.count; i--;) {
        const struct gcc_body *inner = layout->path.items[i];
        TRY_ALLOC(VEC_PUSH(callers, (struct frame){.function = function,
                                                   .at = base_location(inner, inner->call_site)}));
        function = inner->name;
    }
    return generator_node(layout->generator, callers, function, out);
}

static struct error *raise_line(struct gcc_layout *layout, struct line_key key, uint64_t count)
{
    struct line_count_map_entry *line = line_count_map_put(&layout->lines, key);
    TRY_ALLOC(line);
    line->value = MAX(line->value, count);
    return NULL;
}

// Two calls that GCC cannot tell apart each get the whole of their node, so it has the larger
// counts.
static struct error *count_under(struct gcc_layout *layout, const struct body_counts *own,
                                 const struct gcc_body *top)
{
    struct context *node;
    TRY(find_nested(layout, top, &node));
    if (own->body == top && !top->is_part)
        profile_add(layout->generator->profile, &node->head, own->entries);
    for (uint32_t i = 0; i < own->counts.body.count; i++) {
        struct body_entry entry = own->counts.body.items[i];
        TRY(raise_line(layout, (struct line_key){top, node, entry.at, NULL}, entry.count));
    }
    for (uint32_t i = 0; i < own->counts.targets.count; i++) {
        struct call_target call = own->counts.targets.items[i];
        TRY(raise_line(layout, (struct line_key){top, node, call.at, call.callee}, call.count));
    }
    return NULL;
}

static struct error *place_body(struct gcc_layout *layout, const struct body_counts *own)
{
    layout->path.count = 0;
    for (const struct gcc_body *top = own->body;; top = top->outer) {
        if (!top->outer || is_moved(layout, top))
            return count_under(layout, own, top);
        if (layout->path.count <= DEEPEST_COPY && is_copied(layout, top))
            TRY(count_under(layout, own, top));
        if (!top->is_part)
            TRY_ALLOC(VEC_PUSH(&layout->path, top));
    }
}

// A block gets the largest count among its lines, and GCC then raises it to agree with the blocks
// around it, but never lowers it. So of the counts of `if (rare) fail();` the smaller does no harm,
// while the larger makes the rare block look hot.
static struct error *keep_least_of_each_line(struct gcc_layout *layout)
{
    struct line_count_map blocks = layout->lines;
    layout->lines = (struct line_count_map){0};
    struct line_count_map_entry *line = NULL;
    size_t done = 0;
    for (; done < blocks.count; done++) {
        struct line_key key = blocks.items[done].key;
        uint64_t count = blocks.items[done].value;
        key.raw.discriminator = 0;
        size_t known = layout->lines.count;
        if (!(line = line_count_map_put(&layout->lines, key)))
            break;
        bool adds_up = key.callee || layout->lines.count > known;
        line->value = adds_up ? saturating_add(line->value, count) : MIN(line->value, count);
    }
    bool complete = done == blocks.count;
    line_count_map_deinit(&blocks);
    TRY_ALLOC(complete);
    return NULL;
}

static struct error *add_line(struct generator *generator, const struct line_count_map_entry *line)
{
    struct line_key key = line->key;
    struct location at = base_location(key.top, key.raw);
    if (!key.callee)
        return generator_add_body(
            generator, key.node, at,
            generator_multiply(generator, line->value, multiplicity(key.top, key.raw)));
    TRY(generator_name(generator, key.callee, &key.callee));
    return generator_add_target(generator, key.node, at, key.callee, line->value);
}

// A caller that knows the way through a function's start enters its part at once.
static struct error *raise_heads_to_parts(struct gcc_layout *layout)
{
    for (size_t i = 0; i < layout->runs.count; i++) {
        struct context *node;
        TRY(find_top_level(layout, layout->runs.items[i].key, &node));
        node->head = MAX(node->head, layout->runs.items[i].value.part_entries);
    }
    return NULL;
}

// GCC gives a function whose symbol the profile lacks the counts under its plain name, which are
// those of an overload or of a function in C. An empty profile keeps them from it.
static struct error *shield_namesakes(struct gcc_layout *layout)
{
    size_t count;
    const struct gcc_alias *aliases = gcc_aliases(layout->bodies.functions, &count);
    struct generator *generator = layout->generator;
    for (const struct gcc_alias *alias = aliases; alias < aliases + count; alias++) {
        lock_shared(&generator->names->lock);
        const struct name *plain =
            names_find(generator->names->table, alias->plain_name, strlen(alias->plain_name));
        unlock_shared(&generator->names->lock);
        struct context *node;
        if (plain && context_find_child(&generator->profile->root, (struct location){0}, plain))
            TRY(find_top_level(layout, alias->symbol, &node));
    }
    return NULL;
}

typedef struct error *body_pass(struct gcc_layout *layout, const struct body_counts *own);

static struct error *for_each_body(struct gcc_layout *layout, body_pass *pass)
{
    for (size_t id = 0; id < layout->bodies.by_id.count; id++)
        TRY(pass(layout, &layout->bodies.by_id.items[id]));
    return NULL;
}

static struct error *lay_out(struct gcc_layout *layout, struct group_list groups)
{
    TRY(count_bodies(&layout->bodies, layout->generator, groups));
    TRY(for_each_body(layout, note_runs));
    TRY(for_each_body(layout, restore_call));
    TRY(for_each_body(layout, place_body));
    if (counts_whole_lines(layout->generator))
        TRY(keep_least_of_each_line(layout));
    for (size_t i = 0; i < layout->lines.count; i++)
        TRY(add_line(layout->generator, &layout->lines.items[i]));
    TRY(raise_heads_to_parts(layout));
    if (layout->makes_copies)
        TRY(shield_namesakes(layout));
    layout->generator->profile->saturated |= layout->bodies.generator.profile->saturated;
    return profile_recompute_totals(layout->generator->profile);
}

bool counts_whole_lines(const struct generator *generator)
{
    const struct generate_options *options = generator->options;
    if (!options->for_gcc || !options->precise || is_for_gcc_16(options))
        return false;
    struct compiler compiler = binary_compiler_reading(generator->binary, true);
    return compiler.family == COMPILER_GCC && compiler.major < FIRST_GCC_TO_READ_DISCRIMINATORS;
}

struct error *generate_for_gcc(struct generator *generator, struct group_list groups)
{
    struct gcc_layout layout = {.generator = generator,
                                .makes_copies = !is_for_gcc_16(generator->options)};
    struct error *error = lay_out(&layout, groups);
    counted_bodies_deinit(&layout.bodies);
    runs_map_deinit(&layout.runs);
    line_count_map_deinit(&layout.lines);
    VEC_FREE(&layout.path);
    return error;
}
