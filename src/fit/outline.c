#include "fit/outline.h"

#include "base/parallel.h"
#include "binary/catalog.h"
#include "binary/gcc_functions.h"
#include "counts/discriminator.h"
#include "fit/stems.h"

static struct error *add_function(struct outline *outline, const char *text, struct outlined **out)
{
    const struct name *name = names_intern(&outline->names, text, key_length(text));
    TRY_ALLOC(name);
    struct outlined_map_entry *entry = outlined_map_find(&outline->functions, name_guid(name));
    if (!entry) {
        struct outlined *function = ARENA_NEW(&outline->arena, struct outlined);
        TRY_ALLOC(function && (entry = outlined_map_put(&outline->functions, name_guid(name))));
        *function = (struct outlined){.name = name, .id = (uint32_t)outline->functions.count - 1};
        entry->value = function;
    }
    *out = entry->value;
    return NULL;
}

// The same for one of the binary's own names.
static struct error *add_named(struct outline *outline, const struct name *name,
                               struct outlined **out)
{
    if (name->id >= outline->by_binary_name.count)
        TRY_ALLOC(VEC_RESIZE(&outline->by_binary_name, name->id + 1));
    struct outlined **known = &outline->by_binary_name.items[name->id];
    if (!*known)
        TRY(add_function(outline, name->text, known));
    *out = *known;
    return NULL;
}

// A place in one copy of a function's code, as the compiler counts lines.
struct position {
    const struct scope *scope;
    const struct gcc_body *body; // Only for GCC.
    struct location at;
};

static struct error *position_of(struct outline *outline, const struct source_span *span,
                                 struct position *out)
{
    *out = (struct position){.scope = span->scope, .at = span->at};
    if (!span->scope || !outline->gcc)
        return NULL;
    TRY(gcc_body_of(outline->gcc, span, &out->body));
    out->at = gcc_body_location(out->body, span->at);
    return NULL;
}

// Where it was inlined; without a scope if it was not.
static struct position outer_position(struct position inner)
{
    if (inner.body)
        return (struct position){inner.scope->caller, inner.body->outer, inner.body->call_site};
    return (struct position){inner.scope->caller, NULL, inner.scope->call_site};
}

static struct error *function_at(struct outline *outline, struct position position,
                                 struct outlined **out)
{
    return add_named(outline, position.body ? position.body->own_name : position.scope->function,
                     out);
}

// Listing the functions

static struct error *add_host(struct outline *outline, struct outlined *function, uint32_t host)
{
    if (function->hosts.count && VEC_LAST(&function->hosts) == host)
        return NULL;
    TRY_ALLOC(VEC_PUSH(&function->hosts, host));
    const void *unit = binary_range_unit(outline->hosts.items[host].range);
    function->is_in_several_units |= function->unit && function->unit != unit;
    function->unit = function->unit ? function->unit : unit;
    return NULL;
}

static struct error *list_symbols(struct outline *outline, const struct function_range *range)
{
    struct outlined *described;
    TRY(add_named(outline, range->function->name, &described));
    described->is_in_several_units |= range->descriptions > 1;
    const char *symbol;
    for (size_t i = 0; (symbol = binary_range_symbol(outline->binary, range, i)); i++) {
        struct outlined *function;
        TRY(add_function(outline, symbol, &function));
        function->has_symbol = true;
        described->has_other_symbol |= *symbol == '_' && *described->name->text != '_';
    }
    return NULL;
}

static struct error *list_span(struct outline *outline, const struct source_span *span,
                               uint32_t host)
{
    struct position position;
    TRY(position_of(outline, span, &position));
    for (; position.scope; position = outer_position(position)) {
        struct outlined *function;
        if (position.body) // An inlinee's name may differ from its top-level profile's.
            TRY(add_named(outline, position.body->name, &function));
        TRY(function_at(outline, position, &function));
        size_t known = function->hosts.count;
        TRY(add_host(outline, function, host));
        if (function->hosts.count > known && position.scope->caller && !outline->has_lto)
            outline->has_lto = binary_scope_is_imported(position.scope);
    }
    return NULL;
}

