#include "binary/gcc_functions.h"

#include "binary/gcc_first_lines.h"
#include "binary/gcc_symbols.h"
#include "binary/internal.h"
#include "binary/producer.h"

#include <stdio.h>

enum { FIRST_GCC_TO_PACK_DISCRIMINATORS = 16 };

// What an entry and those that it refers to say of a function.
struct source_function {
    struct dwarf_place declaration; // The last of them, which all copies of the function share.
    const char *linkage_name, *plain_name;
    bool has_line;
};

struct described_body {
    struct gcc_body body; // First, so that a body leads here.
    struct dwarf_place declaration;
    struct dwarf_unit *lines;             // The unit that has its line table.
    const struct dwarf_unit *source_unit; // That which declares the outermost body's function.
};

// The functions that have one symbol.
struct namesakes {
    struct dwarf_place first;
    bool differ_in_file;
};

DEFINE_MAP(namesake_map, const struct name *, struct namesakes)
DEFINE_MAP(symbol_map, struct dwarf_place, const struct name *)
DEFINE_MAP(body_map, struct dwarf_place, const struct described_body *)

struct gcc_functions {
    struct binary *binary;
    bool as_gcc_16;
    struct namesake_map namesakes;
    struct symbol_map symbols; // By declaration, for functions that have code of their own.
    VEC(struct gcc_alias) aliases;
    struct body_map bodies;
    struct class_lines class_lines;
    VEC(const struct scope *) pending;
    address_ranges ranges;
    struct buffer path;
};

static bool same_place(struct dwarf_place a, struct dwarf_place b)
{
    return a.unit == b.unit && a.offset == b.offset;
}

static struct dwarf_entry entry_at(struct dwarf_place place)
{
    struct cursor c;
    struct dwarf_entry entry;
    dwarf_entry_at(place.unit, place.offset, &c, &entry);
    return entry;
}

static struct source_function origin_of(struct dwarf_place place)
{
    struct source_function origin = {0};
    for (int step = 0; step < MAX_REFERENCE_CHAIN; step++) {
        struct dwarf_entry entry = entry_at(place);
        if (!origin.linkage_name)
            origin.linkage_name = dwarf_string(place.unit, &entry, FIELD_LINKAGE_NAME);
        const char *name = dwarf_string(place.unit, &entry, FIELD_NAME);
        origin.plain_name = name ? name : origin.plain_name;
        origin.has_line |= entry.forms[FIELD_DECL_LINE] != 0;
        origin.declaration = place;
        place = dwarf_reference(place.unit, &entry);
        if (!place.unit)
            break;
    }
    return origin;
}

static const struct name *original_name(struct binary *binary, const char *symbol)
{
    return binary_intern(binary, symbol, gcc_original_length(symbol));
}

// GCC compares only the last part of a file's path. NULL if memory ran out.
static const struct name *name_with_file(struct gcc_functions *functions, const struct name *name,
                                         struct dwarf_place place)
{
    struct buffer *path = &functions->path;
    struct dwarf_entry entry = entry_at(place);
    path->count = 0;
    dwarf_declaring_file(place.unit, &entry, path);
    const char *file = basename(buffer_string(path));
    char *text;
    if (path->failed || asprintf(&text, "%s" SOURCE_FILE_MARK "%s", name->text, file) < 0)
        return NULL;
    name = *file ? binary_intern(functions->binary, text, strlen(text)) : name;
    free(text);
    return name;
}

static struct error *note_namesake(struct gcc_functions *functions, const struct name *name,
                                   struct dwarf_place place)
{
    struct namesake_map_entry *known = namesake_map_put(&functions->namesakes, name);
    TRY_ALLOC(known);
    if (!known->value.first.unit)
        known->value.first = place;
    if (known->value.differ_in_file || same_place(known->value.first, place))
        return NULL;
    const struct name *first = name_with_file(functions, name, known->value.first);
    const struct name *own = name_with_file(functions, name, place);
    TRY_ALLOC(first && own);
    known->value.differ_in_file = first != own;
    return NULL;
}

