// Finds the entry of .eh_frame that covers an address.
//
//     .eh_frame_hdr = version:u8 encodings:u8[3] frames:pointer count:pointer (start entry)*
//     .eh_frame     = (length:u32 (common | function))*
//     common        = 0:u32 version:u8 augmentation:string code_alignment:uleb data_alignment:sleb
//                     return_register [size:uleb augmentation_data] program
//     function      = distance_back_to_common:u32 start:pointer size [size:uleb data] program
#include "cfi/internal.h"
#include "elf/headers.h"

// DW_EH_PE: a format in the low four bits, and above them what the number is relative to.
enum {
    FORMAT_MASK = 0x0f,
    FORMAT_SIGNED = 0x08,
    FORMAT_WORD = 0,
    FORMAT_LEB128 = 1,
    FORMAT_2_BYTES = 2,
    FORMAT_4_BYTES = 3,
    FORMAT_8_BYTES = 4,
    FROM_FIELD = 0x10,
    FROM_SECTION = 0x30,
    INDEX_ENCODING = FROM_SECTION | FORMAT_SIGNED | FORMAT_4_BYTES, // What all linkers write.
};

static uint64_t read_number(struct cursor *c, uint8_t encoding)
{
    bool is_signed = encoding & FORMAT_SIGNED;
    switch (encoding & FORMAT_MASK & ~FORMAT_SIGNED) {
    case FORMAT_LEB128:
        return is_signed ? (uint64_t)cursor_sleb128(c) : cursor_uleb128(c);
    case FORMAT_2_BYTES:
        return is_signed ? cfi_read_signed(c, 2) : cursor_u16(c);
    case FORMAT_4_BYTES:
        return is_signed ? cfi_read_signed(c, 4) : cursor_u32(c);
    case FORMAT_WORD:
    case FORMAT_8_BYTES:
        return cursor_u64(c);
    default:
        c->overrun = true;
        return 0;
    }
}

uint64_t cfi_read_pointer(struct cursor *c, uint8_t encoding, uint64_t section_address)
{
    uint64_t field = section_address + c->pos, value = read_number(c, encoding);
    switch (encoding & ~FORMAT_MASK) {
    case 0:
        return value;
    case FROM_FIELD:
        return value + field;
    case FROM_SECTION:
        return value + section_address;
    default:
        c->overrun = true;
        return 0;
    }
}

// A cursor over the record at `offset`, after its length. Its `size` is the next record's offset.
static struct cursor open_record(const struct cfi_table *table, uint64_t offset)
{
    struct cursor c = cursor_at(table->frames.bytes, offset);
    uint64_t length = cursor_u32(&c);
    if (length == UINT32_MAX)
        length = cursor_u64(&c);
    if (length && length <= cursor_left(&c))
        c.size = c.pos + length;
    else
        c.overrun = true;
    return c;
}

static bool read_augmentation(struct bytes letters, struct cursor data, struct cfi_entry *out)
{
    for (size_t i = 1; i < letters.size; i++) {
        if (letters.data[i] == 'R')
            out->pointer_encoding = cursor_u8(&data);
        else if (letters.data[i] == 'P') // The personality routine.
            read_number(&data, cursor_u8(&data));
        else if (letters.data[i] == 'L') // The encoding of the exception tables.
            cursor_u8(&data);
        else if (letters.data[i] == 'S')
            out->signal_frame = true;
        else if (letters.data[i] != 'B' && letters.data[i] != 'G') // AArch64 marks with no data.
            return false;
    }
    return !data.overrun;
}

static bool read_common(const struct cfi_table *table, uint64_t offset, struct cfi_entry *out)
{
    struct cursor c = open_record(table, offset);
    uint32_t id = cursor_u32(&c);
    uint8_t version = cursor_u8(&c);
    struct bytes letters = cursor_string(&c);
    out->code_alignment = cursor_uleb128(&c);
    out->data_alignment = (uint64_t)cursor_sleb128(&c);
    uint64_t return_register = version == 1 ? cursor_u8(&c) : cursor_uleb128(&c);
    if (id || (version != 1 && version != 3) || return_register >= CFI_REGISTERS)
        return false;
    out->return_register = (uint8_t)return_register;
    out->has_augmentation_data = letters.size;
    if (letters.size) {
        struct cursor data = cursor_at(cursor_bytes(&c, cursor_uleb128(&c)), 0);
        if (letters.data[0] != 'z' || !read_augmentation(letters, data, out))
            return false;
    }
    out->common_program = c;
    return !c.overrun;
}

