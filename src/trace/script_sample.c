#include "trace/script_sample.h"

#include "base/span.h"
#include "trace/hex.h"
#include "trace/perf_events.h"
#include "trace/script_record.h"

enum { SHORTEST_BRANCH = sizeof "0x1/0x2", PAGE = 4096, NEARBY = 256, TELLING_BRANCHES = 32 };
enum { IP_COLUMN_END = 17 }; // In the bare form: one blank, and an address padded to 16 digits.
#define LARGEST_FILE_OFFSET UINT32_MAX

static size_t frames_read(const struct script_decoder *d)
{
    return d->frames.count - d->first_frame;
}

static void reset_sample(struct script_decoder *d)
{
    d->origin =
        (struct origin){.visible = d->origin.visible, .pid = UNKNOWN_PID, .tid = UNKNOWN_PID};
    d->repeat = 1;
    d->ip = 0;
    d->open = d->labelled = d->damaged = d->had_offsets = false;
    if (!d->lane->batched)
        d->frames.count = d->branches.count = 0;
    d->first_frame = d->frames.count;
}

static void open_sample(struct script_decoder *d, uint64_t position)
{
    if (!d->open)
        d->origin.when = position;
    d->open = true;
}

// Some versions of perf print frames as offsets in their files. Without the file's name there is no
// telling whose, so such text must be refused; the leaf gives it away.
static struct error *check_leaf(struct script_decoder *d, const struct sample *sample)
{
    const struct cached_snapshot *cached;
    TRY(lane_look_up(d->lane, &d->origin, &cached));
    const struct space *space = cached->snapshot.user;
    uint64_t leaf = sample->frames[0];
    if (leaf > INT64_MAX)
        return NULL; // The kernel's frames are always addresses.
    bool offset = leaf <= LARGEST_FILE_OFFSET && !space_at(space, leaf);
    if (offset && sample->branch_count) {
        uint64_t target = sample->branches[0].to;
        const struct placement *file = space_at(space, target);
        offset = file ? space_at(space, file->file_base + leaf) == file
                      : leaf + PAGE <= target + NEARBY && (leaf - target) % PAGE < NEARBY;
    } else {
        offset &= space != NULL;
    }
    d->offset_leaves += offset;
    d->true_leaves += !offset;
    return NULL;
}

static void move_frames_to(struct script_decoder *d, const struct space *space,
                           const struct placement *copy)
{
    for (size_t i = d->first_frame; i < d->frames.count; i++) {
        const struct placement *guess = space_at(space, d->frames.items[i]);
        if (!guess || guess->file != copy->file)
            continue;
        uint64_t address = d->frames.items[i] - guess->file_base + copy->file_base;
        if (space_at(space, address) == copy)
            d->frames.items[i] = address;
    }
}

// A thread of no known process sees every process's copy of a file, so an offset may have been
// given the wrong one. The branches are addresses, and show which is its own.
static struct error *follow_branches(struct script_decoder *d, const struct sample *sample)
{
    const struct cached_snapshot *cached;
    TRY(lane_look_up(d->lane, &d->origin, &cached));
    const struct placement *last = NULL;
    for (uint32_t i = 0; i < MIN(sample->branch_count, TELLING_BRANCHES); i++) {
        const struct placement *copy = space_at(cached->snapshot.user, sample->branches[i].to);
        if (copy && copy != last)
            move_frames_to(d, cached->snapshot.user, copy);
        last = copy;
    }
    return NULL;
}

// Its branches are the last `branch_count` of the decoder's.
static struct error *close_sample(struct script_decoder *d, uint32_t branch_count)
{
    uint32_t frame_count = (uint32_t)frames_read(d);
    if (d->damaged || (d->open && !d->labelled && !d->ip && !frame_count && !branch_count)) {
        lane_drop_malformed(d->lane, (uint64_t)d->origin.when, d->repeat);
    } else if (d->open) {
        struct sample *sample = &d->lane->batch[d->lane->batched];
        *sample = (struct sample){
            .ip = d->ip,
            .repeat = d->repeat,
            .frames = d->frames.items + d->first_frame,
            .branches = d->branches.items + d->branches.count - branch_count,
            .frame_count = frame_count,
            .branch_count = branch_count,
        };
        if (d->had_offsets)
            TRY(follow_branches(d, sample));
        if (frame_count) {
            sample->ip = sample->frames[0];
            TRY(check_leaf(d, sample));
        }
        TRY(lane_add(d->lane, &d->origin));
    }
    reset_sample(d);
    return NULL;
}

