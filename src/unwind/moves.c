// A search of the map costs a mispredicted branch for every few entries, and each search needs the
// one before it. So a table with no collisions to resolve stands before the map, and an entry is
// taken to resume at its own source, as nearly all do. That takes a twentieth off the time to read
// a recording.
#include "unwind/moves.h"

enum { FIRST_SLOTS = 1 << 8, SLOTS_PER_MOVE = 4 };

static struct recent_move *slot_of(const struct moves *moves, struct edge edge, place resumed)
{
    uint64_t mixed = ((uint64_t)edge.to << 32 | edge.from) + resumed * UINT64_C(0x9e3779b97f4a7c15);
    return &moves->recent.items[(mixed * 0xbf58476d1ce4e5b9 >> 32) * moves->recent.count >> 32];
}

static struct error *find_in_map(struct moves *moves, struct code code, struct edge edge,
                                 place *resumed, step *out)
{
    struct move_key key = {edge, *resumed};
    size_t known = moves->all.count;
    struct move_map_entry *entry = move_map_put(&moves->all, key);
    TRY_ALLOC(entry);
    if (moves->all.count > known)
        entry->value = replay_move(code, key);
    *out = (step)(entry - moves->all.items) * 2 + (entry->value.change != STACK_KEPT);
    if (entry->value.resumed == edge.from)
        *slot_of(moves, edge, *resumed) = (struct recent_move){edge, *resumed, *out + 1};
    *resumed = entry->value.resumed;
    return NULL;
}

// Returns a bit for each edge that the table lacks.
static uint32_t find_recent(const struct moves *moves, struct edge_list edges, place resumed,
                            step *restrict steps)
{
    uint32_t missing = 0;
    for (size_t i = 0; i < edges.count; i++) {
        struct edge edge = edges.items[i];
        struct recent_move recent = *slot_of(moves, edge, resumed);
        bool differs = (recent.edge.from ^ edge.from) | (recent.edge.to ^ edge.to) |
                       (recent.resumed ^ resumed) | !recent.after;
        missing |= (uint32_t)differs << i;
        steps[i] = recent.after - 1;
        resumed = edge.from;
    }
    return missing;
}

struct error *moves_find(struct moves *moves, struct code code, struct edge_list edges,
                         place *resumed, step *steps)
{
    if (moves->recent.count <= moves->all.count * SLOTS_PER_MOVE) {
        size_t slots = MAX(moves->recent.count * 2, FIRST_SLOTS);
        VEC_FREE(&moves->recent);
        TRY_ALLOC(VEC_RESIZE(&moves->recent, slots));
    }
    place first = *resumed;
    *resumed = edges.items[edges.count - 1].from;
    for (uint64_t missing = find_recent(moves, edges, first, steps); missing;) {
        size_t i = (size_t)__builtin_ctzll(missing);
        place next = i ? edges.items[i - 1].from : first;
        do // After an entry that resumes elsewhere, the guess was wrong.
            TRY(find_in_map(moves, code, edges.items[i], &next, &steps[i]));
        while (next != edges.items[i++].from && i < edges.count);
        if (i == edges.count)
            *resumed = next;
        missing &= UINT64_MAX << i;
    }
    return NULL;
}

void moves_deinit(struct moves *moves)
{
    move_map_deinit(&moves->all);
    VEC_FREE(&moves->recent);
}
