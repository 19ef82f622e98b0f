#include "record/growing_file.h"

#include "base/input.h"
#include "trace/perf_record.h"

enum { DATA_OFFSET_AT = 40 };

void growing_file_follow(struct growing_file *file, const char *path)
{
    struct input input;
    error_free(input_open(&input, path));
    struct cursor header = cursor_at(input.bytes, DATA_OFFSET_AT);
    if (!file->next_record)
        file->next_record = cursor_u64(&header);
    while (file->next_record && file->next_record + RECORD_HEADER_SIZE <= input.bytes.size) {
        struct record record = record_at(input.bytes.data + file->next_record);
        if (record.size < RECORD_HEADER_SIZE)
            break;
        file->samples += record.type == PERF_RECORD_SAMPLE;
        file->next_record += record.size;
    }
    input_close(&input);
}
