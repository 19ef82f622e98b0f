#include "jobs/optimize/page/built_code.h"

#include "base/numbers.h"
#include "base/search.h"
#include "format/demangle.h"

#include <ctype.h>

// A recipe may change how rustc mangles. Its two schemes agree but for generic arguments and the
// brackets round a type: "<a::List<u8>>::push::<u8>" becomes "a::List::push".
static void drop_generics(struct buffer *text)
{
    size_t kept = 0, depth = 0;
    char before = ' ';
    for (size_t i = 0; i < text->count; i++) {
        char c = text->items[i];
        if (c == '<' && !depth && before == ':' && kept >= 2)
            kept -= 2;
        if (c == '<' && (depth || before == ':' || isalnum((uint8_t)before) || before == '_'))
            depth++;
        else if (c == '>' && depth)
            depth -= before != '-';
        else if (!depth && c != '<' && c != '>')
            text->items[kept++] = c;
        before = c;
    }
    text->count = kept;
}

// For a unique name, Clang mangles even a static function in C: scan becomes _ZL4scanv.__uniq.N.
void function_stem(struct buffer *stem, const char *symbol)
{
    if (demangle_rust_without_hashes(stem, symbol)) {
        drop_generics(stem);
        return;
    }
    size_t length = strcspn(symbol, "./");
    if (!strncmp(symbol, "_ZL", 3) && isdigit((uint8_t)symbol[3])) {
        char *name;
        length = strtoul(symbol + 3, &name, 10);
        symbol = name;
    }
    stem->count = 0;
    buffer_append(stem, symbol, strnlen(symbol, length));
}

static bool is_stripped(const struct elf_file *elf)
{
    for (size_t i = 0; i < elf->sections.count; i++)
        if (elf->sections.items[i].header.sh_type == SHT_SYMTAB)
            return false;
    return true;
}

// BOLT leaves the code that it has moved behind, as NAME.org.0.
static bool add_piece(struct built_code *code, struct elf_symbol symbol, struct buffer *text)
{
    if (symbol.type != STT_FUNC || !symbol.size || !symbol.section || strstr(symbol.name, ".org."))
        return true;
    function_stem(text, symbol.name);
    const struct name *stem = names_intern(&code->stems, buffer_string(text), text->count);
    struct code_piece piece = {symbol.address, symbol.size, stem, strstr(symbol.name, ".cold")};
    return stem && !text->failed && VEC_PUSH(&code->pieces, piece);
}

static int compare_pieces(const void *left, const void *right)
{
    const struct code_piece *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address)
                                    : name_compare(a->stem, b->stem);
}

struct error *built_code_open(struct built_code *code, const char *path,
                              const struct binary_options *options)
{
    struct elf_file elf;
    TRY(elf_open(&elf, path));
    struct buffer text = {0};
    bool added = true;
    for (size_t i = 0, count = is_stripped(&elf) ? 0 : elf_symbol_count(&elf); added && i < count;
         i++)
        added = add_piece(code, elf_symbol(&elf, i), &text);
    buffer_deinit(&text);
    elf_close(&elf);
    TRY_ALLOC(added);
    VEC_SORT(&code->pieces, compare_pieces);
    return code->pieces.count ? binary_open(path, options, &code->binary) : NULL;
}

void built_code_close(struct built_code *code)
{
    binary_close(code->binary);
    names_deinit(&code->stems);
    VEC_FREE(&code->pieces);
    code->binary = NULL;
}

// A function may have several names, so all of them are noted.
static struct error *note_branch(const struct built_code *code, const struct code_piece *from,
                                 uint64_t at, bool is_call, struct function_code *out)
{
    uint64_t target;
    if (binary_direct_target(code->binary, at, &target) && target != from->address) {
        const struct code_piece *pieces = code->pieces.items;
        size_t end = COUNT_UP_TO(pieces, code->pieces.count, address, target);
        for (; end && pieces[end - 1].address == target; end--) {
            if (pieces[end - 1].stem == from->stem)
                continue;
            TRY_ALLOC(names_import(&out->callees, pieces[end - 1].stem));
            is_call = true;
        }
    }
    out->calls += is_call;
    return NULL;
}

static struct error *describe_piece(const struct built_code *code, const struct code_piece *piece,
                                    struct function_code *out)
{
    out->size += piece->size;
    out->cold_size += piece->is_cold ? piece->size : 0;
    uint64_t end = MIN(piece->address + piece->size, binary_info(code->binary)->code_end);
    for (uint64_t at = piece->address; at < end;) {
        struct instruction instruction = binary_instruction(code->binary, at);
        if (instruction.kind != INSTRUCTION_NONE && instruction.kind != INSTRUCTION_PLAIN)
            TRY(note_branch(code, piece, at, instruction.kind == INSTRUCTION_CALL, out));
        at += MAX(instruction.length, 1);
    }
    return NULL;
}

struct error *built_code_describe(const struct built_code *code, const struct name *stem,
                                  struct function_code *out)
{
    const struct name *own = names_find(&code->stems, stem->text, stem->length);
    const struct code_piece *last = NULL;
    for (size_t i = 0; i < code->pieces.count; i++) {
        const struct code_piece *piece = &code->pieces.items[i];
        if (piece->stem != own || (last && last->address == piece->address))
            continue;
        TRY(describe_piece(code, piece, out));
        last = piece;
    }
    return NULL;
}
