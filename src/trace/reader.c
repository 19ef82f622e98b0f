#include "trace/reader.h"

#include "base/parallel.h"
#include "trace/filter.h"

struct error *reader_add_lanes(struct trace_reader *reader)
{
    reader->lanes = calloc(reader->options.threads, sizeof *reader->lanes);
    TRY_ALLOC(reader->lanes);
    for (unsigned i = 0; i < reader->options.threads; i++)
        reader->lanes[i] = (struct lane){.reader = reader, .worker = i, .first_damage = UINT64_MAX};
    return NULL;
}

static bool sample_sums_add(struct sample_sums *tally, size_t index, uint64_t count)
{
    if (index >= tally->count && !VEC_RESIZE(tally, index + 1))
        return false;
    accumulate(&tally->items[index], count);
    return true;
}

static bool is_listed(const char *list, const struct name *comm)
{
    return comm && comm_list_has(list, (struct bytes){(const uint8_t *)comm->text, comm->length});
}

__attribute__((noinline)) static struct error *
refresh(struct lane *lane, const struct origin *origin, struct cached_snapshot *cached)
{
    const struct trace_options *options = &lane->reader->options;
    struct snapshot *snapshot = &cached->snapshot;
    TRY(history_snapshot(&lane->reader->history, origin->pid, origin->tid, origin->when,
                         origin->visible, snapshot));
    struct process_map_entry *process = process_map_put(
        &lane->by_process, (struct process_key){snapshot->pid, snapshot->process_name});
    TRY_ALLOC(process);
    cached->process = (uint32_t)(process - lane->by_process.items);
    cached->files[0].size = cached->files[1].size = 0;
    cached->visible = origin->visible;
    cached->pid = origin->pid;
    cached->tid = origin->tid;
    // For samples of no known process, the filter has chosen among the mappings instead.
    cached->pid_passes =
        !options->pid || snapshot->pid == UNKNOWN_PID || pid_list_has(options->pid, snapshot->pid);
    cached->comm_passes = !options->comm || is_listed(options->comm, snapshot->thread_name) ||
                          is_listed(options->comm, snapshot->process_name);
    return NULL;
}

static inline struct error *look_up(struct lane *lane, const struct origin *origin,
                                    struct cached_snapshot **out)
{
    struct cached_snapshot *cached = &lane->snapshots[(uint32_t)origin->tid % CACHED_SNAPSHOTS];
    *out = cached;
    if (cached->pid == origin->pid && cached->tid == origin->tid &&
        cached->visible == origin->visible && origin->when >= cached->snapshot.from &&
        origin->when < cached->snapshot.until)
        return NULL;
    return refresh(lane, origin, cached);
}

struct error *lane_look_up(struct lane *lane, const struct origin *origin,
                           const struct cached_snapshot **out)
{
    struct cached_snapshot *cached;
    TRY(look_up(lane, origin, &cached));
    *out = cached;
    return NULL;
}

__attribute__((noinline)) static size_t find_file(struct cached_snapshot *cached, uint64_t address)
{
    struct region around = {0, UINT64_MAX, NULL};
    around = space_around(cached->snapshot.user, address, around);
    around = space_around(cached->snapshot.kernel, address, around);
    cached->files[1] = cached->files[0];
    cached->files[0] = (struct file_stretch){around.start, around.end - around.start,
                                             around.placement ? around.placement->file->id + 1 : 0};
    return cached->files[0].index;
}

static size_t file_index(struct cached_snapshot *cached, const struct sample *sample)
{
    uint64_t address = sample->ip;
    if (!address && sample->branch_count)
        address = sample->branches[0].to;
    const struct file_stretch *file = cached->files;
    file += address - file->start >= file->size;
    return address - file->start < file->size ? file->index : find_file(cached, address);
}

static bool passes_filters(const struct lane *lane, const struct origin *origin,
                           const struct cached_snapshot *cached)
{
    return !origin->guest && cached->pid_passes &&
           (cached->comm_passes || comm_list_has(lane->reader->options.comm, origin->comm));
}

struct error *lane_add(struct lane *lane, const struct origin *origin)
{
    struct sample *sample = &lane->batch[lane->batched];
    struct cached_snapshot *cached;
    TRY(look_up(lane, origin, &cached));
    accumulate(&lane->samples, sample->repeat);
    accumulate(&lane->by_process.items[cached->process].value, sample->repeat);
    TRY_ALLOC(sample_sums_add(&lane->by_file, file_index(cached, sample), sample->repeat) &&
              sample_sums_add(&lane->by_event, origin->event, sample->repeat));

    if (origin->other_event) {
        accumulate(&lane->dropped[TRACE_DROP_OTHER_EVENT], sample->repeat);
    } else if (!passes_filters(lane, origin, cached)) {
        accumulate(&lane->dropped[TRACE_DROP_OTHER_PROCESS], sample->repeat);
    } else {
        sample->pid = cached->snapshot.pid;
        sample->space = cached->snapshot.user;
        sample->windows = cached->snapshot.windows.items;
        sample->window_count = cached->snapshot.windows.count;
        if (++lane->batched == BATCH_SIZE)
            return lane_flush(lane);
    }
    return NULL;
}

// Returns whether the consumer takes the samples.
static bool begin_once(struct trace_reader *reader)
{
    lock_shared(&reader->history.lock);
    if (!reader->begun)
        reader->refusal =
            reader->consumer->begin(reader->consumer->context, &reader->summary->shape);
    reader->begun = true;
    bool accepted = !reader->refusal;
    unlock_shared(&reader->history.lock);
    return accepted;
}

