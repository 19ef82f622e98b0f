// Another thread may unload a library that the burst has run into and the real thread has not. So
// headers and names are read through the burst's memory, which cannot fault.
#include "agent/objects.h"

#include "base/numbers.h"
#include "elf/headers.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

enum { MAX_HEADERS = PAGE / sizeof(Elf64_Phdr) };

static char program_path[PATH_MAX];
static uint64_t vdso;

struct object {
    uint64_t bias, name;
    size_t header_count;
    Elf64_Phdr headers[MAX_HEADERS];
};

void objects_init_process(void)
{
    // There is no AT_BASE if the program was started as an argument of the loader.
    if (!getauxval(AT_BASE) || readlink("/proc/self/exe", program_path, PATH_MAX - 1) < 0)
        strncpy(program_path, (const char *)getauxval(AT_EXECFN), PATH_MAX - 1);
    vdso = getauxval(AT_SYSINFO_EHDR);
}

// The loader reports a program whose segments lie far apart one segment at a time, so the ELF
// header may be elsewhere; the kernel says where its program headers are.
static bool read_headers(struct memory *memory, uint64_t start, struct object *out)
{
    char first_letter;
    if (!memory_read(memory, out->name, &first_letter, 1))
        return false;
    Elf64_Ehdr elf;
    uint8_t head[sizeof elf];
    uint64_t address = getauxval(AT_PHDR);
    out->header_count = getauxval(AT_PHNUM);
    if (first_letter) {
        if (!memory_read(memory, start, head, sizeof head) ||
            elf_read_header((struct bytes){head, sizeof head}, &elf) != ELF_HEADER_SOUND)
            return false;
        address = start + elf.e_phoff;
        out->header_count = elf.e_phnum;
    }
    return out->header_count <= MAX_HEADERS &&
           memory_read(memory, address, out->headers, out->header_count * sizeof *out->headers);
}

static const Elf64_Phdr *segment_at(const struct object *object, uint64_t address, uint32_t flag)
{
    for (size_t i = 0; i < object->header_count; i++) {
        const Elf64_Phdr *header = &object->headers[i];
        if (header->p_type == PT_LOAD && header->p_flags & flag &&
            address - object->bias - header->p_vaddr < header->p_filesz)
            return header;
    }
    return NULL;
}

static void read_build_id(struct memory *memory, const struct object *object,
                          struct ring_mapping *out)
{
    for (size_t i = 0; i < object->header_count && !out->build_id_size; i++) {
        const Elf64_Phdr *header = &object->headers[i];
        if (header->p_type != PT_NOTE)
            continue;
        size_t size = MIN(header->p_filesz, PAGE);
        const uint8_t *notes = memory_locate(memory, object->bias + header->p_vaddr, size, false);
        struct bytes id = elf_build_id_in((struct bytes){notes, notes ? size : 0}, header->p_align);
        if (id.size) {
            out->build_id_size = (uint32_t)MIN(id.size, RING_BUILD_ID_SIZE);
            memcpy(out->build_id, id.data, out->build_id_size);
        }
    }
}

// Writes at most PATH_MAX bytes, and returns the length.
static size_t read_path(struct memory *memory, uint64_t name, char *out)
{
    char letter = 0;
    if (!memory_read(memory, name, &letter, 1) || !letter)
        return (size_t)(stpncpy(out, program_path, strlen(program_path) + 1) - out);
    long length = letter == '/' ? 0 : SYSTEM_CALL(getcwd, (long)out, PATH_MAX - 1);
    if (length > 0)
        out[length - 1] = '/';
    length = MAX(length, 0);
    while (length < PATH_MAX - 1 && memory_read(memory, name++, &letter, 1) && letter)
        out[length++] = letter;
    out[length] = '\0';
    return (size_t)length;
}

static bool announce(struct objects *objects, const struct object *object, const Elf64_Phdr *code,
                     bool is_vdso)
{
    struct ring_burst *burst = objects->burst;
    if (burst->word_count + (sizeof(struct ring_mapping) + PATH_MAX) / 8 >= RING_BURST_WORDS)
        return false;
    struct ring_mapping *mapping = (struct ring_mapping *)&burst->words[burst->word_count];
    uint64_t slack = code->p_vaddr % PAGE;
    *mapping = (struct ring_mapping){.start = object->bias + code->p_vaddr - slack,
                                     .size = roundup(slack + code->p_filesz, PAGE),
                                     .file_offset = code->p_offset - slack};
    read_build_id(objects->machine->memory, object, mapping);
    static const char vdso_path[] = "[vdso]";
    size_t length = sizeof vdso_path;
    if (is_vdso)
        memcpy(mapping->path, vdso_path, length);
    else
        length = read_path(objects->machine->memory, object->name, mapping->path);
    mapping->item =
        (struct ring_item){RING_MAPPING, (uint16_t)((sizeof *mapping + length) / 8 + 1)};
    burst->word_count += mapping->item.words;
    return true;
}

static const struct segment *add_segment(struct objects *objects, uint64_t address)
{
    struct memory *memory = objects->machine->memory;
    struct dl_find_object found;
    struct link_map link;
    struct object object;
    if (_dl_find_object((void *)address, &found) ||
        !memory_read(memory, (uint64_t)found.dlfo_link_map, &link, sizeof link))
        return NULL;
    object.bias = link.l_addr;
    object.name = (uint64_t)link.l_name;
    if (!read_headers(memory, (uint64_t)found.dlfo_map_start, &object))
        return NULL;
    const Elf64_Phdr *code = segment_at(&object, address, PF_X);
    if (!code || !announce(objects, &object, code, (uint64_t)found.dlfo_map_start == vdso))
        return NULL;

    struct segment *segment = &objects->segments[objects->count++];
    uint64_t start = object.bias + code->p_vaddr;
    *segment = (struct segment){.start = start, .end = start + code->p_filesz};
    const Elf64_Phdr *data = segment_at(&object, (uint64_t)found.dlfo_eh_frame, PF_R);
    if (data) {
        start = object.bias + data->p_vaddr;
        struct cfi_section section = {{(const uint8_t *)start, data->p_filesz}, start};
        cfi_table_at(CFI_X86_64, section, (uint64_t)found.dlfo_eh_frame, &segment->frames);
    }
    return segment;
}

const struct segment *objects_find(struct objects *objects, uint64_t address)
{
    for (size_t i = 0; i < objects->count; i++)
        if (address >= objects->segments[i].start && address < objects->segments[i].end)
            return &objects->segments[i];
    if (objects->count == MAX_SEGMENTS)
        return NULL;
    machine_save_vectors(objects->machine);
    const struct segment *segment = add_segment(objects, address);
    machine_restore_vectors(objects->machine);
    return segment;
}
