// Each thread id has a timeline of epochs. The one of a process's main thread holds its address
// space. Exits are not followed: samples come after them, and a reused id starts with a fork.
#include "trace/history.h"

#include "base/buffer.h"
#include "base/parallel.h"
#include "base/span.h"
#include "trace/filter.h"
#include "trace/moved_code.h"

#define KERNEL_NAME "[kernel.kallsyms]"

enum { POOL = UNKNOWN_PID };

struct epoch {
    moment from;
    uint64_t number; // Of the change that began it.
    int32_t pid;
    const struct name *comm;
    const struct space *all;
    const struct space *wanted; // Only the wanted mappings and those that cover them.
};

static struct bytes bytes_of(const struct name *name)
{
    return (struct bytes){(const uint8_t *)name->text, name->length};
}

static struct bytes without_deleted(struct bytes path)
{
    static const char tail[] = " (deleted)";
    if (path.size > strlen(tail) &&
        span_starts_with(span_from(path, path.size - strlen(tail)), tail))
        path.size -= strlen(tail);
    return path;
}

static const struct name *intern(struct history *h, struct bytes text)
{
    return names_intern(&h->strings, text.size ? (const char *)text.data : "", text.size);
}

// The name under which the table of build ids lists a mapping.
static const struct name *table_name(struct history *h, struct bytes path)
{
    if (span_starts_with(path, KERNEL_NAME))
        path.size = strlen(KERNEL_NAME);
    return intern(h, without_deleted(path));
}

struct error *history_set_build_id(struct history *h, struct bytes path, struct bytes build_id)
{
    const struct name *key = table_name(h, path), *id = intern(h, build_id);
    TRY_ALLOC(key && id);
    struct build_id_map_entry *entry = build_id_map_put(&h->build_ids, key->id);
    TRY_ALLOC(entry);
    // A path that had two builds says nothing of either mapping.
    if (!entry->value.data)
        entry->value = bytes_of(id);
    else if (entry->value.data != bytes_of(id).data)
        entry->value.size = 0;
    return NULL;
}

struct error *history_check_late_build_ids(struct history *h, const char **path)
{
    *path = NULL;
    for (size_t i = 0; !*path && i < h->unidentified.count; i++) {
        struct unidentified first = h->unidentified.items[i].value;
        const struct build_id_map_entry *listed =
            build_id_map_find(&h->build_ids, h->unidentified.items[i].key);
        if (!listed || !listed->value.size)
            continue;
        first.mapping.build_id = listed->value;
        struct binding now = {0};
        TRY(h->consumer->bind(h->consumer->context, &first.mapping, &now));
        if (now.wanted != first.binding.wanted || now.target != first.binding.target)
            *path = first.mapping.path;
    }
    return NULL;
}

struct error *history_note(struct history *h, struct change change)
{
    const struct name *name = intern(h, without_deleted(change.name));
    const struct name *id = intern(h, change.build_id);
    TRY_ALLOC(name && id);
    change.name = bytes_of(name);
    change.build_id = bytes_of(id);
    uint64_t time = (uint64_t)(change.when >> 64);
    h->earliest_pending = h->pending.count ? MIN(h->earliest_pending, time) : time;
    TRY_ALLOC(VEC_PUSH(&h->pending, change));
    return NULL;
}

static struct epoch latest(const struct history *h, int32_t id)
{
    const struct timeline_map_entry *entry = timeline_map_find(&h->timelines, id);
    return entry && entry->value.count ? VEC_LAST(&entry->value) : (struct epoch){.pid = id};
}

static struct error *begin_epoch(struct history *h, int32_t id, moment when, struct epoch epoch)
{
    moment before = latest(h, id).from; // Later only if the recording broke its promise of order.
    epoch.from = MAX(when, before);
    epoch.number = h->applied;
    struct timeline_map_entry *entry = timeline_map_put(&h->timelines, id);
    TRY_ALLOC(entry && VEC_PUSH(&entry->value, epoch));
    return NULL;
}

static struct error *map_into(struct history *h, int32_t pid, moment when, struct region region)
{
    struct epoch epoch = latest(h, pid);
    epoch.pid = pid;
    TRY_ALLOC(space_map(&epoch.all, region, &h->arena));
    bool wanted = region.placement->binding.wanted;
    if (pid == POOL) { // Here, another program at the same address is no sign that ours has gone.
        TRY_ALLOC(!wanted || pool_add(&h->pool, region, h->files.by_id.count, &h->arena));
        epoch.wanted = h->pool.space;
    } else if (wanted || space_find(epoch.wanted, region.start, region.end)) {
        TRY_ALLOC(space_map(&epoch.wanted, region, &h->arena));
    }
    return begin_epoch(h, pid, when, epoch);
}