// False unless the record at `c` is a function's entry.
static bool read_entry(const struct cfi_table *table, struct cursor c, struct cfi_entry *out)
{
    *out = (struct cfi_entry){0};
    uint64_t here = c.pos, back = cursor_u32(&c);
    if (!back || back > here || !read_common(table, here - back, out))
        return false;
    out->start = cfi_read_pointer(&c, out->pointer_encoding, table->frames.address);
    out->end = out->start + read_number(&c, out->pointer_encoding);
    if (out->has_augmentation_data)
        cursor_skip(&c, cursor_uleb128(&c));
    out->program = c;
    return !c.overrun;
}

static bool covers(const struct cfi_entry *entry, uint64_t address)
{
    return entry->start <= address && address < entry->end;
}

bool cfi_next_entry(const struct cfi_table *table, uint64_t *next, uint64_t *at,
                    struct cfi_entry *out)
{
    for (struct cursor c; !(c = open_record(table, *at = *next)).overrun;) {
        *next = c.size;
        if (read_entry(table, c, out))
            return true;
    }
    return false;
}

struct index {
    uint64_t frames_address;
    struct bytes pairs; // Empty if the linker wrote no sorted table.
};

static bool read_index(struct cfi_section section, struct index *out)
{
    *out = (struct index){0};
    struct cursor c = cursor_at(section.bytes, 0);
    uint8_t version = cursor_u8(&c);
    uint8_t frames_encoding = cursor_u8(&c);
    uint8_t count_encoding = cursor_u8(&c);
    uint8_t pair_encoding = cursor_u8(&c);
    out->frames_address = cfi_read_pointer(&c, frames_encoding, section.address);
    if (c.overrun || version != 1)
        return false;
    uint64_t count = cfi_read_pointer(&c, count_encoding, section.address);
    if (pair_encoding == INDEX_ENCODING && count <= cursor_left(&c) / 8)
        out->pairs = cursor_bytes(&c, count * 8);
    return true;
}

static uint64_t index_word(const struct cfi_table *table, struct bytes pairs, size_t word)
{
    struct cursor c = cursor_at(pairs, word * 4);
    return table->index.address + cfi_read_signed(&c, 4);
}

bool cfi_find_entry(const struct cfi_table *table, uint64_t address, struct cfi_entry *out)
{
    struct index index;
    if (!read_index(table->index, &index) || !index.pairs.size) {
        for (uint64_t next = 0, at; cfi_next_entry(table, &next, &at, out);)
            if (covers(out, address))
                return true;
        return false;
    }
    size_t low = 0, high = index.pairs.size / 8;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (index_word(table, index.pairs, 2 * middle) <= address)
            low = middle;
        else
            high = middle;
    }
    uint64_t offset = index_word(table, index.pairs, 2 * low + 1) - table->frames.address;
    return read_entry(table, open_record(table, offset), out) && covers(out, address);
}

// The part of `memory` from `address` on; empty if the address is outside.
static struct cfi_section tail(struct cfi_section memory, uint64_t address)
{
    struct cursor c = cursor_at(memory.bytes, address - memory.address);
    return (struct cfi_section){cursor_bytes(&c, cursor_left(&c)), address};
}

bool cfi_table_at(enum cfi_machine machine, struct cfi_section memory, uint64_t index_address,
                  struct cfi_table *out)
{
    struct index index;
    *out = (struct cfi_table){.machine = machine, .index = tail(memory, index_address)};
    if (read_index(out->index, &index))
        out->frames = tail(memory, index.frames_address);
    return out->frames.bytes.size;
}

bool cfi_table_of_file(struct bytes file, struct cfi_table *out)
{
    Elf64_Ehdr elf;
    *out = (struct cfi_table){0};
    if (elf_read_header(file, &elf) != ELF_HEADER_SOUND ||
        (elf.e_machine != EM_X86_64 && elf.e_machine != EM_AARCH64))
        return false;
    out->machine = elf.e_machine == EM_X86_64 ? CFI_X86_64 : CFI_AARCH64;
    out->frames.bytes = elf_section_named(file, &elf, ".eh_frame", &out->frames.address);
    out->index.bytes = elf_section_named(file, &elf, ".eh_frame_hdr", &out->index.address);
    return out->frames.bytes.size;
}
