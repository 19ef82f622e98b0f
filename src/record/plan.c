#include "record/plan.h"

#include "base/input.h"
#include "base/path_search.h"
#include "elf/headers.h"
#include "record/agent_file.h"
#include "record/branch_events.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static bool has_perf(void)
{
    char path[PATH_MAX];
    return find_program("perf", path);
}

// Why the dynamic loader would not load the agent into this file; NULL if it would, or if the file
// is a script.
static const char *obstacle_in_file(struct bytes file)
{
    Elf64_Ehdr elf;
    enum elf_header_status status = elf_read_header(file, &elf);
    if (status == ELF_HEADER_MISSING)
        return NULL;
    if (status != ELF_HEADER_SOUND || elf.e_machine != EM_X86_64)
        return "the software recorder takes only x86-64 programs";
    Elf64_Phdr interpreter;
    if (!elf_segment_of_type(file, &elf, PT_INTERP, &interpreter))
        return "the software recorder cannot enter a static program (link it without -static)";
    struct cursor at = cursor_at(file, interpreter.p_offset);
    struct bytes loader = cursor_string(&at);
    return loader.size && strstr((const char *)loader.data, "ld-musl")
               ? "the software recorder needs a program that is linked with glibc"
               : NULL;
}

// Why the agent cannot be used; NULL if it can.
static const char *agent_obstacle(const struct record_options *options, const char *path)
{
    if (!agent_file_exists())
        return "this csprof has no software recorder, which needs x86-64 and glibc 2.35";
    if (options->pid)
        return "the software recorder cannot attach (start the program under csprof record, with "
               "--delay and --duration)";
    struct input input;
    error_free(input_open(&input, path)); // A program may be executable and not readable.
    const char *obstacle = obstacle_in_file(input.bytes);
    input_close(&input);
    return obstacle;
}

static struct error *check_target(const struct record_options *options, char path[PATH_MAX])
{
    if (options->pid)
        return kill(options->pid, 0) && errno == ESRCH
                   ? error_new(ERROR_USAGE, "there is no process %d; check it with ps",
                               options->pid)
                   : NULL;
    const char *name = options->command[0];
    if (!find_program(name, path)) {
        if (strchr(name, '/'))
            return error_from_errno(name, "run it");
        return error_new(ERROR_USAGE, "%s: no such command on PATH; for a file here, write ./%s",
                         name, name);
    }
    struct stat file;
    if (!stat(path, &file) && ((file.st_mode & S_ISUID && file.st_uid != getuid()) ||
                               (file.st_mode & S_ISGID && file.st_gid != getgid())))
        return error_new(ERROR_UNSUPPORTED,
                         "%s: a set-uid or set-gid program cannot be recorded; record a copy "
                         "without that bit, as the user that it needs",
                         path);
    return NULL;
}

// `no_hardware` says why the automatic choice must not be the hardware mode; NULL if it may.
static struct error *choose(const struct record_options *options, const char *no_hardware,
                            struct record_plan *out)
{
    char path[PATH_MAX] = "";
    TRY(check_target(options, path));
    const char *obstacle = agent_obstacle(options, path);
    *out = (struct record_plan){.mode = options->mode};
    if (out->mode == RECORD_AUTO) {
        if (!no_hardware)
            out->mode = RECORD_HARDWARE;
        else if (obstacle)
            *out = (struct record_plan){RECORD_PLAIN, .reason = obstacle};
        else
            *out = (struct record_plan){RECORD_SOFTWARE, .reason = no_hardware};
    }
    if (out->mode == RECORD_SOFTWARE)
        return obstacle ? error_new(ERROR_UNSUPPORTED, "%s; or use --mode=plain", obstacle) : NULL;
    if (!has_perf())
        return error_new(ERROR_UNSUPPORTED,
                         "%s%sperf is not on PATH; install it (Debian: linux-perf)",
                         out->reason ? out->reason : "", out->reason ? ", and " : "");
    return NULL;
}

struct error *plan_recording(const struct record_options *options, struct record_plan *out)
{
    if (!cpu_samples_branches())
        return choose(options, "this machine has no branch sampling", out);
    return choose(options, has_perf() ? NULL : "this CPU's branch sampling needs perf", out);
}

struct error *plan_without_hardware(const struct record_options *options, const char *reason,
                                    struct record_plan *out)
{
    return choose(options, reason, out);
}
