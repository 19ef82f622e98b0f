// Checks of the base layer's contracts at edges that the command line cannot be steered to.
// test_base.py runs each by name.
#undef NDEBUG // The checks are assertions, and they have side effects.
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/map.h"
#include "base/names.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "base/warnings.h"

#include <assert.h>
#include <stdio.h>

static struct cursor cursor_over(const void *bytes, size_t size)
{
    return cursor_at((struct bytes){bytes, size}, 0);
}

static void check_cursor(void)
{
    struct cursor c = cursor_over("\x01\x02\x03", 3);
    assert(cursor_u16(&c) == 0x0201);
    assert(cursor_u16(&c) == 0 && c.overrun && c.pos == 2);
    assert(cursor_u8(&c) == 0 && cursor_left(&c) == 0); // The failure lasts.

    c = cursor_over("ab", 2);
    assert(!cursor_skip(&c, UINT64_MAX));
    c = cursor_over("ab", 2);
    assert(cursor_string(&c).size == 0 && c.overrun);
    assert(cursor_at((struct bytes){0}, 1).overrun);
}

static void check_leb128(void)
{
    struct buffer buffer = {0};
    for (unsigned bits = 0; bits < 64; bits++) {
        buffer_uleb128(&buffer, (uint64_t)1 << bits);
        buffer_uleb128(&buffer, UINT64_MAX >> bits);
    }
    struct cursor c = cursor_over(buffer.items, buffer.count);
    for (unsigned bits = 0; bits < 64; bits++) {
        assert(cursor_uleb128(&c) == (uint64_t)1 << bits);
        assert(cursor_uleb128(&c) == UINT64_MAX >> bits);
    }
    assert(!c.overrun && !cursor_left(&c));
    buffer_deinit(&buffer);

    c = cursor_over("\xe5\x8e\x26\xc0\xbb\x78\x80\x80\x80\x80\x80\x80\x80\x80\x80\x7f", 16);
    assert(cursor_uleb128(&c) == 624485);
    assert(cursor_sleb128(&c) == -123456);
    assert(cursor_sleb128(&c) == INT64_MIN && !c.overrun);
    c = cursor_over("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01", 11);
    assert(cursor_uleb128(&c) == 0 && c.overrun);
}

DEFINE_MAP(tally, uint64_t, uint32_t)

static void check_map(void)
{
    enum { KEYS = 100000 };
    struct tally map = {0};
    assert(!tally_find(&map, 0));
    for (uint64_t i = 0; i < 3 * KEYS; i++) {
        struct tally_entry *entry = tally_put(&map, i % KEYS << 40);
        assert(entry);
        entry->value++;
    }
    assert(map.count == KEYS);
    for (uint64_t i = 0; i < KEYS; i++) {
        assert(tally_find(&map, i << 40) == &map.items[i] && map.items[i].value == 3);
        assert(!tally_find(&map, (i << 40) + 1));
    }
    tally_clear(&map);
    assert(!tally_find(&map, 0) && tally_put(&map, 0)->value == 0);
    tally_deinit(&map);
}

static void check_arena(void)
{
    struct arena arena = {0}, other = {0};
    for (size_t size = 0; size < 3 << 20; size = size * 3 / 2 + 1) {
        char *bytes = arena_alloc(size % 2 ? &arena : &other, size, 1);
        assert(bytes && (uintptr_t)bytes % 8 == 0 && !memchr(bytes, 1, size));
        memset(bytes, 1, size);
    }
    assert(!arena_alloc(&arena, SIZE_MAX / 2, 4));
    const char *text = arena_string(&other, "kept, cut", 4);
    arena_absorb(&arena, &other);
    arena_deinit(&other);
    assert(!strcmp(text, "kept"));
    arena_deinit(&arena);
}

static void check_names(void)
{
    struct names names = {0};
    const struct name *main_name = names_intern(&names, "main", 4);
    for (uint64_t guid = 0; guid < 5000; guid++)
        assert(name_guid(names_intern_guid(&names, guid)) == guid);
    assert(names_intern(&names, "main.cold", 4) == main_name);
    assert(name_guid(main_name) == 15822663052811949562U); // As LLVM prints it.

    const struct name *digits = names_intern(&names, "10", 2);
    const struct name *nine = names_intern_guid(&names, 9), *ten = names_intern_guid(&names, 10);
    assert(name_compare(nine, ten) < 0 && name_compare(ten, digits) < 0);
    assert(name_compare(main_name, names_intern(&names, "\xc3\xa9", 2)) < 0);
    names_deinit(&names);
}

enum { TASKS = 3000, THREADS = 7, FIRST_FAILURE = 1000 };

struct ledger {
    unsigned runs[TASKS], runs_by_worker[THREADS];
    size_t failing_from;
    struct warnings warnings;
};

static struct error *note_run(void *context, unsigned worker, size_t index)
{
    struct ledger *ledger = context;
    ledger->runs[index]++;
    ledger->runs_by_worker[worker]++;
    warnings_add(&ledger->warnings, "%04zu", (TASKS - 1 - index) / 2);
    return index >= ledger->failing_from ? error_new(ERROR_IO, "%zu", index) : NULL;
}

static void check_parallel(void)
{
    struct ledger ledger = {.failing_from = TASKS, .warnings = WARNINGS_INIT};
    assert(!parallel_for(THREADS, TASKS, note_run, &ledger));
    for (size_t i = 0; i < TASKS; i++)
        assert(ledger.runs[i] == 1);
    assert(ledger.warnings.incomplete && ledger.warnings.messages.count == MAX_WARNINGS);
    for (size_t i = 0; i < MAX_WARNINGS; i++)
        assert(strtoul(ledger.warnings.messages.items[i], NULL, 10) == i);

    ledger.failing_from = FIRST_FAILURE;
    struct error *error = parallel_for(THREADS, TASKS, note_run, &ledger);
    assert(error && strtoul(error->message, NULL, 10) == FIRST_FAILURE);
    assert(ledger.runs[TASKS - 1] == 1);
    error_free(error);
    warnings_deinit(&ledger.warnings);
}

struct ranked {
    uint64_t key, arrival;
};

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return COMPARE(a->key, b->key);
}

DEFINE_SORT(sort_ranked, struct ranked, compare_ranked)

static void check_sort(void)
{
    enum { LONGEST = 10 * INSERTION_RUN, KEYS = 40 };
    struct ranked items[LONGEST];
    for (size_t count = 0; count <= LONGEST; count++) {
        for (size_t i = 0; i < count; i++)
            items[i] = (struct ranked){hash_mix(count, i) % KEYS, i};
        sort_ranked(items, count);
        for (size_t i = 0; i < count; i++) {
            assert(items[i].key == hash_mix(count, items[i].arrival) % KEYS);
            assert(!i || items[i - 1].key < items[i].key ||
                   (items[i - 1].key == items[i].key && items[i - 1].arrival < items[i].arrival));
        }
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } checks[] = {
        {"cursor", check_cursor}, {"leb128", check_leb128}, {"map", check_map},
        {"arena", check_arena},   {"names", check_names},   {"parallel", check_parallel},
        {"sort", check_sort},
    };
    for (size_t i = 0; argc == 2 && i < COUNT_OF(checks); i++) {
        if (!strcmp(argv[1], checks[i].name)) {
            checks[i].run();
            return 0;
        }
    }
    fprintf(stderr, "usage: test-base CHECK\n");
    return 2;
}
