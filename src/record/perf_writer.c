//     file    = header attribute record* feature_places build_id*
//     record  = type:u32 misc:u16 size:u16 body
//     sample  = ip pid:u32 tid:u32 time period count frame* count (from to flags)*
//
// Records other than samples end in pid, tid and time too. Times only grow, so that every reader
// sees a mapping before the samples that need it.
#include "record/perf_writer.h"

#include "base/cursor.h"
#include "trace/perf_events.h"

#include <limits.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <unistd.h>

enum { RECORD_FINISHED_ROUND = 68, FEATURE_BUILD_ID = 2, FEATURE_BRANCH_STACK = 15 };

struct written_section {
    uint64_t offset, size;
};

struct file_start {
    char magic[8];
    uint64_t header_size, attribute_size;
    struct written_section attributes, data, event_types;
    uint64_t features[4];
    // The attribute in the size of Linux 4.1, which later versions of perf all read.
    uint8_t attribute[PERF_ATTR_SIZE_VER5];
    struct written_section ids;
};

// The kernel refuses branch stacks on a software event, so this also marks a recording as ours.
static const struct perf_event_attr attribute = {
    .type = PERF_TYPE_SOFTWARE,
    .size = PERF_ATTR_SIZE_VER5,
    .config = PERF_COUNT_SW_CPU_CLOCK,
    .sample_period = 1,
    .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |
                   PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK,
    .branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY,
    .exclude_kernel = 1,
    .exclude_hv = 1,
    .mmap = 1,
    .mmap2 = 1,
    .comm = 1,
    .comm_exec = 1,
    .sample_id_all = 1,
};

static struct file_start file_start(const struct perf_writer *writer, uint64_t features)
{
    size_t header_size = offsetof(struct file_start, attribute);
    size_t attribute_size = sizeof(struct file_start) - header_size;
    struct file_start start = {.header_size = header_size,
                               .attribute_size = attribute_size,
                               .attributes = {header_size, attribute_size},
                               .data = {sizeof start, writer->data_size},
                               .features = {features}};
    memcpy(start.magic, "PERFILE2", sizeof start.magic);
    struct perf_event_attr event = attribute;
    if (writer->without_branches) {
        event.sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
        event.branch_sample_type = 0;
        event.config1 = UNWOUND_STACKS_MARK;
    }
    memcpy(start.attribute, &event, sizeof start.attribute);
    return start;
}

struct error *perf_writer_begin(struct perf_writer *writer)
{
    struct file_start start = file_start(writer, 0);
    return output_write(writer->output, &start, sizeof start);
}

// With its NUL, and padding.
static size_t string_size(const char *text)
{
    return (strlen(text) + 8) & ~(size_t)7;
}

static void put_string(struct buffer *buffer, const char *text)
{
    buffer_text(buffer, text);
    buffer_append(buffer, (const char[8]){0}, string_size(text) - strlen(text));
}

static void put_header(struct buffer *buffer, uint32_t type, uint16_t misc, size_t body_size)
{
    struct perf_event_header header = {type, misc, (uint16_t)(sizeof header + body_size)};
    buffer_append(buffer, &header, sizeof header);
}

static struct buffer *begin_record(struct perf_writer *writer, uint32_t type, uint16_t misc,
                                   size_t body_size)
{
    put_header(&writer->output->buffer, type, misc, body_size);
    writer->data_size += sizeof(struct perf_event_header) + body_size;
    return &writer->output->buffer;
}

static uint64_t thread_word(uint32_t pid, uint32_t tid)
{
    return (uint64_t)tid << 32 | pid;
}

// A record whose body is the thread, `fields` and a string.
static void put_named_record(struct perf_writer *writer, uint32_t type, uint16_t misc,
                             uint64_t thread, struct bytes fields, const char *name)
{
    struct buffer *out = begin_record(writer, type, misc, 24 + fields.size + string_size(name));
    buffer_u64(out, thread);
    buffer_append(out, fields.data, fields.size);
    put_string(out, name);
    buffer_u64(out, thread);
    buffer_u64(out, ++writer->time);
}

