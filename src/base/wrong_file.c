// The errors of file_kind.h.
#include "base/file_kind.h"

static const struct {
    const char *name, *remedy;
} kinds[] = {
#define KIND(kind, name, remedy) [kind] = {name, remedy},
#include "base/file_kinds.def"
#undef KIND
};

static const char *const wanted_names[] = {
    [WANTED_FILE] = "a file",
    [WANTED_RECORDING] = "a recording",
    [WANTED_PERF_DATA] = "perf.data",
    [WANTED_PERF_SCRIPT] = "the text of `perf script`",
    [WANTED_PERF_DUMP] = "the text of `perf report -D`",
    [WANTED_BINARY] = "an ELF program or library",
    [WANTED_PROFILE] = "a sample profile",
    [WANTED_UNSYMBOLIZED] = "an unsymbolized profile",
    [WANTED_LIST] = "a list in plain text",
    [WANTED_INSPECTABLE] = "a recording, a binary, a sample profile or a counts file",
};

// A file that is in the right place, but from another kind of machine, is not bad.
static enum error_kind error_kind_for(enum file_kind kind, enum file_wanted wanted)
{
    switch (wanted) {
    case WANTED_FILE:
        return ERROR_IO;
    case WANTED_RECORDING:
    case WANTED_PERF_DATA:
    case WANTED_PERF_SCRIPT:
        return kind == FILE_PERF_DATA_BIG_ENDIAN ? ERROR_UNSUPPORTED : ERROR_BAD_DATA;
    case WANTED_BINARY:
        return kind == FILE_ELF_32_BIT || kind == FILE_ELF_BIG_ENDIAN ? ERROR_UNSUPPORTED
                                                                      : ERROR_BAD_DATA;
    default:
        return ERROR_BAD_DATA;
    }
}

struct error *error_wrong_file(const char *path, enum file_kind kind, enum file_wanted wanted)
{
    return error_new(error_kind_for(kind, wanted), "%s: %s, where %s is expected; %s", path,
                     kinds[kind].name, wanted_names[wanted], kinds[kind].remedy);
}

struct error *error_unknown_text(const char *path, enum file_wanted wanted, struct error *fault)
{
    if (!fault || fault->kind != ERROR_BAD_DATA)
        return fault;
    struct error *wrong = error_wrong_file(path, FILE_OTHER_TEXT, wanted);
    if (wrong->kind != ERROR_NO_MEMORY)
        fault = error_prefix(fault, "%s\n", wrong->message);
    error_free(wrong);
    return fault;
}

struct error *check_is_list(const char *path, struct bytes file)
{
    if (!file.size || !memchr(file.data, 0, file.size))
        return NULL;
    enum file_kind kind = file_kind_of(file);
    bool starts_as_text = kind == FILE_OTHER_TEXT || kind == FILE_BLANK;
    return error_wrong_file(path, starts_as_text ? FILE_OTHER_BINARY : kind, WANTED_LIST);
}