static const struct name *intern_file(struct history *h, const struct mapping *mapping)
{
    struct buffer key = {0};
    buffer_append(&key, mapping->path, strlen(mapping->path) + 1);
    buffer_append(&key, mapping->build_id.data, mapping->build_id.size);
    const struct name *file = key.failed ? NULL : names_intern(&h->files, key.items, key.count);
    buffer_deinit(&key);
    return file;
}

static struct error *describe(struct history *h, const struct change *change, struct mapping *out)
{
    *out = (struct mapping){.start = change->start,
                            .size = MIN(change->size, UINT64_MAX - change->start),
                            .file_offset = change->file_offset,
                            .path = (const char *)change->name.data,
                            .build_id = change->build_id,
                            .pid = change->pid};
    // The kernel's "offset" is its symbol's address. Old perf starts the mapping lower, even at 0.
    if (span_starts_with(change->name, KERNEL_NAME) && out->file_offset - out->start < out->size) {
        out->size -= out->file_offset - out->start;
        out->start = out->file_offset;
    }
    const struct name *key = table_name(h, change->name);
    TRY_ALLOC(key);
    const struct build_id_map_entry *listed = build_id_map_find(&h->build_ids, key->id);
    if (listed && !out->build_id.size)
        out->build_id = listed->value;
    return NULL;
}

static struct error *place_region(struct history *h, const struct change *change,
                                  struct region region)
{
    TRY(map_into(h, change->pid, change->when, region));
    if (!h->pooled || change->pid == KERNEL_PID)
        return NULL;
    struct epoch thread = latest(h, change->tid);
    if (change->tid > 0 && thread.pid != change->pid) // Text may name a sample by its thread alone.
        TRY(begin_epoch(h, change->tid, change->when,
                        (struct epoch){.pid = change->pid, .comm = thread.comm}));
    if (h->pid_filter && !pid_list_has(h->pid_filter, change->pid))
        return NULL;
    return map_into(h, POOL, change->when, region);
}

// Lets the original go on standing for its code, if `later` holds a copy. Either may be NULL.
static struct error *keep_moved_code(struct history *h, const struct change *change,
                                     const struct placement *original,
                                     const struct placement *later)
{
    if (!original || !later || !holds_moved_code(original, later))
        return NULL;
    struct placement *kept = arena_copy(&h->arena, original, 1, sizeof *kept);
    TRY_ALLOC(kept);
    kept->binding.is_presumed = !kept->binding.is_program;
    return place_region(
        h, change,
        (struct region){MAX(later->start, MIN(kept->start, kept->binding.code_start)),
                        MIN(later->end, MAX(kept->end, kept->binding.code_end)), kept});
}

// The wanted file that a mapping covers or follows, or NULL.
static const struct placement *original_under(const struct space *space,
                                              const struct placement *later)
{
    const struct placement *near[] = {space_at(space, later->start),
                                      space_find(space, later->start, later->end),
                                      space_at(space, later->start - 1)};
    for (size_t i = 0; i < COUNT_OF(near); i++)
        if (near[i] && near[i]->binding.wanted)
            return near[i];
    return NULL;
}

static struct error *bind_mapping(struct history *h, const struct change *change,
                                  const struct mapping *mapping, struct binding *out)
{
    TRY(h->consumer->bind(h->consumer->context, mapping, out));
    if (mapping->build_id.size || !h->awaits_build_ids)
        return NULL;
    const struct name *key = table_name(h, change->name);
    struct unidentified_map_entry *entry =
        key ? unidentified_map_put(&h->unidentified, key->id) : NULL;
    TRY_ALLOC(entry);
    if (!entry->value.mapping.path)
        entry->value = (struct unidentified){*mapping, *out};
    return NULL;
}

static struct error *apply_map(struct history *h, const struct change *change)
{
    struct mapping mapping;
    TRY(describe(h, change, &mapping));
    if (!mapping.size)
        return NULL;
    struct placement *placement = ARENA_NEW(&h->arena, struct placement);
    TRY_ALLOC(placement);
    placement->file = intern_file(h, &mapping);
    placement->start = mapping.start;
    placement->end = mapping.start + mapping.size;
    placement->file_base = mapping.start - mapping.file_offset;
    TRY_ALLOC(placement->file);
    if (h->consumer->bind)
        TRY(bind_mapping(h, change, &mapping, &placement->binding));