// Announces the process and the thread if they are new.
static struct error *find_process(struct perf_writer *writer, struct burst_output *burst,
                                  struct written_process **out)
{
    struct written_processes_entry *process = written_processes_put(&writer->processes, burst->pid);
    struct written_threads_entry *thread = written_threads_put(
        &writer->threads, (struct thread_key){burst->birth, burst->pid, burst->tid});
    TRY_ALLOC(process && thread);
    burst->process_name[sizeof burst->process_name - 1] = '\0';
    burst->thread_name[sizeof burst->thread_name - 1] = '\0';
    if (process->value.birth != burst->birth) {
        process->value.birth = burst->birth;
        process->value.mappings.count = 0;
        put_named_record(writer, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC,
                         thread_word(burst->pid, burst->pid), (struct bytes){0},
                         burst->process_name);
    }
    if (!thread->value && burst->tid != burst->pid)
        put_named_record(writer, PERF_RECORD_COMM, 0, thread_word(burst->pid, burst->tid),
                         (struct bytes){0}, burst->thread_name);
    thread->value = true;
    *out = &process->value;
    return NULL;
}

// Whether the process has this mapping already. If not, those that it replaces are forgotten.
static bool has_mapping(struct written_process *process, const struct written_mapping *mapping)
{
    for (size_t i = process->mappings.count; i--;) {
        struct written_mapping *old = &process->mappings.items[i];
        if (!memcmp(old, mapping, sizeof *old))
            return true;
        if (old->start < mapping->start + mapping->size && mapping->start < old->start + old->size)
            *old = process->mappings.items[--process->mappings.count];
    }
    return false;
}

static struct error *put_mapping(struct perf_writer *writer, uint64_t thread,
                                 const struct written_mapping *mapping)
{
    // The kernel names the file itself, and the loader may have gone through links.
    char resolved[PATH_MAX];
    const char *path = mapping->path->text;
    if (path[0] == '/' && realpath(path, resolved))
        path = resolved;
    struct {
        uint64_t start, size, file_offset;
        uint32_t build_id_size;
        uint8_t build_id[BURST_BUILD_ID_SIZE];
        uint32_t protection, flags;
    } fields = {
        mapping->start,        mapping->size, mapping->file_offset, mapping->build_id_size, {0},
        PROT_READ | PROT_EXEC, MAP_PRIVATE};
    memcpy(fields.build_id, mapping->build_id, sizeof fields.build_id);
    uint16_t misc =
        PERF_RECORD_MISC_USER | (mapping->build_id_size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0);
    put_named_record(writer, PERF_RECORD_MMAP2, misc, thread,
                     (struct bytes){(const uint8_t *)&fields, sizeof fields}, path);

    struct file_key file = {names_intern(&writer->paths, path, strlen(path)),
                            .build_id_size = mapping->build_id_size};
    memcpy(file.build_id, mapping->build_id, sizeof file.build_id);
    TRY_ALLOC(file.path && (!file.build_id_size || written_files_put(&writer->files, file)));
    return NULL;
}

static struct error *add_mapping(struct perf_writer *writer, struct written_process *process,
                                 uint64_t thread, const struct burst_mapping *item)
{
    struct written_mapping mapping = {item->start, item->size, item->file_offset,
                                      names_intern(&writer->paths, item->path, strlen(item->path)),
                                      .build_id_size = item->build_id_size};
    TRY_ALLOC(mapping.path);
    memcpy(mapping.build_id, item->build_id, item->build_id_size);
    if (has_mapping(process, &mapping))
        return NULL;
    TRY_ALLOC(VEC_PUSH(&process->mappings, mapping));
    return put_mapping(writer, thread, &mapping);
}

static void add_sample(struct perf_writer *writer, uint64_t thread, const struct burst_sample *item)
{
    uint64_t body[7 + SAMPLE_MAX_FRAMES + 3 * SAMPLE_MAX_BRANCHES], *at = body;
    *at++ = item->addresses[0];
    *at++ = thread;
    *at++ = ++writer->time;
    *at++ = MAX(item->branch_count, 1);
    *at++ = item->frame_count + 1U;
    *at++ = PERF_CONTEXT_USER;
    for (size_t i = 0; i < item->frame_count; i++)
        *at++ = item->addresses[i];
    if (!writer->without_branches)
        *at++ = item->branch_count;
    for (size_t i = item->branch_count; i--;) {
        *at++ = item->addresses[item->frame_count + 2 * i];
        *at++ = item->addresses[item->frame_count + 2 * i + 1];
        *at++ = 0;
    }
    size_t size = (size_t)(at - body) * sizeof *body;
    buffer_append(begin_record(writer, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, size), body,
                  size);
    writer->samples++;
}

