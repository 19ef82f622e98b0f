// Another thread may unload a library that the burst has run into and the real thread has not. So
// headers and names are read through the burst's memory, which cannot fault.
#include "agent/objects.h"

#include "agent/libc.h"
#include "base/numbers.h"
#include "burst/memory.h"
#include "elf/headers.h"

#include <limits.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/uio.h>

enum { MAX_HEADERS = PAGE / sizeof(Elf64_Phdr) };

static char program_path[PATH_MAX];
static uint64_t vdso;
static bool can_test_writes; // Since Linux 5.14.

struct object {
    uint64_t bias, name;
    size_t header_count;
    Elf64_Phdr headers[MAX_HEADERS];
};

// Does what the program's coming store would do to the page table, and changes no byte.
static bool is_writable(uint64_t address)
{
    return !SYSTEM_CALL(madvise, (long)(address & -(uint64_t)PAGE), PAGE, MADV_POPULATE_WRITE);
}

static bool can_write(struct program *program, uint64_t address)
{
    (void)program;
    return !can_test_writes || is_writable(address);
}

// Writes what makes absolute a path that starts with this letter, and returns its length.
static size_t start_path(char first_letter, char out[PATH_MAX])
{
    long length = first_letter == '/' ? 0 : SYSTEM_CALL(getcwd, (long)out, PATH_MAX - 1);
    if (length > 0)
        out[length - 1] = '/';
    return (size_t)MAX(length, 0);
}

static void find_program_path(void)
{
    // There is no AT_BASE if the program was started as an argument of the loader.
    if (getauxval(AT_BASE) &&
        SYSTEM_CALL(readlink, (long)"/proc/self/exe", (long)program_path, PATH_MAX - 1) > 0)
        return;
    const char *name = (const char *)getauxval(AT_EXECFN);
    size_t length = start_path(name[0], program_path);
    memcpy(program_path + length, name, MIN(strlen(name), PATH_MAX - 1 - length));
}

bool objects_init_process(void)
{
    find_program_path();
    vdso = getauxval(AT_SYSINFO_EHDR);
    char original = 0, copy;
    struct iovec from = {&original, 1}, to = {&copy, 1};
    can_test_writes = is_writable((uint64_t)&original);
    return SYSTEM_CALL(process_vm_readv, SYSTEM_CALL(gettid, 0), (long)&to, 1, (long)&from, 1) == 1;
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
                          struct own_program *own, struct segment *out)
{
    for (size_t i = 0; i < object->header_count && !out->build_id.size; i++) {
        const Elf64_Phdr *header = &object->headers[i];
        if (header->p_type != PT_NOTE)
            continue;
        size_t size = MIN(header->p_filesz, PAGE);
        const uint8_t *notes = memory_locate(memory, object->bias + header->p_vaddr, size, false);
        struct bytes id = elf_build_id_in((struct bytes){notes, notes ? size : 0}, header->p_align);
        if (id.size) {
            out->build_id = (struct bytes){own->build_id, MIN(id.size, sizeof own->build_id)};
            memcpy(own->build_id, id.data, out->build_id.size);
        }
    }
}

static const char *read_path(struct memory *memory, uint64_t name, char out[PATH_MAX])
{
    char letter = 0;
    if (!memory_read(memory, name, &letter, 1) || !letter)
        return program_path;
    size_t length = start_path(letter, out);
    while (length < PATH_MAX - 1 && memory_read(memory, name++, &letter, 1) && letter)
        out[length++] = letter;
    out[length] = '\0';
    return out;
}

static bool find_code(struct program *program, struct memory *memory, uint64_t address,
                      struct segment *out)
{
    struct own_program *own = (struct own_program *)program;
    struct dl_find_object found;
    struct link_map link;
    struct object object;
    if (_dl_find_object((void *)address, &found) ||
        !memory_read(memory, (uint64_t)found.dlfo_link_map, &link, sizeof link))
        return false;
    object.bias = link.l_addr;
    object.name = (uint64_t)link.l_name;
    const Elf64_Phdr *code = read_headers(memory, (uint64_t)found.dlfo_map_start, &object)
                                 ? segment_at(&object, address, PF_X)
                                 : NULL;
    if (!code)
        return false;
    uint64_t start = object.bias + code->p_vaddr;
    *out = (struct segment){start, start + code->p_filesz, code->p_offset, .path = "[vdso]"};
    if ((uint64_t)found.dlfo_map_start != vdso)
        out->path = read_path(memory, object.name, own->path);
    read_build_id(memory, &object, own, out);
    const Elf64_Phdr *data = segment_at(&object, (uint64_t)found.dlfo_eh_frame, PF_R);
    if (data) {
        start = object.bias + data->p_vaddr;
        struct cfi_section section = {{(const uint8_t *)start, data->p_filesz}, start};
        cfi_table_at(CFI_X86_64, section, (uint64_t)found.dlfo_eh_frame, &out->frames);
    }
    return true;
}

void own_program_init(struct own_program *own)
{
    own->program = (struct program){SYSTEM_CALL(gettid, 0), vdso, vdso, find_code, can_write};
}
