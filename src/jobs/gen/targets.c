#include "jobs/gen/targets.h"

#include "base/buffer.h"
#include <errno.h>

#include <inttypes.h>
#include <sys/stat.h>

static void target_destroy(struct target *target)
{
    binary_close(target->sum.binary);
    counts_deinit(&target->sum.counts);
    free(target->path);
    free(target->real_path);
    free(target->stranger);
    free(target->matched_path);
    free(target);
}

static bool is_kernel(const struct targets *targets, const struct target *target)
{
    enum binary_kind kind = binary_info(target->sum.binary)->kind;
    return kind == BINARY_KERNEL ||
           (targets->options.kernel && target->named && kind != BINARY_MODULE);
}

bool target_is_in_kernel(const struct targets *targets, const struct target *target)
{
    return is_kernel(targets, target) || binary_info(target->sum.binary)->kind == BINARY_MODULE;
}

static bool is_at(const struct target *target, const char *real_path)
{
    return target->real_path && real_path && !strcmp(target->real_path, real_path);
}

static struct error *check_new(const struct targets *targets, const struct target *target)
{
    for (size_t i = 0; i < targets->all.count; i++)
        if (is_at(targets->all.items[i], target->real_path))
            return error_new(ERROR_USAGE, "%s and %s are the same file; give --binary each once",
                             targets->all.items[i]->path, target->path);
    return NULL;
}

static struct error *open_target(struct targets *targets, const char *path, bool named,
                                 struct target *target)
{
    TRY_ALLOC(target->path = strdup(path));
    TRY(binary_open(target->path, &targets->options.binary, &target->sum.binary));
    TRY(binary_check_usable(target->sum.binary));
    target->real_path = realpath(path, NULL);
    TRY_ALLOC(target->real_path || errno != ENOMEM);
    target->named = named;
    if (named)
        TRY(check_new(targets, target));
    TRY_ALLOC(VEC_RESERVE(&targets->all, targets->all.count + 1));
    TRY(counter_add_target(targets->counter, &target->sum,
                           named && !target_is_in_kernel(targets, target)));
    targets->all.items[targets->all.count++] = target;
    return NULL;
}

static struct error *add_target(struct targets *targets, const char *path, bool named)
{
    struct target *target = malloc(sizeof *target);
    TRY_ALLOC(target);
    *target = (struct target){.sum.lock = PTHREAD_MUTEX_INITIALIZER};
    struct error *error = open_target(targets, path, named, target);
    if (error)
        target_destroy(target);
    return error;
}

struct error *targets_open(struct targets *targets, const char *path)
{
    return add_target(targets, path, true);
}

void targets_deinit(struct targets *targets)
{
    for (size_t i = 0; i < targets->all.count; i++)
        target_destroy(targets->all.items[i]);
    VEC_FREE(&targets->all);
    names_deinit(&targets->tried);
    for (size_t i = 0; i < targets->refusals.count; i++)
        error_free(targets->refusals.items[i]);
    VEC_FREE(&targets->refusals);
}

static bool is_kernel_image(const char *path)
{
    return !strncmp(path, "[kernel.kallsyms]", strlen("[kernel.kallsyms]"));
}

// perf calls a module "/lib/modules/.../a-b.ko.xz" if it finds the file, and else "[a_b]".
static bool is_same_module(const char *a, const char *b)
{
    a += *a == '[';
    b += *b == '[';
    size_t length = strcspn(a, ".]");
    for (size_t i = 0; i < length; i++)
        if ((a[i] == '-' ? '_' : a[i]) != (b[i] == '-' ? '_' : b[i]))
            return false;
    return strcspn(b, ".]") == length;
}

static bool has_same_name(const struct targets *targets, const struct target *target,
                          const struct mapping *mapping)
{
    const char *name = basename(mapping->path);
    if (is_kernel_image(mapping->path))
        return is_kernel(targets, target);
    if (binary_info(target->sum.binary)->kind == BINARY_MODULE)
        return (*name == '[' || strstr(name, ".ko")) &&
               is_same_module(name, basename(target->path));
    return !strcmp(name, basename(target->path)) ||
           (target->real_path && !strcmp(name, basename(target->real_path)));
}

// perf has room for 20 bytes, and older versions pad a shorter id with zeros.
static bool same_build_id(struct bytes own, struct bytes recorded)
{
    for (size_t i = 0; i < recorded.size; i++)
        if (recorded.data[i] != (i < own.size ? own.data[i] : 0))
            return false;
    return recorded.size >= MIN(own.size, 20);
}

