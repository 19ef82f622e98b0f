#include "unwind/pieces.h"

// Only the call sites are compared, so two functions inlined at one site share a piece.
static bool inlined_alike(const struct scope *a, const struct scope *b)
{
    if (!a || !b || a->depth != b->depth)
        return false;
    for (; a != b && a->caller; a = a->caller, b = b->caller)
        if (a->caller->function != b->caller->function ||
            !location_equal(a->call_site, b->call_site))
            return false;
    return true;
}

static struct error *cut_range(struct pieces *pieces, struct code code, place first, place last)
{
    const struct scope *current = NULL;
    for (uint64_t address = code.start + first; address <= code.start + last;
         address = binary_instruction_from(code.binary, address + 1)) {
        const struct source_span *span;
        TRY(binary_source_at(code.binary, address, &span));
        const struct scope *scope = span ? span->scope : NULL;
        place at = (place)(address - code.start);
        if (inlined_alike(current, scope))
            VEC_LAST(&pieces->all).last = at;
        else
            TRY_ALLOC(VEC_PUSH(&pieces->all, (struct piece){at, at, span}));
        current = scope;
    }
    return NULL;
}

struct error *pieces_of(struct pieces *pieces, struct code code, place first, place last,
                        struct piece_list *out)
{
    struct piece_map_entry *entry = piece_map_put(&pieces->by_range, (struct edge){first, last});
    TRY_ALLOC(entry);
    if (!entry->value.count) {
        size_t start = pieces->all.count;
        TRY(cut_range(pieces, code, first, last));
        entry->value = (struct piece_slice){(uint32_t)start, (uint32_t)(pieces->all.count - start)};
    }
    *out = (struct piece_list){pieces->all.items + entry->value.start, entry->value.count};
    return NULL;
}

void pieces_deinit(struct pieces *pieces)
{
    piece_map_deinit(&pieces->by_range);
    VEC_FREE(&pieces->all);
}