__attribute__((noinline)) struct error *lane_flush(struct lane *lane)
{
    size_t count = lane->reader->consumer->consume ? lane->batched : 0;
    lane->batched = 0;
    if (count && !lane->begun)
        lane->begun = begin_once(lane->reader);
    if (!count || !lane->begun)
        return NULL;
    const struct trace_consumer *consumer = lane->reader->consumer;
    return consumer->consume(consumer->context, lane->worker, lane->batch, count);
}

void lane_drop_malformed(struct lane *lane, uint64_t position, uint64_t repeat)
{
    accumulate(&lane->samples, repeat);
    accumulate(&lane->dropped[TRACE_DROP_MALFORMED], repeat);
    lane->first_damage = MIN(lane->first_damage, position);
}

static uint64_t tally_at(const struct sample_sums *tally, size_t index)
{
    return index < tally->count ? tally->items[index] : 0;
}

uint64_t reader_event_samples(const struct trace_reader *reader, size_t event)
{
    uint64_t sum = 0;
    for (unsigned i = 0; i < reader->options.threads; i++)
        accumulate(&sum, tally_at(&reader->lanes[i].by_event, event));
    return sum;
}

uint64_t reader_first_damage(const struct trace_reader *reader)
{
    uint64_t first = UINT64_MAX;
    for (unsigned i = 0; i < reader->options.threads; i++)
        first = MIN(first, reader->lanes[i].first_damage);
    return first;
}

static int compare_files(const void *left, const void *right)
{
    const struct mapped_file *a = left, *b = right;
    if (a->samples != b->samples)
        return COMPARE(b->samples, a->samples);
    int order = strcmp(a->path, b->path);
    if (!order)
        order = COMPARE(a->build_id.size, b->build_id.size);
    return order || !a->build_id.size
               ? order
               : memcmp(a->build_id.data, b->build_id.data, a->build_id.size);
}

static struct error *list_files(const struct trace_reader *reader, struct trace_summary *summary)
{
    const struct names *names = &reader->history.files;
    struct mapped_file *files =
        ARENA_ARRAY(&summary->arena, struct mapped_file, names->by_id.count + 1);
    TRY_ALLOC(files);
    size_t count = 0;
    for (size_t index = 0; index <= names->by_id.count; index++) {
        struct mapped_file file = {.path = UNKNOWN_FILE};
        for (unsigned i = 0; i < reader->options.threads; i++)
            accumulate(&file.samples, tally_at(&reader->lanes[i].by_file, index));
        if (index) {
            const struct name *key = names->by_id.items[index - 1];
            file.path = arena_string(&summary->arena, key->text, key->length);
            TRY_ALLOC(file.path);
            size_t id_at = strlen(file.path) + 1;
            file.build_id = (struct bytes){(const uint8_t *)file.path + id_at, key->length - id_at};
        }
        if (index || file.samples)
            files[count++] = file;
    }
    sort_items(files, count, sizeof *files, compare_files);
    summary->files = files;
    summary->file_count = count;
    return NULL;
}

static int compare_processes(const void *left, const void *right)
{
    const struct traced_process *a = left, *b = right;
    if (a->samples != b->samples)
        return COMPARE(b->samples, a->samples);
    return a->pid != b->pid ? COMPARE(a->pid, b->pid) : strcmp(a->comm, b->comm);
}

static struct error *list_processes(struct trace_reader *reader, struct trace_summary *summary)
{
    struct process_map *all = &reader->lanes[0].by_process;
    for (unsigned i = 1; i < reader->options.threads; i++) {
        const struct process_map *own = &reader->lanes[i].by_process;
        for (size_t j = 0; j < own->count; j++) {
            struct process_map_entry *entry = process_map_put(all, own->items[j].key);
            TRY_ALLOC(entry);
            accumulate(&entry->value, own->items[j].value);
        }
    }
    struct traced_process *list = ARENA_ARRAY(&summary->arena, struct traced_process, all->count);
    TRY_ALLOC(list);
    size_t count = 0;
    for (size_t i = 0; i < all->count; i++) {
        struct process_key key = all->items[i].key;
        if (key.pid < 0 || !all->items[i].value)
            continue;
        const char *comm =
            key.comm ? arena_string(&summary->arena, key.comm->text, key.comm->length) : "";
        TRY_ALLOC(comm);
        list[count++] = (struct traced_process){(int32_t)key.pid, comm, all->items[i].value};
    }
    sort_items(list, count, sizeof *list, compare_processes);
    summary->processes = list;
    summary->process_count = count;
    return NULL;
}

struct error *reader_summarize(struct trace_reader *reader)
{
    struct trace_summary *summary = reader->summary;
    for (unsigned i = 0; i < reader->options.threads; i++) {
        accumulate(&summary->samples, reader->lanes[i].samples);
        for (size_t reason = 0; reason < TRACE_DROP_COUNT; reason++)
            accumulate(&summary->dropped[reason], reader->lanes[i].dropped[reason]);
    }
    TRY(list_files(reader, summary));
    return list_processes(reader, summary);
}

void reader_deinit(struct trace_reader *reader)
{
    for (unsigned i = 0; reader->lanes && i < reader->options.threads; i++) {
        VEC_FREE(&reader->lanes[i].by_file);
        VEC_FREE(&reader->lanes[i].by_event);
        process_map_deinit(&reader->lanes[i].by_process);
    }
    free(reader->lanes);
    history_deinit(&reader->history);
    source_close(&reader->source);
}
