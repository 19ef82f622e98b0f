// The program's memory as one burst sees it: private copies of the pages that it touches. The
// kernel makes the copies, so a bad address is an error and never a fault, and the program's own
// pages are never written.
#pragma once

#include "burst/program.h"
#include "burst/system.h"
#include "burst/vectors.h"

#include <stdbool.h>
#include <stddef.h>

enum { MEMORY_PAGES = 256, MEMORY_SLOTS = 1024, MOST_FETCHED = 96, FAVOURITE_SLOTS = 512 };

// A page is named by the address of its last byte, which is never 0. machine.S reads this table.
struct page {
    uint64_t readable, writable; // The page's name, if the burst may do so without asking; or 0.
    uint64_t to_copy;            // Add it to an address in the page.
    bool holds_code;
};

// A page that recent bursts have used.
struct favourite {
    uint64_t address;
    int8_t score;
    uint8_t copy; // If it was fetched for this burst and is not in use yet: that copy, plus one.
};

struct memory {
    struct page slots[MEMORY_SLOTS]; // By page number, with linear probing.
    struct program *program;
    struct vectors *vectors;
    size_t page_count, copy_count;
    size_t cold_pages; // Of data, that were used and no favourites. The caller may clear it.
    uint16_t used_slots[MEMORY_PAGES];
    struct favourite favourites[FAVOURITE_SLOTS];
    _Alignas(PAGE) uint8_t copies[MEMORY_PAGES][PAGE];
};

// Forgets every copy.
void memory_reset(struct memory *memory, struct program *program);

// Copies the pages that many recent bursts have used, all in one call. Only after a reset.
void memory_fetch_favourites(struct memory *memory);

// Copies the pages of data again, after the real thread has run. False if all were forgotten.
bool memory_refresh(struct memory *memory);

// Where `size` bytes, at most a page, lie in the copies; it lasts until the next call. NULL if the
// program would fault, if it would change code that the burst has run, or if the copies run out.
void *memory_locate(struct memory *memory, uint64_t address, size_t size, bool write);

bool memory_read(struct memory *memory, uint64_t address, void *out, size_t size);
bool memory_write(struct memory *memory, uint64_t address, const void *bytes, size_t size);

// As memory_locate(), for bytes that will be run. The burst cannot write their pages afterwards.
const uint8_t *memory_locate_code(struct memory *memory, uint64_t address, size_t size);
