// Every entry of every unit passes through here, and each one's size is known only from its first
// bytes. So most entries are passed by a table, with no branch on their kind, which takes a third
// off the time to open GDB. Several units are walked in lock step, to have something to do while
// those bytes load, which takes off another 7%.
#include "dwarf/dwarf.h"

enum { LANES = 4, LONGEST_SKIP = 512 };

// A unit being walked.
struct unit_lane {
    const uint8_t *at, *quick_end; // The table serves only before that.
    const struct dwarf_skip *skips;
    size_t skip_count;
    struct function_search *search;
};

// 0 if the table cannot pass the entry.
static ALWAYS_INLINE size_t quick_size(const struct unit_lane *lane)
{
    const uint8_t *entry = lane->at;
    if (entry >= lane->quick_end)
        return 0;
    size_t code = entry[0];
    if (__builtin_expect(code > INT8_MAX, false)) {
        code = (code & INT8_MAX) | (size_t)entry[1] << 7;
        if (code <= INT8_MAX || code >= lane->skip_count)
            return 0;
    }
    struct dwarf_skip skip = lane->skips[code];
    const uint8_t *value = entry + skip.variable_at;
    size_t length = value[0] & skip.length_mask, more = value[0] & skip.number_mask;
    return (length | (more & value[1])) > INT8_MAX ? 0 : skip.size + length + (more >> 7);
}

static struct unit_lane lane_for(struct function_search *search)
{
    const struct dwarf_unit *unit = search->unit;
    struct cursor c = dwarf_cursor(unit, unit->root);
    return (struct unit_lane){c.data + c.pos, c.data + c.size - MIN(c.size, LONGEST_SKIP),
                              unit->abbreviations->skips.items, unit->abbreviations->skips.count,
                              search};
}

// Passes one entry by its attributes. At the end of the unit, the lane is left with no search.
__attribute__((noinline)) static struct error *pass_slowly(struct unit_lane *lane)
{
    const struct dwarf_unit *unit = lane->search->unit;
    struct cursor c = dwarf_cursor(unit, 0);
    uint64_t offset = c.pos = (size_t)(lane->at - c.data);
    const struct dwarf_abbreviation *abbreviation =
        cursor_left(&c) ? dwarf_next_entry(unit, &c) : NULL;
    if (abbreviation)
        dwarf_skip_entry(unit, &c, abbreviation);
    if (abbreviation && dwarf_describes_code(abbreviation) && !c.overrun)
        TRY_ALLOC(VEC_PUSH(&lane->search->offsets, offset));
    lane->at = c.data + c.pos;
    if (!cursor_left(&c)) {
        lane->search->end = c;
        lane->search = NULL;
    }
    return NULL;
}

// Goes on until one of the lanes has ended.
static struct error *walk_lanes(struct unit_lane *lanes, size_t count)
{
    for (;;) {
        for (struct unit_lane *lane = lanes; lane < lanes + count; lane++) {
            size_t size = quick_size(lane);
            lane->at += size;
            if (__builtin_expect(!size, false)) {
                TRY(pass_slowly(lane));
                if (!lane->search)
                    return NULL;
            }
        }
    }
}

struct error *dwarf_find_functions(struct function_search *searches, size_t count)
{
    struct unit_lane lanes[LANES];
    for (size_t next = 0, busy = 0; next < count || busy;) {
        while (busy < LANES && next < count)
            lanes[busy++] = lane_for(&searches[next++]);
        TRY(walk_lanes(lanes, busy));
        for (size_t i = busy; i--;)
            if (!lanes[i].search)
                lanes[i] = lanes[--busy];
    }
    return NULL;
}