static struct error *list_host(struct outline *outline, uint32_t host)
{
    const struct function_range *range = outline->hosts.items[host].range;
    TRY(list_symbols(outline, range));
    struct source_spans spans;
    TRY(binary_source_spans(outline->binary, range, &spans));
    for (size_t i = 0; i < spans.count; i++)
        if (!i || spans.items[i].scope != spans.items[i - 1].scope)
            TRY(list_span(outline, &spans.items[i], host));
    return NULL;
}

static struct error *list_discarded(struct outline *outline)
{
    for (size_t i = 0; i < binary_discarded_count(outline->binary); i++) {
        const char *name = binary_discarded_name(outline->binary, i);
        if (!name)
            continue;
        struct outlined *function;
        TRY(add_function(outline, name, &function));
        function->is_in_several_units = true;
    }
    return NULL;
}

static struct error *list_descriptors(struct outline *outline)
{
    for (size_t i = 0; i < binary_descriptor_count(outline->binary); i++) {
        struct described_probes probes = binary_descriptor(outline->binary, i);
        const struct name *name =
            names_intern(&outline->names, (const char *)probes.name.data, probes.name.size);
        TRY_ALLOC(name);
        struct outlined *function;
        TRY(add_function(outline, name->text, &function));
        TRY_ALLOC(VEC_PUSH(&function->checksums, probes.checksum));
    }
    return NULL;
}

static struct error *decode_host(void *context, unsigned worker, size_t index)
{
    (void)worker;
    struct outline *outline = context;
    struct source_spans spans;
    return binary_source_spans(outline->binary, outline->hosts.items[index].range, &spans);
}

struct error *outline_init(struct outline *outline, struct binary *binary, struct compiler compiler,
                           unsigned threads)
{
    *outline = (struct outline){
        .binary = binary, .compiler = compiler, .has_lto = binary_has_lto_symbols(binary)};
    size_t count;
    const struct function *functions = binary_functions(binary, &count);
    for (size_t i = 0; i < count; i++)
        for (size_t range = 0; range < functions[i].range_count; range++)
            TRY_ALLOC(VEC_PUSH(&outline->hosts, (struct host){functions[i].ranges[range], false}));
    TRY(parallel_for(threads, outline->hosts.count, decode_host, outline));
    if (outline->compiler.family == COMPILER_GCC) {
        bool as_gcc_16 = compiler_recipe(outline->compiler)->gcov_version >= 3;
        TRY(gcc_functions_create(binary, as_gcc_16, &outline->gcc));
    }
    for (uint32_t host = 0; host < outline->hosts.count; host++)
        TRY(list_host(outline, host));
    TRY(list_discarded(outline));
    return list_descriptors(outline);
}

void outline_deinit(struct outline *outline)
{
    for (size_t i = 0; i < outline->functions.count; i++) {
        struct outlined *function = outline->functions.items[i].value;
        VEC_FREE(&function->checksums);
        VEC_FREE(&function->hosts);
        VEC_FREE(&function->shape);
    }
    outlined_map_deinit(&outline->functions);
    VEC_FREE(&outline->hosts);
    VEC_FREE(&outline->by_binary_name);
    gcc_functions_destroy(outline->gcc);
    names_deinit(&outline->names);
    arena_deinit(&outline->arena);
}

// Reading their shapes

// The function that the instruction calls, or jumps to the start of; else NULL.
static struct error *find_callee(struct outline *outline, uint64_t address, struct outlined **out)
{
    *out = NULL;
    uint64_t target;
    if (binary_instruction(outline->binary, address).kind == INSTRUCTION_PLAIN ||
        !binary_direct_target(outline->binary, address, &target))
        return NULL;
    const struct function_range *range = binary_range_at(outline->binary, target);
    if (!range || range->start != target)
        return NULL;
    const char *symbol = outline->gcc ? binary_range_symbol(outline->binary, range, 0) : NULL;
    return symbol ? add_function(outline, symbol, out)
                  : add_named(outline, range->function->name, out);
}