static struct error *add_named_frame(struct script_decoder *d, uint64_t address, struct bytes file)
{
    if (file.size == strlen("inlined") && !memcmp(file.data, "inlined", file.size))
        return NULL; // The frame that it was inlined into follows, with the same address.
    const struct cached_snapshot *cached;
    TRY(lane_look_up(d->lane, &d->origin, &cached));
    const struct placement *there = space_at(cached->snapshot.user, address);
    bool is_address = there && !strncmp(there->file->text, (const char *)file.data, file.size);
    if (!is_address && address <= LARGEST_FILE_OFFSET && !span_starts_with(file, "[unknown")) {
        uint64_t mapped = space_address_of(cached->snapshot.user, file, address);
        address = mapped ? mapped : address;
        d->had_offsets |= mapped != 0;
    }
    d->frames.items[d->frames.count++] = address;
    return NULL;
}

// `rest` is what follows the address.
static struct error *add_frame(struct script_decoder *d, uint64_t address, struct line rest)
{
    struct bytes file = rest.start < rest.end ? line_file_name(rest) : (struct bytes){0};
    if (file.size)
        return add_named_frame(d, address, file);
    d->frames.items[d->frames.count++] = address;
    return NULL;
}

static void note_event(struct script_decoder *d, struct bytes name)
{
    uint32_t hash = map_hash(name.data, name.size);
    d->event_ones |= hash;
    d->event_zeros |= ~hash;
}

static void take_columns(struct script_decoder *d, const struct columns *columns)
{
    const char *wanted = d->lane->reader->options.event;
    d->origin.pid = columns->pid;
    d->origin.tid = columns->tid;
    d->origin.comm = columns->comm;
    d->origin.other_event =
        wanted && columns->event.size && !event_name_matches(columns->event, wanted);
    d->with_comm += columns->comm.size > 0;
    if (columns->event.size && columns->labelled)
        note_event(d, event_name_stem(columns->event));
    d->with_event += columns->event.size > 0;
    d->labelled = columns->labelled;
    d->ip = columns->ip;
}

// Starts a sample, after closing any that is open. A count that is waiting stays.
static struct error *start_sample(struct script_decoder *d, const struct columns *columns,
                                  uint64_t position)
{
    if (d->open)
        TRY(close_sample(d, 0));
    open_sample(d, position);
    take_columns(d, columns);
    return NULL;
}

static struct error *add_branches(struct script_decoder *d, struct line branches, uint64_t position)
{
    bool sound;
    uint32_t count = line_parse_branches(branches, d->branches.items + d->branches.count, &sound);
    d->branches.count += count;
    open_sample(d, position);
    d->damaged |= !count;
    if (!sound)
        d->lane->first_damage = MIN(d->lane->first_damage, position);
    return close_sample(d, count);
}

static struct error *read_branch_line(struct script_decoder *d, struct line line,
                                      const char *branches, uint64_t position)
{
    struct columns columns = line_parse_columns((struct line){line.start, branches}, true);
    if (!frames_read(d) || !columns.starts_hex) // An ip may stand between a stack and its branches.
        TRY(start_sample(d, &columns, position));
    return add_branches(d, (struct line){branches, line.end}, position);
}

