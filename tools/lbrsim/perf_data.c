// Writes perf.data: a header, one event, the records, and a table of build ids.
//
// As in a real recording, file order is not time order. Each CPU has a buffer; the buffers are
// drained in turn while the program goes on, and a FINISHED_ROUND record follows the last. The
// program moves between CPUs, and makes each mapping on the one that will be drained latest, so
// samples come before the mapping that they need, sometimes by a whole round.
#include "lbrsim.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    RECORD_FINISHED_ROUND = 68,
    FEATURE_BUILD_ID = 2,
    MISC_BUILD_ID_SIZE = 1 << 15,
    BRANCH_PREDICTED = 2,
    RECORDS_PER_DRAIN = 61,
    RECORDS_PER_MOVE = 7,
    LARGEST_RECORD = PATH_MAX + 256,
};

struct section {
    uint64_t offset, size;
};

struct file_start {
    char magic[8];
    uint64_t header_size, event_size;
    struct section events, data, event_types;
    uint64_t features[4];
    struct {
        struct perf_event_attr attr;
        struct section ids;
    } event;
};

struct record {
    struct perf_event_header header;
    char body[LARGEST_RECORD];
};

static struct {
    char bytes[MAX_CPUS * RECORDS_PER_DRAIN * LARGEST_RECORD];
    size_t size;
} buffers[MAX_CPUS];
static int fd;
static uint64_t file_size = sizeof(struct file_start), records, cpu, next_to_drain;

static void write_at(const void *bytes, size_t size, uint64_t offset)
{
    ssize_t written = pwrite(fd, bytes, size, (off_t)offset);
    if (written != (ssize_t)size)
        fail(options.out, strerror(written < 0 ? errno : ENOSPC));
}

static void append(const void *bytes, size_t size)
{
    write_at(bytes, size, file_size);
    file_size += size;
}

static void start_record(struct record *record, uint32_t type, uint16_t misc)
{
    record->header =
        (struct perf_event_header){type, PERF_RECORD_MISC_USER | misc, sizeof record->header};
}

// Adds `size` bytes, and zeros up to `padded_size`.
static void put_bytes(struct record *record, const void *bytes, size_t size, size_t padded_size)
{
    char *at = (char *)record + record->header.size;
    memset(mempcpy(at, bytes, size), 0, padded_size - size);
    record->header.size += (uint16_t)padded_size;
}

static void put_word(struct record *record, uint64_t word)
{
    put_bytes(record, &word, sizeof word, sizeof word);
}

static void put_string(struct record *record, const char *text, size_t length)
{
    put_bytes(record, text, length, roundup(length + 1, 8));
}

static void put_thread(struct record *record)
{
    put_word(record, (uint64_t)PID << 32 | PID);
}

static void put_sample_id(struct record *record, uint64_t time)
{
    put_thread(record);
    put_word(record, time);
    put_word(record, cpu);
}

static void drain_next_cpu(void)
{
    append(buffers[next_to_drain].bytes, buffers[next_to_drain].size);
    buffers[next_to_drain].size = 0;
    if (++next_to_drain == options.cpus) {
        next_to_drain = 0;
        struct perf_event_header round = {.type = RECORD_FINISHED_ROUND, .size = sizeof round};
        append(&round, sizeof round);
    }
}

static void submit(const struct record *record)
{
    memcpy(buffers[cpu].bytes + buffers[cpu].size, record, record->header.size);
    buffers[cpu].size += record->header.size;
    if (++records % RECORDS_PER_MOVE == 0)
        cpu = (cpu + 1) % options.cpus;
    if (records % RECORDS_PER_DRAIN == 0)
        drain_next_cpu();
}

void perf_data_exec(const char *path, uint64_t time)
{
    struct record record;
    start_record(&record, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC);
    put_thread(&record);
    put_string(&record, basename(path), strnlen(basename(path), 15));
    put_sample_id(&record, time);
    submit(&record);
}

