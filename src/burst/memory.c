#include "burst/memory.h"

#include "base/numbers.h"

#include <string.h>
#include <sys/uio.h>

// The vDSO reads the time from pages just below it, which no other process may read. But the
// kernel gives every process the same ones.
static bool copy_clock_page(const struct program *program, uint64_t address, void *copy)
{
    enum { CLOCK_PAGES = 8 };
    uint64_t distance = program->vdso - address;
    struct iovec from = {(void *)(program->own_vdso - distance), PAGE}, to = {copy, PAGE};
    return distance <= CLOCK_PAGES * PAGE && SYSTEM_CALL(process_vm_writev, SYSTEM_CALL(gettid, 0),
                                                         (long)&from, 1, (long)&to, 1) == PAGE;
}

static bool copy_page(const struct program *program, uint64_t address, void *copy)
{
    struct iovec to = {copy, PAGE}, from = {(void *)address, PAGE};
    return SYSTEM_CALL(process_vm_readv, program->tid, (long)&to, 1, (long)&from, 1) == PAGE;
}

static bool can_write(struct memory *memory, uint64_t address)
{
    vectors_save(memory->vectors);
    bool writable = memory->program->can_write(memory->program, address);
    vectors_restore(memory->vectors);
    return writable;
}

static void forget_fetched(struct memory *memory)
{
    for (size_t i = 0; i < FAVOURITE_SLOTS; i++)
        memory->favourites[i].copy = 0;
}

void memory_reset(struct memory *memory, struct program *program)
{
    while (memory->page_count)
        memory->slots[memory->used_slots[--memory->page_count]] = (struct page){0};
    memory->copy_count = 0;
    memory->program = program;
    forget_fetched(memory);
}

// A page gains for each burst that uses it and loses for every burst, so that it stays a favourite
// if over a third of them do.
enum { USE_SCORE = 3, FAVOURITE_SCORE = 5, HIGHEST_SCORE = 12 };

// One call for many pages costs a third of a call for each. It stops at a page that has gone.
void memory_fetch_favourites(struct memory *memory)
{
    struct iovec from[MOST_FETCHED];
    struct favourite *fetched[MOST_FETCHED];
    long count = 0;
    for (struct favourite *f = memory->favourites; f < memory->favourites + FAVOURITE_SLOTS; f++) {
        if (f->score >= FAVOURITE_SCORE && count < MOST_FETCHED) {
            from[count] = (struct iovec){(void *)f->address, PAGE};
            fetched[count++] = f;
        }
        f->score = (int8_t)MAX(f->score - 1, 0);
    }
    struct iovec to = {memory->copies, (size_t)count * PAGE};
    long size =
        count ? SYSTEM_CALL(process_vm_readv, memory->program->tid, (long)&to, 1, (long)from, count)
              : 0;
    memory->copy_count = (size_t)MAX(size, 0) / PAGE;
    for (size_t i = 0; i < memory->copy_count && i < (size_t)count; i++)
        fetched[i]->copy = (uint8_t)(i + 1);
    if (memory->copy_count < (size_t)count)
        fetched[memory->copy_count]->score = 0;
}

// The copy of a page that the burst has not used yet, or NULL.
static uint8_t *first_use(struct memory *memory, uint64_t address)
{
    struct favourite *f = &memory->favourites[hash_mix(0, address) % FAVOURITE_SLOTS];
    uint8_t *copy = f->address == address && f->copy ? memory->copies[f->copy - 1] : NULL;
    if (!copy) {
        if (memory->copy_count == MEMORY_PAGES)
            return NULL;
        copy = memory->copies[memory->copy_count];
        if (!copy_page(memory->program, address, copy))
            return copy_clock_page(memory->program, address, copy)
                       ? memory->copies[memory->copy_count++]
                       : NULL;
        memory->copy_count++;
        memory->cold_pages++;
    }
    if (f->address != address && f->score < USE_SCORE && !f->copy)
        *f = (struct favourite){.address = address};
    if (f->address == address)
        *f = (struct favourite){address, (int8_t)MIN(f->score + USE_SCORE, HIGHEST_SCORE), 0};
    return copy;
}

static uint8_t *copy_of(const struct page *page)
{
    return (uint8_t *)(page->readable - (PAGE - 1) + page->to_copy);
}

bool memory_refresh(struct memory *memory)
{
    enum { MOST_REFRESHED = MEMORY_PAGES / 2 };
    struct iovec to[MOST_REFRESHED], from[MOST_REFRESHED];
    long count = 0;
    forget_fetched(memory);
    for (size_t i = 0; memory->page_count <= MOST_REFRESHED && i < memory->page_count; i++) {
        const struct page *page = &memory->slots[memory->used_slots[i]];
        uint64_t address = page->readable - (PAGE - 1);
        if (!page->holds_code && !copy_clock_page(memory->program, address, copy_of(page))) {
            to[count] = (struct iovec){copy_of(page), PAGE};
            from[count++] = (struct iovec){(void *)address, PAGE};
        }
    }
    if (count && SYSTEM_CALL(process_vm_readv, memory->program->tid, (long)to, count, (long)from,
                             count) == count * PAGE)
        return true;
    memory_reset(memory, memory->program);
    return false;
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
        const uint8_t *copy = first_use(memory, name - (PAGE - 1));
        if (!copy)
            return NULL;
        *page = (struct page){.readable = name, .to_copy = (uint64_t)copy - (name - (PAGE - 1))};
        memory->used_slots[memory->page_count++] = (uint16_t)slot;
    }
    if (write && !page->writable) {
        if (page->holds_code || !can_write(memory, address))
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
    size_t cold = memory->cold_pages;
    const uint8_t *code = memory_locate(memory, address, size, false);
    memory->cold_pages = cold;
    if (code) {
        protect(find_page(memory, address, false));
        protect(find_page(memory, address + size - 1, false));
    }
    return code;
}