static struct error *note_stranger(struct target *target, const struct mapping *mapping,
                                   bool by_build_id)
{
    if (target->stranger)
        return NULL;
    struct buffer text = {0};
    buffer_printf(&text, "the recording's %s ", mapping->path);
    if (by_build_id) {
        buffer_text(&text, "has build id ");
        buffer_hex(&text, mapping->build_id.data, mapping->build_id.size);
        buffer_printf(&text, ", but %s has ", target->path);
        struct bytes own = binary_info(target->sum.binary)->build_id;
        buffer_hex(&text, own.data, own.size);
    } else {
        buffer_printf(&text, "has code at file offset %#" PRIx64 ", where %s has none",
                      mapping->file_offset, target->path);
    }
    target->stranger = strdup(buffer_string(&text));
    bool failed = text.failed || !target->stranger;
    buffer_deinit(&text);
    return failed ? error_no_memory() : NULL;
}

static struct error *note_match_by_name(const struct targets *targets, struct target *target,
                                        const char *path)
{
    if (!target->matched_path)
        TRY_ALLOC(target->matched_path = strdup(path));
    if (strcmp(target->matched_path, path) != 0)
        warnings_add(targets->options.binary.warnings,
                     "%s: both %s and %s were taken for it, by name; if they differ, link with "
                     "-Wl,--build-id and pass perf.data, or choose one with --pid",
                     target->path, target->matched_path, path);
    return NULL;
}

static struct error *try_target(const struct targets *targets, uint32_t index,
                                const struct mapping *mapping, struct binding *out)
{
    struct target *target = targets->all.items[index];
    struct binary *binary = target->sum.binary;
    struct bytes own_id = binary_info(binary)->build_id;
    bool same_name = has_same_name(targets, target, mapping);
    if (own_id.size && mapping->build_id.size) {
        if (!same_build_id(own_id, mapping->build_id))
            return same_name ? note_stranger(target, mapping, true) : NULL;
    } else if (target->named ? same_name : !strcmp(target->path, mapping->path)) {
        TRY(note_match_by_name(targets, target, mapping->path));
    } else {
        return NULL;
    }
    if (is_kernel_image(mapping->path))
        out->bias = binary_kernel_bias(binary, mapping->path, mapping->start, mapping->file_offset);
    else if (!binary_load_bias(binary, mapping->start, mapping->size, mapping->file_offset,
                               &out->bias))
        return note_stranger(target, mapping, false);
    target->was_mapped = out->wanted = true;
    out->target = index;
    out->code_start = binary_info(binary)->code_start + out->bias;
    out->code_end = binary_info(binary)->code_end + out->bias;
    out->is_program = binary_info(binary)->is_executable;
    return NULL;
}

// A process can map a device, which must not be opened.
static struct error *add_discovered(struct targets *targets, const char *path)
{
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return error_new(ERROR_IO, "%s: the file is gone; pass a copy with --binary", path);
    return add_target(targets, path, false);
}

// Most files on a system have no debug information, so that is no error.
static struct error *discover(struct targets *targets, const struct mapping *mapping,
                              struct binding *out)
{
    const char *path = mapping->path;
    bool is_file = path[0] == '/' && path[1] != '/'; // Code made at run time is in "//anon".
    if (!is_file || names_find(&targets->tried, path, strlen(path)))
        return NULL;
    TRY_ALLOC(VEC_PUSH(&targets->refusals, NULL) &&
              names_intern(&targets->tried, path, strlen(path)));
    struct error *error = add_discovered(targets, path);
    if (!error)
        return try_target(targets, (uint32_t)targets->all.count - 1, mapping, out);
    if (error->kind == ERROR_NO_MEMORY)
        return error;
    VEC_LAST(&targets->refusals) = error;
    return NULL;
}

struct error *targets_bind(struct targets *targets, const struct mapping *mapping,
                           struct binding *out)
{
    if (is_kernel_image(mapping->path) && !mapping->start)
        return NULL; // Its address was hidden from perf.
    for (uint32_t i = 0; !out->wanted && i < targets->all.count; i++)
        if (is_at(targets->all.items[i], mapping->path))
            TRY(try_target(targets, i, mapping, out));
    for (uint32_t i = 0; !out->wanted && i < targets->all.count; i++)
        TRY(try_target(targets, i, mapping, out));
    return out->wanted || !targets->options.discover ? NULL : discover(targets, mapping, out);
}

const char *targets_why_skipped(const struct targets *targets, const char *path)
{
    bool has_kernel = false;
    for (size_t i = 0; i < targets->all.count; i++) {
        const struct target *target = targets->all.items[i];
        has_kernel |= is_kernel(targets, target);
        if (!target->named && !target->was_mapped && !strcmp(target->path, path))
            return target->stranger;
    }
    if (is_kernel_image(path) && !has_kernel)
        return "they are in the kernel; pass its vmlinux with --binary";
    const struct name *tried = names_find(&targets->tried, path, strlen(path));
    const struct error *refusal = tried ? targets->refusals.items[tried->id] : NULL;
    return refusal ? refusal->message : NULL;
}
