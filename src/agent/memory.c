#include "agent/memory.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>

static bool can_test_writes; // Since Linux 5.14.

static bool copy_from_process(long pid, uint64_t address, void *copy, size_t size)
{
    struct iovec local = {copy, size}, remote = {(void *)address, size};
    return SYSTEM_CALL(process_vm_readv, pid, (long)&local, 1, (long)&remote, 1) == (long)size;
}

// Does what the program's coming store would do to the page table, and changes no byte.
static bool is_writable(uint64_t address)
{
    return !SYSTEM_CALL(madvise, (long)(address & -(uint64_t)PAGE), PAGE, MADV_POPULATE_WRITE);
}

bool memory_probe_kernel(void)
{
    char original = 0, copy;
    can_test_writes = is_writable((uint64_t)&original);
    return copy_from_process(SYSTEM_CALL(getpid, 0), (uint64_t)&original, &copy, 1);
}

void memory_reset(struct memory *memory, long pid)
{
    while (memory->page_count)
        memory->slots[memory->used_slots[--memory->page_count]] = (struct page){0};
    memory->copy_count = 0;
    memory->pid = pid;
}

static uint8_t *copy_of(const struct page *page)
{
    return (uint8_t *)(page->readable - (PAGE - 1) + page->to_copy);
}

static void give_next_copy(struct memory *memory, struct page *page)
{
    page->to_copy = (uint64_t)memory->copies[memory->copy_count++] - (page->readable - (PAGE - 1));
}

static struct page *find_page(struct memory *memory, uint64_t address, bool write)
{
    uint64_t name = address | (PAGE - 1);
    size_t slot = address / PAGE % MEMORY_SLOTS;
    while (memory->slots[slot].readable && memory->slots[slot].readable != name)
        slot = (slot + 1) % MEMORY_SLOTS;
    struct page *page = &memory->slots[slot];
    if (!page->readable) {
        if (memory->copy_count == MEMORY_PAGES ||
            !copy_from_process(memory->pid, name - (PAGE - 1), memory->copies[memory->copy_count],
                               PAGE))
            return NULL;
        page->readable = name;
        give_next_copy(memory, page);
        memory->used_slots[memory->page_count++] = (uint16_t)slot;
    }
    if (write && !page->writable) {
        if (page->holds_code || (can_test_writes && !is_writable(address)))
            return NULL;
        page->writable = name;
    }
    return page;
}

static void move_copy(struct memory *memory, struct page *page)
{
    memcpy(memory->copies[memory->copy_count], copy_of(page), PAGE);
    give_next_copy(memory, page);
}

// An access that spans two pages needs their copies side by side.
static bool join(struct memory *memory, struct page *first, struct page *second)
{
    if (first->to_copy == second->to_copy)
        return true;
    if (memory->copy_count + 2 > MEMORY_PAGES)
        return false;
    move_copy(memory, first);
    move_copy(memory, second);
    return true;
}

void *memory_locate(struct memory *memory, uint64_t address, size_t size, bool write)
{
    struct page *first = find_page(memory, address, write);
    if (first && address % PAGE + size > PAGE) {
        struct page *second = find_page(memory, address + size - 1, write);
        if (!second || !join(memory, first, second))
            return NULL;
    }
    return first ? (void *)(address + first->to_copy) : NULL;
}

// Nearly every access is of one word, which is not worth a call.
static void copy_bytes(void *to, const void *from, size_t size)
{
    if (size == sizeof(uint64_t))
        memcpy(to, from, sizeof(uint64_t));
    else
        memcpy(to, from, size);
}

bool memory_read(struct memory *memory, uint64_t address, void *out, size_t size)
{
    const void *copy = memory_locate(memory, address, size, false);
    if (copy)
        copy_bytes(out, copy, size);
    return copy;
}

bool memory_write(struct memory *memory, uint64_t address, const void *bytes, size_t size)
{
    void *copy = memory_locate(memory, address, size, true);
    if (copy)
        copy_bytes(copy, bytes, size);
    return copy;
}

static void protect(struct page *page)
{
    page->holds_code = true;
    page->writable = 0;
}

const uint8_t *memory_locate_code(struct memory *memory, uint64_t address, size_t size)
{
    const uint8_t *code = memory_locate(memory, address, size, false);
    if (code) {
        protect(find_page(memory, address, false));
        protect(find_page(memory, address + size - 1, false));
    }
    return code;
}
