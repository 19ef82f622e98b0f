#include "view/disassembly.h"

#include "binary/probe_format.h"

#include <inttypes.h>

enum { INSTRUCTION_COLUMNS = 40 };

struct lister {
    struct binary *binary;
    const struct listing_options *options;
    struct output *out;
    struct buffer *text;
    VEC(struct probe_descriptor) descriptors;
    VEC(const struct scope *) chain;
};

static int compare_descriptors(const void *left, const void *right)
{
    const struct probe_descriptor *a = left;
    const struct probe_descriptor *b = right;
    return a->guid != b->guid ? COMPARE(a->guid, b->guid) : COMPARE(a->name.data, b->name.data);
}

static struct error *list_descriptors(struct lister *lister)
{
    struct cursor c = cursor_at(lister->binary->probes.descriptors_section, 0);
    while (cursor_left(&c))
        TRY_ALLOC(VEC_PUSH(&lister->descriptors, read_descriptor(&c)));
    VEC_SORT(&lister->descriptors, compare_descriptors);
    buffer_text(lister->text, "Pseudo Probe Desc:\n");
    for (size_t i = 0; i < lister->descriptors.count; i++) {
        const struct probe_descriptor *descriptor = &lister->descriptors.items[i];
        buffer_printf(lister->text, "GUID: %" PRIu64 " Name: ", descriptor->guid);
        buffer_append(lister->text, descriptor->name.data, descriptor->name.size);
        buffer_printf(lister->text, "\nHash: %" PRIu64 "\n", descriptor->checksum);
        TRY(output_drain(lister->out));
    }
    return NULL;
}

static struct error *list_probe(struct lister *lister, const struct probe *probe)
{
    static const char *const kinds[] = {"Block", "IndirectCall", "DirectCall"};
    const struct scope *scope = &probe->record->scope;
    buffer_printf(lister->text, " [Probe]:\tFUNC: %s Index: %" PRIu32 "  ", scope->function->text,
                  probe->at.offset);
    if (probe->at.discriminator)
        buffer_printf(lister->text, "Discriminator: %" PRIu32 "  ", probe->at.discriminator);
    buffer_printf(lister->text, "Type: %s  %s", kinds[probe->kind],
                  scope->caller ? "Inlined:" : "");
    for (; scope->caller; scope = scope->caller)
        TRY_ALLOC(VEC_PUSH(&lister->chain, scope));
    while (lister->chain.count) {
        scope = lister->chain.items[--lister->chain.count];
        buffer_printf(lister->text, " @ %s:%" PRIu32, scope->caller->function->text,
                      scope->call_site.offset);
    }
    buffer_char(lister->text, '\n');
    return output_drain(lister->out);
}

static struct error *list_probes_at(struct lister *lister, uint64_t address)
{
    struct probes probes;
    TRY(binary_probes_at(lister->binary, address, &probes));
    for (size_t i = 0; i < probes.count; i++)
        TRY(list_probe(lister, &probes.items[i]));
    return NULL;
}

static size_t shown_length(const struct lister *lister, const char *name)
{
    return lister->options->canonical_names ? canonical_length(name) : strlen(name);
}

// Innermost first. Beside probes, a place is shown as the probe index in its discriminator.
static void list_position(struct lister *lister, const struct source_span *span)
{
    struct location at = span->at;
    for (const struct scope *scope = span->scope; scope; scope = scope->caller) {
        if (lister->options->probes)
            at = (struct location){probe_index_in(at.discriminator), 0};
        const char *name = scope->function->text;
        buffer_append(lister->text, name, shown_length(lister, name));
        buffer_printf(lister->text, ":%" PRIu32, at.offset);
        if (at.discriminator)
            buffer_printf(lister->text, ".%" PRIu32, at.discriminator);
        if (scope->caller)
            buffer_text(lister->text, " @ ");
        at = scope->call_site;
    }
}