void perf_data_mapping(const struct mapping *mapping, uint64_t time)
{
    cpu = (next_to_drain + options.cpus - 1) % options.cpus;
    struct record record;
    start_record(&record, PERF_RECORD_MMAP2, 0);
    put_thread(&record);
    put_word(&record, mapping->start);
    put_word(&record, mapping->size);
    put_word(&record, mapping->file_offset);
    put_bytes(&record, "", 0, 24); // The device, the inode and its generation.
    put_word(&record, (uint64_t)MAP_PRIVATE << 32 | PROT_READ | PROT_EXEC);
    put_string(&record, mapping->path, strlen(mapping->path));
    put_sample_id(&record, time);
    submit(&record);
    cpu = next_to_drain;
}

void perf_data_sample(const struct sample *sample, uint64_t time)
{
    struct record record;
    start_record(&record, PERF_RECORD_SAMPLE, 0);
    put_word(&record, sample->frames[0]);
    put_sample_id(&record, time);
    put_word(&record, options.period);
    if (options.stacks != STACKS_OFF) {
        put_word(&record, sample->frame_count + 1);
        put_word(&record, PERF_CONTEXT_USER);
        for (size_t i = 0; i < sample->frame_count; i++)
            put_word(&record, sample->frames[i]);
    }
    put_word(&record, options.depth);
    for (size_t i = 0; i < options.depth; i++) {
        put_word(&record, sample->branches[i].from);
        put_word(&record, sample->branches[i].to);
        put_word(&record, BRANCH_PREDICTED);
    }
    submit(&record);
}

static void write_file_start(uint64_t data_size, uint64_t features)
{
    struct file_start start = {
        .magic = {'P', 'E', 'R', 'F', 'I', 'L', 'E', '2'},
        .header_size = offsetof(struct file_start, event),
        .event_size = sizeof start.event,
        .events = {offsetof(struct file_start, event), sizeof start.event},
        .data = {sizeof start, data_size},
        .features = {features},
    };
    start.event.attr = (struct perf_event_attr){
        .type = PERF_TYPE_HARDWARE,
        .size = sizeof start.event.attr,
        .config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
        .sample_period = options.period,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
                       PERF_SAMPLE_PERIOD | PERF_SAMPLE_BRANCH_STACK |
                       (options.stacks == STACKS_OFF ? 0 : PERF_SAMPLE_CALLCHAIN),
        .branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY,
        .exclude_kernel = 1,
        .mmap = 1,
        .mmap2 = 1,
        .comm = 1,
        .comm_exec = 1,
        .sample_id_all = 1,
    };
    write_at(&start, sizeof start, 0);
}

void perf_data_open(void)
{
    fd = open(options.out, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0)
        fail(options.out, strerror(errno));
    write_file_start(0, 0);
}

// entry = header pid:i32 id:u8[20] id_size:u8 padding:u8[3] path
static void append_build_id(const struct mapping *mapping)
{
    struct record record;
    start_record(&record, 0, MISC_BUILD_ID_SIZE);
    put_bytes(&record, &(int32_t){-1}, 4, 4);
    put_bytes(&record, mapping->build_id, sizeof mapping->build_id, sizeof mapping->build_id);
    put_bytes(&record, &mapping->build_id_size, 1, 4);
    put_string(&record, mapping->path, strlen(mapping->path));
    append(&record, record.header.size);
}

void perf_data_close(void)
{
    for (size_t i = 0; i < options.cpus || next_to_drain; i++)
        drain_next_cpu();
    uint64_t data_end = file_size;
    struct section ids = {.offset = file_size += sizeof ids};
    for (size_t i = 0; i < mapping_count; i++)
        if (mappings[i].build_id_size)
            append_build_id(&mappings[i]);
    ids.size = file_size - ids.offset;
    write_at(&ids, sizeof ids, data_end);
    write_file_start(data_end - sizeof(struct file_start), 1 << FEATURE_BUILD_ID);
    close(fd);
}