// Of a destructor's symbols the greatest is kept, so never the one that deletes the object too.
static struct error *note_symbol(struct gcc_functions *functions, const struct range_state *state)
{
    const char *symbol =
        gcc_symbol_at(functions->binary, state->range.start, state->range.function->name->text);
    if (!symbol || !state->unit)
        return NULL;
    struct dwarf_place place = {dwarf_entries_of(state->unit), state->entry_offset};
    struct source_function origin = origin_of(place);
    const struct name *name = original_name(functions->binary, symbol);
    struct symbol_map_entry *known = symbol_map_put(&functions->symbols, origin.declaration);
    TRY_ALLOC(name && known);
    if (!known->value || name_compare(name, known->value) > 0)
        known->value = name;
    if (origin.plain_name && strncmp(name->text, origin.plain_name, strcspn(name->text, ".")) != 0)
        TRY_ALLOC(VEC_PUSH(&functions->aliases, (struct gcc_alias){name, origin.plain_name}));
    return functions->as_gcc_16 ? note_namesake(functions, name, place) : NULL;
}

struct error *gcc_functions_create(struct binary *binary, bool as_gcc_16,
                                   struct gcc_functions **out)
{
    struct gcc_functions *functions = calloc(1, sizeof *functions);
    TRY_ALLOC(functions);
    functions->binary = binary;
    functions->as_gcc_16 = as_gcc_16;
    struct error *error = NULL;
    for (size_t i = 0; !error && i < binary->ranges.count; i++)
        error = note_symbol(functions, &binary->ranges.items[i]);
    if (error)
        gcc_functions_destroy(functions);
    else
        *out = functions;
    return error;
}

void gcc_functions_destroy(struct gcc_functions *functions)
{
    if (!functions)
        return;
    symbol_map_deinit(&functions->symbols);
    VEC_FREE(&functions->aliases);
    body_map_deinit(&functions->bodies);
    class_lines_deinit(&functions->class_lines);
    VEC_FREE(&functions->pending);
    VEC_FREE(&functions->ranges);
    buffer_deinit(&functions->path);
    namesake_map_deinit(&functions->namesakes);
    free(functions);
}

const struct gcc_alias *gcc_aliases(const struct gcc_functions *functions, size_t *count)
{
    *count = functions->aliases.count;
    return functions->aliases.items;
}

static struct error *find_missing_line(struct gcc_functions *functions,
                                       const struct dwarf_entry *entry, struct described_body *out)
{
    uint32_t entry_line = 0;
    if (!out->body.outer || entry->forms[FIELD_ENTRY_PC])
        TRY(dwarf_line_of_view(out->lines, functions->binary->info.code_start, out->body.entry,
                               dwarf_number(entry, FIELD_ENTRY_VIEW), &entry_line));
    return gcc_first_line(&functions->class_lines, out->declaration, entry_line,
                          &out->body.missing_line);
}

static struct dwarf_place place_of(const struct scope *scope)
{
    const struct dwarf_scope *described = (const struct dwarf_scope *)scope;
    return (struct dwarf_place){described->unit, described->entry_offset};
}

// NULL if memory ran out.
static const struct name *top_level_name(struct gcc_functions *functions, const struct scope *scope,
                                         const struct name *symbol)
{
    const struct namesake_map_entry *known = namesake_map_find(&functions->namesakes, symbol);
    return known && known->value.differ_in_file ? name_with_file(functions, symbol, place_of(scope))
                                                : symbol;
}

static struct error *name_outermost(struct gcc_functions *functions, const struct scope *scope,
                                    struct described_body *out)
{
    struct binary *binary = functions->binary;
    const char *symbol = gcc_symbol_at(binary, out->body.entry, scope->function->text);
    TRY_ALLOC(out->body.name = original_name(binary, symbol ? symbol : scope->function->text));
    TRY_ALLOC(out->body.own_name = top_level_name(functions, scope, out->body.name));
    out->body.is_part = symbol && strstr(symbol, ".part.");
    return NULL;
}

static bool is_copy_of(const struct described_body *body, const struct gcc_body *other)
{
    return same_place(body->declaration, ((const struct described_body *)other)->declaration) &&
           (body->body.own_name == other->own_name || body->body.name == other->name);
}

static bool is_in_c(const struct dwarf_unit *unit)
{
    struct dwarf_entry root = entry_at((struct dwarf_place){unit, unit->root});
    uint64_t language = dwarf_number(&root, FIELD_LANGUAGE);
    return language == DW_LANG_C89 || language == DW_LANG_C99 || language == DW_LANG_C11;
}