static bool is_indirect_call(struct binary *binary, uint64_t address)
{
    uint64_t target;
    enum instruction_kind kind = binary_instruction(binary, address).kind;
    return kind == INSTRUCTION_INDIRECT_JUMP ||
           (kind == INSTRUCTION_CALL && !binary_direct_target(binary, address, &target));
}

static struct error *read_calls(struct outline *outline, struct outlined *caller, uint32_t offset,
                                uint64_t start, uint64_t end)
{
    for (uint64_t at = start; at < end; at = binary_instruction_from(outline->binary, at + 1)) {
        struct outlined *callee;
        TRY(find_callee(outline, at, &callee));
        if (is_indirect_call(outline->binary, at))
            TRY_ALLOC(shape_add(&caller->shape, offset, MARK_INDIRECT_CALL, 0));
        else if (callee && callee != caller)
            TRY_ALLOC(shape_add(&caller->shape, offset, MARK_CALL, callee->id));
    }
    return NULL;
}

static uint32_t branch_at(const struct outline *outline, struct position position)
{
    uint32_t raw = position.at.discriminator;
    const struct binary_info *info = binary_info(outline->binary);
    if (position.body || info->flow_sensitive)
        return raw & UINT8_MAX; // The bits above are set after the profile is read.
    return discriminator_holds_probe(raw) ? 0 : discriminator_base(raw, false);
}

static struct error *read_span(struct outline *outline, const struct source_span *span,
                               uint64_t end)
{
    struct position position;
    TRY(position_of(outline, span, &position));
    for (struct outlined *inner = NULL; position.scope; position = outer_position(position)) {
        struct outlined *function;
        TRY(function_at(outline, position, &function));
        uint32_t offset = position.at.offset;
        uint32_t branch = branch_at(outline, position);
        TRY_ALLOC(shape_add(&function->shape, offset, branch ? MARK_BRANCH : MARK_CODE, branch));
        if (!inner)
            TRY(read_calls(outline, function, offset, span->start, end));
        else if (inner != function)
            TRY_ALLOC(shape_add(&function->shape, offset, MARK_CALL, inner->id));
        inner = function;
    }
    return NULL;
}

// Adds to the shapes of all the functions in it.
static struct error *read_host(struct outline *outline, struct host *host)
{
    if (host->is_read)
        return NULL;
    host->is_read = true;
    struct source_spans spans;
    TRY(binary_source_spans(outline->binary, host->range, &spans));
    for (size_t i = 0; i < spans.count; i++)
        TRY(read_span(outline, &spans.items[i],
                      i + 1 < spans.count ? spans.items[i + 1].start : host->range->end));
    return NULL;
}

struct error *outline_shape(struct outline *outline, struct outlined *function)
{
    while (function->hosts_read < function->hosts.count) {
        uint32_t host = function->hosts.items[function->hosts_read++];
        TRY(read_host(outline, &outline->hosts.items[host]));
    }
    shape_settle(&function->shape);
    return NULL;
}

// Questions

struct outlined *outline_find(const struct outline *outline, const struct name *name)
{
    size_t length = name->guid_only ? name->length : key_length(name->text);
    const struct outlined_map_entry *entry = outlined_map_find(
        &outline->functions, length < name->length ? guid_of(name->text, length) : name_guid(name));
    return entry ? entry->value : NULL;
}

bool outlined_has_checksum(const struct outlined *function, uint64_t checksum)
{
    for (size_t i = 0; i < function->checksums.count; i++)
        if (function->checksums.items[i] == checksum)
            return true;
    return false;
}

bool outline_can_inline(const struct outline *outline, const struct outlined *caller,
                        const struct outlined *callee)
{
    return outline->has_lto || !callee->has_symbol || callee->is_in_several_units ||
           caller->is_in_several_units || !callee->unit || !caller->unit ||
           caller->unit == callee->unit;
}
