// The contents of sections. Usually they are used where they lie in the file; they are copied only
// to be decompressed, relocated or joined.
#include "base/numbers.h"
#include "elf/module.h"

#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
    COMPRESSED_WITH_ZSTD = 2,      // ELFCOMPRESS_ZSTD, which glibc 2.36 lacks.
    MAX_COMPRESSION_RATIO = 32768, // What zstd reaches on one byte repeated; zlib stays far below.
};

struct packing {
    bool compressed;
    uint32_t method;
    uint64_t size; // Once unpacked.
    struct bytes stream;
};

// compressed section = method:u32 reserved:u32 size:u64 alignment:u64 stream
// .zdebug section    = "ZLIB" size:big-endian-u64 stream
static struct packing packing_of(const struct elf_section *section)
{
    struct cursor c = cursor_at(section->stored, 0);
    struct packing packing = {.size = section->stored.size};
    if (section->header.sh_flags & SHF_COMPRESSED) {
        packing.compressed = true;
        packing.method = (uint32_t)cursor_u64(&c);
        packing.size = cursor_u64(&c);
        cursor_skip(&c, 8);
    } else if (!strncmp(section->name, ".zdebug", strlen(".zdebug"))) {
        packing.compressed = true;
        packing.method = ELFCOMPRESS_ZLIB;
        cursor_skip(&c, 4);
        packing.size = __builtin_bswap64(cursor_u64(&c));
    }
    packing.stream = cursor_bytes(&c, cursor_left(&c));
    return packing;
}

bool elf_needs_copy(const struct elf_section *section)
{
    return packing_of(section).compressed || section->relocations;
}

static struct error *unpack(struct packing packing, uint8_t *to, bool *sound)
{
    struct bytes from = packing.stream;
    *sound = !packing.compressed;
    if (!packing.compressed) {
        if (from.size)
            memcpy(to, from.data, from.size);
    } else if (packing.method == COMPRESSED_WITH_ZSTD) {
        size_t size = ZSTD_decompress(to, packing.size, from.data, from.size);
        TRY_ALLOC(ZSTD_getErrorCode(size) != ZSTD_error_memory_allocation);
        *sound = size == packing.size;
    } else if (packing.method == ELFCOMPRESS_ZLIB) {
        uLongf size = packing.size;
        int status = uncompress(to, &size, from.data, from.size);
        TRY_ALLOC(status != Z_MEM_ERROR);
        *sound = status == Z_OK && size == packing.size;
    }
    return NULL;
}

static struct error *append(const struct elf_file *elf, const struct elf_section *section,
                            section_copy *copy)
{
    struct packing packing = packing_of(section);
    if (packing.size / MAX_COMPRESSION_RATIO > packing.stream.size)
        return elf_damaged(elf, section->name, 0, "the compression header is wrong");
    TRY_ALLOC(VEC_RESERVE(copy, copy->count + packing.size + 1));
    uint8_t *contents = copy->items + copy->count;
    bool sound;
    TRY(unpack(packing, contents, &sound));
    if (!sound)
        return elf_damaged(elf, section->name, 0, "it does not decompress");
    copy->count += packing.size;
    input_release(&elf->input, section->stored);
    if (section->relocations) {
        TRY(module_relocate(elf, section, contents, packing.size));
        input_release(&elf->input, section->relocations->stored);
    }
    return NULL;
}

struct error *elf_load_section(const struct elf_file *elf, struct elf_section *section,
                               struct bytes *out)
{
    *out = section->stored;
    if (elf_needs_copy(section)) {
        if (!section->copy.capacity) // A damaged file can give one section two roles.
            TRY(append(elf, section, &section->copy));
        *out = (struct bytes){section->copy.items, section->copy.count};
    }
    return NULL;
}

struct error *elf_load_named(const struct elf_file *elf, const char *name, struct bytes *out)
{
    *out = (struct bytes){0};
    struct elf_section *first = elf_find_section(elf, name);
    if (!first)
        return NULL;
    if (!elf_next_section(elf, name, first))
        return elf_load_section(elf, first, out);
    size_t stored = 0;
    for (struct elf_section *part = first; part; part = elf_next_section(elf, name, part)) {
        stored += part->stored.size;
        if (stored > elf->input.bytes.size)
            return elf_damaged(elf, name, 0, "sections of this name overlap");
        TRY(append(elf, part, &first->joined));
    }
    *out = (struct bytes){first->joined.items, first->joined.count};
    return NULL;
}