static struct error *name_inlined(struct gcc_functions *functions, const struct scope *scope,
                                  struct source_function origin, struct described_body *out)
{
    struct gcc_body *body = &out->body;
    const struct symbol_map_entry *symbol = symbol_map_find(&functions->symbols, out->declaration);
    body->name = scope->function;
    if (symbol && !origin.linkage_name) {
        // Not with the suffix of one target clone, as the others would be inlined alike.
        TRY_ALLOC(body->name = binary_intern(functions->binary, symbol->value->text,
                                             strcspn(symbol->value->text, ".")));
        TRY_ALLOC(body->name =
                      gcc_structor_variant(functions->binary, body->name, STRUCTOR_UNIFIED));
    }
    const struct name *called = gcc_structor_variant(functions->binary, body->name, STRUCTOR_BASE);
    TRY_ALLOC(called && (body->own_name = top_level_name(functions, scope, called)));
    if (functions->as_gcc_16)
        body->name = called;
    // GCC inlines by a profile only what bears the symbol that is called, and before linking.
    bool has_symbol = symbol || origin.linkage_name || body->is_in_c;
    body->can_be_repeated =
        has_symbol && body->name == called && out->declaration.unit == out->source_unit;
    body->is_part = !body->call_site.offset && is_copy_of(out, body->outer);
    for (const struct gcc_body *outer = body->outer; outer; outer = outer->outer)
        body->is_recursive |= !body->is_part && is_copy_of(out, outer);
    return NULL;
}

// Before GCC 16, a function in C that asm("symbol") renamed is found only by its plain name.
static struct error *undo_renaming(struct gcc_functions *functions, struct source_function origin,
                                   struct gcc_body *body)
{
    if (functions->as_gcc_16 || !body->is_in_c || !origin.linkage_name || !origin.plain_name)
        return NULL;
    body->can_be_repeated = false;
    body->name = binary_intern(functions->binary, origin.plain_name, strlen(origin.plain_name));
    TRY_ALLOC(body->own_name = body->name);
    return NULL;
}

// GCC lists a function's hot range, which it is entered by, first.
static struct error *find_entry(struct gcc_functions *functions, const struct dwarf_unit *unit,
                                const struct dwarf_entry *entry, uint64_t *address)
{
    if (dwarf_address(unit, entry, FIELD_ENTRY_PC, address))
        return NULL;
    TRY(dwarf_ranges(unit, entry, &functions->ranges));
    *address = functions->ranges.count ? functions->ranges.items[0].start : 0;
    return NULL;
}

static struct error *describe(struct gcc_functions *functions, const struct scope *scope,
                              const struct function_range *range,
                              const struct described_body *outer, struct described_body *out)
{
    struct dwarf_place place = place_of(scope);
    struct dwarf_entry entry = entry_at(place);
    struct source_function origin = origin_of(place);
    out->declaration = origin.declaration;
    out->lines = ((const struct range_state *)range)->unit;
    out->body.is_in_c = is_in_c(origin.declaration.unit);
    out->body.id = (uint32_t)functions->bodies.count;
    TRY(find_entry(functions, place.unit, &entry, &out->body.entry));
    if (outer) {
        out->source_unit = outer->source_unit;
        out->body.outer = &outer->body;
        out->body.packs_discriminators = outer->body.packs_discriminators;
        out->body.call_site = gcc_body_location(&outer->body, scope->call_site);
        TRY(name_inlined(functions, scope, origin, out));
    } else {
        struct compiler compiler = binary_range_compiler(range);
        out->source_unit = origin.declaration.unit;
        out->body.packs_discriminators =
            compiler.family == COMPILER_GCC && compiler.major >= FIRST_GCC_TO_PACK_DISCRIMINATORS;
        TRY(name_outermost(functions, scope, out));
    }
    TRY(undo_renaming(functions, origin, &out->body));
    return origin.has_line ? NULL : find_missing_line(functions, &entry, out);
}

struct error *gcc_body_of(struct gcc_functions *functions, const struct source_span *span,
                          const struct gcc_body **out)
{
    const struct body_map_entry *known = NULL;
    functions->pending.count = 0;
    for (const struct scope *scope = span->scope;
         scope && !(known = body_map_find(&functions->bodies, place_of(scope)));
         scope = scope->caller)
        TRY_ALLOC(VEC_PUSH(&functions->pending, scope));
    const struct described_body *outer = known ? known->value : NULL;
    while (functions->pending.count) {
        const struct scope *scope = functions->pending.items[--functions->pending.count];
        struct described_body *body = binary_alloc(functions->binary, 1, sizeof *body);
        TRY_ALLOC(body);
        TRY(describe(functions, scope, binary_range_at(functions->binary, span->start), outer,
                     body));
        struct body_map_entry *added = body_map_put(&functions->bodies, place_of(scope));
        TRY_ALLOC(added);
        added->value = outer = body;
    }
    *out = (const struct gcc_body *)outer;
    return NULL;
}