static bool is_sound(const struct burst_item *item, size_t words_left)
{
    size_t size = item->words * sizeof(uint64_t);
    if (!item->words || item->words > words_left)
        return false;
    if (item->kind == BURST_SAMPLE) {
        const struct burst_sample *sample = (const struct burst_sample *)item;
        return sample->frame_count && sample->frame_count <= SAMPLE_MAX_FRAMES &&
               sample->branch_count <= SAMPLE_MAX_BRANCHES &&
               item->words == 1 + sample->frame_count + 2 * sample->branch_count;
    }
    const struct burst_mapping *mapping = (const struct burst_mapping *)item;
    return item->kind == BURST_MAPPING && size > sizeof *mapping &&
           mapping->build_id_size <= BURST_BUILD_ID_SIZE &&
           memchr(mapping->path, 0, MIN(size - offsetof(struct burst_mapping, path), PATH_MAX));
}

// Samples that follow on from each other have consecutive times, and no others do.
static void add_copy(struct perf_writer *writer, const struct burst_output *burst, unsigned copy)
{
    uint64_t thread = thread_word(burst->pid, burst->tid);
    bool wrote_last = false;
    const struct burst_sample *sample;
    for (size_t at = 0; (sample = burst_next_sample(burst, &at));) {
        bool is_due = copy < sample->copies;
        writer->time += is_due && !(wrote_last && sample->follows);
        if (is_due)
            add_sample(writer, thread, sample);
        wrote_last = is_due;
    }
}

struct error *perf_writer_add(struct perf_writer *writer, struct burst_output *burst)
{
    struct written_process *process;
    writer->time = MAX(writer->time, burst->time);
    TRY(find_process(writer, burst, &process));
    unsigned most_copies = 0;
    for (size_t at = 0; at < burst->word_count;) {
        const struct burst_item *item = (const struct burst_item *)&burst->words[at];
        if (!is_sound(item, burst->word_count - at)) {
            writer->damaged_bursts++;
            burst->word_count = at;
            break;
        }
        const struct burst_sample *sample = (const struct burst_sample *)item;
        if (item->kind == BURST_SAMPLE) {
            most_copies = MAX(most_copies, sample->copies);
            writer->branches += sample->branch_count;
        } else {
            TRY(add_mapping(writer, process, thread_word(burst->pid, burst->tid),
                            (const struct burst_mapping *)item));
        }
        at += item->words;
    }
    sufficiency_add(&writer->sufficiency, burst);
    for (unsigned copy = 0; copy < most_copies; copy++) {
        add_copy(writer, burst, copy);
        TRY(output_drain(writer->output));
    }
    return NULL;
}

void perf_writer_end_round(struct perf_writer *writer)
{
    begin_record(writer, RECORD_FINISHED_ROUND, 0, 0);
}

static void put_build_id(struct buffer *out, const struct file_key *file)
{
    enum { MISC_HAS_SIZE = 1 << 15 };
    struct {
        int32_t pid;
        uint8_t build_id[BURST_BUILD_ID_SIZE];
        uint32_t size;
    } fields = {.pid = -1, .size = file->build_id_size};
    memcpy(fields.build_id, file->build_id, sizeof fields.build_id);
    put_header(out, 0, PERF_RECORD_MISC_USER | MISC_HAS_SIZE,
               sizeof fields + string_size(file->path->text));
    buffer_append(out, &fields, sizeof fields);
    put_string(out, file->path->text);
}

struct error *perf_writer_end(struct perf_writer *writer)
{
    struct output *output = writer->output;
    struct buffer ids = {0};
    for (size_t i = 0; i < writer->files.count; i++)
        put_build_id(&ids, &writer->files.items[i].key);
    struct written_section places[2]; // The second feature is a mere flag.
    places[0] = (struct written_section){
        sizeof(struct file_start) + writer->data_size + sizeof places, ids.count};
    places[1] = (struct written_section){places[0].offset + ids.count, 0};
    buffer_append(&output->buffer, places, sizeof places);
    struct error *error =
        ids.failed ? error_no_memory() : output_write(output, ids.items, ids.count);
    buffer_deinit(&ids);
    TRY(error);
    struct file_start start = file_start(
        writer, 1 << FEATURE_BUILD_ID | !writer->without_branches << FEATURE_BRANCH_STACK);
    if (pwrite(output->fd, &start, sizeof start, 0) != sizeof start)
        return error_from_errno(output->path, "write");
    return NULL;
}

void perf_writer_deinit(struct perf_writer *writer)
{
    for (size_t i = 0; i < writer->processes.count; i++)
        VEC_FREE(&writer->processes.items[i].value.mappings);
    written_processes_deinit(&writer->processes);
    written_threads_deinit(&writer->threads);
    written_files_deinit(&writer->files);
    names_deinit(&writer->paths);
}