static struct error *list_instruction(struct lister *lister, struct bytes code, uint64_t address,
                                      struct decoded decoded)
{
    struct buffer *text = lister->text;
    if (lister->options->probes)
        TRY(list_probes_at(lister, address));
    buffer_printf(text, "%8" PRIx64 ":", address);
    size_t start = text->count;
    buffer_char(text, '\t');
    code.size = MIN(code.size, decoded.instruction.length);
    if (decoded.instruction.kind == INSTRUCTION_NONE)
        buffer_text(text, "<unknown>");
    else if (lister->binary->info.architecture == ARCHITECTURE_AARCH64)
        aarch64_spell(code, address, text);
    else
        x86_spell(code, address, text);
    if (lister->options->source_locations) {
        int width = (int)(text->count - start);
        buffer_printf(text, "%*s", MAX(INSTRUCTION_COLUMNS - width, 1), "");
        const struct source_span *span;
        TRY(binary_source_at(lister->binary, address, &span));
        if (span)
            list_position(lister, span);
    }
    buffer_char(text, '\n');
    return output_drain(lister->out);
}

static bool is_wanted(const struct listing_options *options, const char *name, size_t length)
{
    for (size_t i = 0; i < options->function_count; i++)
        if (strlen(options->functions[i]) == length && !memcmp(options->functions[i], name, length))
            return true;
    return !options->function_count;
}

static struct error *list_symbol(struct lister *lister, const struct code_symbol *symbol)
{
    const struct binary *binary = lister->binary;
    size_t length = shown_length(lister, symbol->name);
    if (!is_wanted(lister->options, symbol->name, length))
        return NULL;
    buffer_printf(lister->text, "<%.*s>:\n", (int)length, symbol->name);
    const struct code_section *section = &binary->sections.items[symbol->section];
    for (uint64_t at = symbol->address, stop = symbol_stop(binary, symbol); at < stop;) {
        struct bytes code = code_bytes(section, at);
        struct decoded decoded = decode_instruction(binary, code);
        TRY(list_instruction(lister, code, at, decoded));
        at += MIN(decoded.instruction.length, stop - at);
    }
    buffer_char(lister->text, '\n');
    return NULL;
}

static struct error *list_section(struct lister *lister, const struct code_section *section)
{
    const struct binary *binary = lister->binary;
    buffer_printf(lister->text, "\nDisassembly of section %s [0x%" PRIx64 ", 0x%" PRIx64 "]:\n\n",
                  section->name, section->start, section->end);
    const struct code_symbol *symbols = binary->symbols.items;
    size_t count = binary->symbols.count;
    size_t first = section->start ? COUNT_UP_TO(symbols, count, address, section->start - 1) : 0;
    for (size_t i = first; i < count && symbols[i].address <= section->end; i++)
        if (&binary->sections.items[symbols[i].section] == section)
            TRY(list_symbol(lister, &symbols[i]));
    return NULL;
}

static struct error *list_all(struct lister *lister)
{
    const struct binary *binary = lister->binary;
    if (lister->options->probes && binary->info.has_probes)
        TRY(list_descriptors(lister));
    buffer_printf(lister->text, "\nDisassembly of %s:\n", binary->elf.path);
    for (size_t i = 0; i < binary->elf.sections.count; i++) {
        const struct elf_section *section = &binary->elf.sections.items[i];
        if (elf_is_code(section) && section->stored.size)
            TRY(list_section(lister, section_at(binary, section->header.sh_addr)));
    }
    return NULL;
}

struct error *binary_write_listing(struct binary *binary, const struct listing_options *options,
                                   struct output *out)
{
    struct lister lister = {.binary = binary, .options = options, .out = out, .text = &out->buffer};
    struct error *error = list_all(&lister);
    VEC_FREE(&lister.descriptors);
    VEC_FREE(&lister.chain);
    return error;
}

struct error *write_disassembly(const char *path, const struct binary_options *opening,
                                const struct listing_options *options, struct output *out)
{
    struct binary *binary;
    TRY(binary_open(path, opening, &binary));
    struct error *error = binary_write_listing(binary, options, out);
    binary_warn_of_doubts(binary);
    binary_close(binary);
    return error;
}