// A line that has no branches, and is not a frame as perf prints one.
static struct error *read_other_line(struct script_decoder *d, struct line line, bool before_frame,
                                     uint64_t position)
{
    bool stacks = d->lane->reader->summary->shape.has_stacks;
    bool in_stack = frames_read(d) > 0;
    struct columns columns = line_parse_columns(line, !stacks || in_stack);
    if (!stacks) {
        TRY(start_sample(d, &columns, position));
        d->damaged = !columns.labelled && columns.ip < PAGE; // Not a number in some message.
        return close_sample(d, 0);
    }
    if (columns.starts_hex && (in_stack || !before_frame)) {
        open_sample(d, position);
        return add_frame(d, columns.ip, line);
    }
    bool header = columns.labelled || (columns.event.size && before_frame);
    if (!header && (in_stack || *line.start == '\t')) {
        open_sample(d, position);
        d->damaged = true; // A stack with a hole would be a wrong stack.
        return NULL;
    }
    if (columns.starts_hex) // A pid that has lost the blank after it.
        columns = (struct columns){
            .pid = UNKNOWN_PID, .tid = (int32_t)strtol(line.start, NULL, 10), .labelled = true};
    columns.ip = 0;
    return start_sample(d, &columns, position);
}

static struct error *read_line(struct script_decoder *d, struct line line, bool before_frame,
                               uint64_t position)
{
    const char *word = skip_blanks(line.start);
    if (word >= line.end)
        return close_sample(d, 0);
    uint64_t number;
    const char *after = word + hex_prefix(word, &number);
    if (*line.start == '\t' && after > word && d->lane->reader->summary->shape.has_stacks &&
        (after == line.end || (is_space_or_tab(*after) && after[1] != '0'))) {
        open_sample(d, position);
        return add_frame(d, number, (struct line){after, line.end});
    }
    if (!d->open && after - line.start == IP_COLUMN_END && !memcmp(after, " 0x", 3)) {
        d->ip = number;
        return add_branches(d, (struct line){after + 1, line.end}, position);
    }
    if (*word == '#')
        return NULL;
    const char *branches = line_find_branches((struct line){word, line.end});
    if (branches == word)
        return add_branches(d, (struct line){word, line.end}, position);
    if (branches)
        return read_branch_line(d, line, branches, position);
    if (line_is_count(line, &number)) {
        TRY(close_sample(d, 0));
        d->repeat = number;
        return NULL;
    }
    if (after_record_keyword(line.start, line.end))
        return NULL; // The framer has read it.
    return read_other_line(d, line, before_frame, position);
}

// Most lines are frames in the bare form, and their fixed width spares the search for their ends.
static const char *take_bare_frames(struct script_decoder *d, const char *at, const char *limit)
{
    uint64_t *next = d->frames.items + d->frames.count;
    for (; limit - at > IP_COLUMN_END && at[0] == '\t' && at[IP_COLUMN_END] == '\n' &&
           hex_padded(at + 1, next);
         at += IP_COLUMN_END + 1)
        next++;
    d->frames.count = (size_t)(next - d->frames.items);
    return at;
}

struct error *script_decode(struct script_decoder *d, const struct chunk *chunk)
{
    // Room for the most that the chunk can hold, so that nothing moves under a batch. Only what one
    // batch needs is ever touched.
    TRY_ALLOC(VEC_RESERVE(&d->frames, (MAX_CARRY + BLOCK_SIZE) / 2 + 1) &&
              VEC_RESERVE(&d->branches, (MAX_CARRY + BLOCK_SIZE) / SHORTEST_BRANCH + 1));
    chunk->data[chunk->size] = '\n';
    d->origin.visible = chunk->visible;
    reset_sample(d);
    const char *text = (const char *)chunk->data, *limit = text + chunk->size;
    for (const char *at = text; at < limit;) {
        struct line line = take_line(&at, limit);
        TRY(read_line(d, line, *at == '\t', chunk->position + (uint64_t)(line.start - text)));
        if (frames_read(d))
            at = take_bare_frames(d, at, limit);
    }
    TRY(close_sample(d, 0));
    return lane_flush(d->lane);
}

void script_decoder_deinit(struct script_decoder *d)
{
    VEC_FREE(&d->frames);
    VEC_FREE(&d->branches);
}
