// Profiles by lines, nested as the binary was inlined.
#include "generate/lines.h"

#include "counts/discriminator.h"

struct location lines_location(const struct generator *generator, struct location raw)
{
    return (struct location){
        raw.offset, discriminator_base(raw.discriminator, generator->profile->flow_sensitive)};
}

struct error *lines_raise_body(struct generator *generator, struct context *node,
                               const struct source_span *span, uint64_t count)
{
    uint32_t copies =
        discriminator_duplication(span->at.discriminator, generator->profile->flow_sensitive);
    uint64_t *body =
        profile_body_count(generator->profile, node, lines_location(generator, span->at));
    TRY_ALLOC(body);
    *body = MAX(*body, generator_multiply(generator, count, copies));
    return NULL;
}

struct error *lines_callee(struct generator *generator, uint64_t address, const struct name **out)
{
    TRY(generator_callee(generator, address, out));
    // llvm-profgen counts the calls of `f.part.0` under `f` and its body under the full name, which
    // makes two profiles of one function. Precise profiles use the body's name for both.
    if (!*out || !generator->options->precise)
        return NULL;
    const struct function_range *range = binary_range_at(generator->binary, address);
    return generator_name(generator, range->function->name, out);
}

struct error *lines_node(struct generator *generator, const struct scope *scope,
                         struct context **out)
{
    frame_list *callers = &generator->frames;
    callers->count = 0;
    TRY(frames_append_inliners(callers, scope));
    for (size_t i = 0; i < callers->count; i++)
        callers->items[i].at = lines_location(generator, callers->items[i].at);
    return generator_node(generator, callers, scope->function, out);
}

static struct error *count_stretch(struct generator *generator, struct stretch stretch)
{
    for (;;) {
        struct source_run run;
        TRY(stretch_next_run(generator->binary, &stretch, &run));
        if (!run.span)
            return NULL;
        struct context *node;
        TRY(lines_node(generator, run.span->scope, &node));
        TRY(lines_raise_body(generator, node, run.span, stretch.count));
        generator_add_nested_total(generator, node,
                                   generator_multiply(generator, stretch.count, run.bytes));
    }
}

// Any branch to an entry is a call, whatever the instruction.
static struct error *count_branch(struct generator *generator, const struct count_entry *branch)
{
    const struct name *callee;
    TRY(lines_callee(generator, branch->key.to, &callee));
    if (!callee)
        return NULL;
    const struct source_span *source;
    TRY(binary_source_at(generator->binary, branch->key.from, &source));
    struct context *node;
    if (source) {
        TRY(lines_node(generator, source->scope, &node));
        TRY(generator_add_target(generator, node, lines_location(generator, source->at), callee,
                                 branch->value));
    }
    TRY(generator_node(generator, &(frame_list){0}, callee, &node));
    profile_add(generator->profile, &node->head, branch->value);
    return NULL;
}

struct error *generate_by_lines(struct generator *generator, struct plain_counts counts)
{
    return generator_count_plain(generator, counts, count_stretch, count_branch);
}