    const struct space *before = latest(h, change->pid).all;
    TRY(place_region(h, change, (struct region){placement->start, placement->end, placement}));
    if (change->pid == KERNEL_PID)
        return NULL;
    // A process that moved its code before the recording began lists what is left of the file's
    // mapping before the copy, or after it.
    if (placement->binding.wanted)
        return keep_moved_code(h, change, placement, space_at(before, placement->start - 1));
    return keep_moved_code(h, change, original_under(before, placement), placement);
}

static struct error *apply(struct history *h, const struct change *change)
{
    if (change->kind == CHANGE_MAP)
        return apply_map(h, change);
    if (change->tid < 0)
        return NULL;
    struct epoch epoch = latest(h, change->tid);
    if (change->kind == CHANGE_FORK) {
        epoch = change->pid == change->tid ? latest(h, change->parent_pid) : (struct epoch){0};
        epoch.comm = latest(h, change->parent_tid).comm;
    } else if (change->kind != CHANGE_EXIST) {
        epoch.comm = intern(h, change->name);
        TRY_ALLOC(epoch.comm);
    }
    if (change->kind == CHANGE_EXEC)
        epoch.all = epoch.wanted = NULL;
    epoch.pid = change->pid;
    return begin_epoch(h, change->tid, change->when, epoch);
}

static int by_moment(const void *a, const void *b)
{
    return COMPARE(((const struct change *)a)->when, ((const struct change *)b)->when);
}

struct error *history_settle(struct history *h, uint64_t time)
{
    if (!h->pending.count || h->earliest_pending > time)
        return NULL;
    VEC_SORT(&h->pending, by_moment);
    struct change *next = h->pending.items, *end = next + h->pending.count;
    struct error *error = NULL;
    lock_shared(&h->lock);
    for (; !error && next < end && next->when >> 64 <= time; next++, h->applied++)
        error = apply(h, next);
    unlock_shared(&h->lock);
    h->pending.count = (size_t)(end - next);
    if (next < end)
        h->earliest_pending = (uint64_t)(next->when >> 64);
    memmove(h->pending.items, next, h->pending.count * sizeof *next);
    return error;
}

// Also narrows the snapshot's span to that of the answer.
static struct epoch epoch_at(const struct history *h, int32_t id, moment when, uint64_t visible,
                             struct snapshot *snapshot)
{
    const struct timeline_map_entry *entry = timeline_map_find(&h->timelines, id);
    struct timeline line = entry ? entry->value : (struct timeline){0};
    size_t low = 0, high = line.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (line.items[middle].from <= when && line.items[middle].number < visible)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < line.count && line.items[low].number < visible)
        snapshot->until = MIN(snapshot->until, line.items[low].from);
    struct epoch epoch = low ? line.items[low - 1] : (struct epoch){.pid = id};
    snapshot->from = MAX(snapshot->from, epoch.from);
    return epoch;
}

static struct error *find_windows(struct history *h, struct space_pair key, struct window_list *out)
{
    struct window_map_entry *entry = window_map_put(&h->windows, key);
    TRY_ALLOC(entry);
    if (!entry->value.items)
        TRY_ALLOC(space_windows(key.user, key.kernel, &h->arena, &entry->value));
    *out = entry->value;
    return NULL;
}

struct error *history_snapshot(struct history *h, int32_t pid, int32_t tid, moment when,
                               uint64_t visible, struct snapshot *out)
{
    *out = (struct snapshot){.until = LAST_MOMENT};
    lock_shared(&h->lock);
    struct epoch thread = epoch_at(h, tid, when, visible, out);
    out->pid = pid == UNKNOWN_PID ? thread.pid : pid;
    struct epoch process = epoch_at(h, out->pid, when, visible, out);
    out->thread_name = thread.comm;
    out->process_name = process.comm;
    if (h->pooled && !process.all)
        process = epoch_at(h, POOL, when, visible, out);
    struct epoch kernel = epoch_at(h, KERNEL_PID, when, visible, out);
    out->user = process.all;
    out->kernel = kernel.all;
    struct error *error =
        find_windows(h, (struct space_pair){process.wanted, kernel.wanted}, &out->windows);
    unlock_shared(&h->lock);
    return error;
}

void history_deinit(struct history *h)
{
    VEC_FREE(&h->pending);
    pool_deinit(&h->pool);
    names_deinit(&h->strings);
    names_deinit(&h->files);
    build_id_map_deinit(&h->build_ids);
    unidentified_map_deinit(&h->unidentified);
    for (size_t i = 0; i < h->timelines.count; i++)
        VEC_FREE(&h->timelines.items[i].value);
    timeline_map_deinit(&h->timelines);
    window_map_deinit(&h->windows);
    arena_deinit(&h->arena);
}
