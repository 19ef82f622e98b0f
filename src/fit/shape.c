#include "fit/shape.h"

#include "base/numbers.h"

// What a mark that is found counts, against the price of supposing an edit.
enum { WORTH_OF_CODE = 2, WORTH_OF_BRANCH = 2, WORTH_OF_CALL = 5, WORTH_OF_END = 2 };
// At the lower price, the last line alone can show an edit.
enum { PRICE_OF_EDIT = 4, PRICE_IF_ENDS_ARE_KNOWN = 3 };

enum { MAX_SHIFT = 250 };           // Lines. Beyond it, the function seems to be rewritten.
enum { FEWEST_LINES_TO_JUDGE = 4 }; // A smaller function may lose most lines to the optimizer.

static uint64_t mark_rank(const struct line_mark *mark)
{
    return (uint64_t)mark->offset << 48 | (uint64_t)mark->kind << 32 | mark->value;
}

static int compare_marks(const void *left, const void *right)
{
    return COMPARE(mark_rank(left), mark_rank(right));
}

void shape_settle(struct shape *shape)
{
    if (shape->settled == shape->count)
        return;
    VEC_SORT(shape, compare_marks);
    size_t kept = 0;
    for (size_t i = 0; i < shape->count; i++)
        if (!kept || compare_marks(&shape->items[kept - 1], &shape->items[i]))
            shape->items[kept++] = shape->items[i];
    shape->settled = shape->count = kept;
}

// Each copy of a function repeats the same marks, so they are sifted before the array grows.
bool shape_add(struct shape *shape, uint32_t offset, enum mark_kind kind, uint32_t value)
{
    if (shape->count == shape->capacity && shape->count >= 2 * shape->settled)
        shape_settle(shape);
    return offset >= FIRST_FOREIGN_OFFSET ||
           VEC_PUSH(shape, (struct line_mark){(uint16_t)offset, (uint16_t)kind, value});
}

static size_t marks_before(const struct shape *shape, uint32_t offset)
{
    size_t low = 0;
    for (size_t high = shape->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (shape->items[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// The line whose first mark is `*next`, which moves on to the next line's.
static struct shape take_line(const struct shape *shape, size_t *next)
{
    struct shape line = {.items = shape->items + *next};
    for (; *next < shape->count && shape->items[*next].offset == line.items->offset; ++*next)
        line.count++;
    return line;
}

struct shape shape_line(const struct shape *shape, uint32_t offset)
{
    size_t first = marks_before(shape, offset);
    bool found = first < shape->count && shape->items[first].offset == offset;
    return found ? take_line(shape, &first) : (struct shape){0};
}

static int worth_of_common_marks(struct shape a, struct shape b)
{
    static const int worths[] = {[MARK_BRANCH] = WORTH_OF_BRANCH, [MARK_CALL] = WORTH_OF_CALL};
    int worth = WORTH_OF_CODE;
    for (size_t i = 0, j = 0; i < a.count && j < b.count;) {
        struct line_mark mark = a.items[i];
        mark.offset = b.items->offset;
        int order = compare_marks(&mark, &b.items[j]);
        worth += order ? 0 : worths[mark.kind];
        i += order <= 0;
        j += order >= 0;
    }
    return worth;
}

// A way to pair the profile's lines so far with the binary's, in order.
struct alignment {
    int score;
    struct offset_range moved;
};

static struct alignment better(struct alignment first, struct alignment second)
{
    return second.score > first.score ? second : first;
}

struct aligner {
    const struct shape *profiled, *built;
    int price;
    // The best alignment whose last pair is so far apart, with MAX_SHIFT for not at all.
    struct alignment by_shift[2 * MAX_SHIFT + 1];
    // By a line of the binary: the best whose last pair has that line.
    VEC(struct alignment) by_end;
    struct alignment passed; // The best of those that end before the lines now in reach.
    uint32_t reach;
};

static void align_line(struct aligner *aligner, struct shape line, bool is_last)
{
    const struct shape *built = aligner->built;
    uint32_t offset = line.items->offset;
    for (; aligner->reach + MAX_SHIFT < offset && aligner->reach < aligner->by_end.count;
         aligner->reach++)
        aligner->passed = better(aligner->passed, aligner->by_end.items[aligner->reach]);
    struct alignment before = aligner->passed;
    for (size_t next = marks_before(built, offset - MIN(offset, MAX_SHIFT));
         next < built->count && built->items[next].offset <= offset + MAX_SHIFT;) {
        struct shape other = take_line(built, &next);
        uint32_t place = other.items->offset;
        struct alignment *along = &aligner->by_shift[MAX_SHIFT + place - offset];
        *along = better(*along, (struct alignment){before.score - aligner->price, before.moved});
        along->score += worth_of_common_marks(line, other);
        along->score += is_last && next == built->count ? WORTH_OF_END : 0;
        if (place != offset)
            along->moved =
                (struct offset_range){along->moved.end ? along->moved.start : offset, offset + 1};
        struct alignment *ending = &aligner->by_end.items[place];
        before = better(before, *ending);
        *ending = better(*ending, *along);
    }
}

static struct error *find_moved_lines(const struct shape *profiled, const struct shape *built,
                                      int price, struct offset_range *moved)
{
    struct aligner aligner = {.profiled = profiled, .built = built, .price = price};
    for (size_t i = 0; i < COUNT_OF(aligner.by_shift); i++)
        aligner.by_shift[i].score = i == MAX_SHIFT ? 0 : -price;
    TRY_ALLOC(VEC_RESIZE(&aligner.by_end, VEC_LAST(built).offset + 1U));
    for (size_t next = 0; next < profiled->count;) {
        struct shape line = take_line(profiled, &next);
        align_line(&aligner, line, next == profiled->count);
    }
    struct alignment best = aligner.by_shift[MAX_SHIFT];
    for (size_t i = 0; i < COUNT_OF(aligner.by_shift); i++)
        best = better(best, aligner.by_shift[i]);
    *moved = best.moved;
    VEC_FREE(&aligner.by_end);
    return NULL;
}

static bool seems_rewritten(const struct shape *profiled, const struct shape *built)
{
    size_t lines = 0;
    size_t found = 0;
    for (size_t next = 0; next < profiled->count; lines++)
        found += shape_line(built, take_line(profiled, &next).items->offset).count > 0;
    return lines >= FEWEST_LINES_TO_JUDGE && 2 * found < lines;
}

struct error *shape_find_edit(const struct shape *profiled, const struct shape *built,
                              struct shape_trust trust, struct offset_range *edited)
{
    *edited = (struct offset_range){0};
    if (!built->count)
        return NULL;
    if (trust.has_own_code && seems_rewritten(profiled, built)) {
        edited->end = FIRST_FOREIGN_OFFSET;
        return NULL;
    }
    int price = trust.has_own_code && trust.returns ? PRICE_IF_ENDS_ARE_KNOWN : PRICE_OF_EDIT;
    return find_moved_lines(profiled, built, price, edited);
}
