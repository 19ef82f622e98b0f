#include "record/plan.h"

#include "base/input.h"
#include "base/path_search.h"
#include "burst/cpu.h"
#include "elf/headers.h"
#include "record/agent_file.h"
#include "record/branch_events.h"
#include "record/own_tracing.h"
#include "record/tracer/tracer.h"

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

// Whether the dynamic loader would load the agent into this file, or it is a script.
static bool takes_agent(struct bytes file)
{
    Elf64_Ehdr elf;
    Elf64_Phdr interpreter;
    if (elf_read_header(file, &elf) == ELF_HEADER_MISSING)
        return true;
    if (!elf_segment_of_type(file, &elf, PT_INTERP, &interpreter))
        return false;
    struct cursor at = cursor_at(file, interpreter.p_offset);
    struct bytes loader = cursor_string(&at);
    return !loader.size || !strstr((const char *)loader.data, "ld-musl");
}

static bool is_for_another_cpu(struct bytes file)
{
    Elf64_Ehdr elf;
    enum elf_header_status status = elf_read_header(file, &elf);
    return status != ELF_HEADER_MISSING && elf.e_machine != CPU_ELF_MACHINE;
}

// Chooses between the tracer and the agent. Returns why neither can be used, or NULL.
static const char *choose_software(const struct record_options *options, struct bytes program,
                                   bool *traces)
{
    if (is_for_another_cpu(program))
        return "the software mode takes only 64-bit programs for this CPU";
    const char *obstacle = options->pid ? tracer_attach_obstacle(options->pid) : tracer_obstacle();
    bool can_preload = !options->pid && agent_file_exists() && takes_agent(program);
    *traces = !obstacle && !(can_preload && has_leak_checker(program));
    return can_preload ? NULL : obstacle;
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
    *out = (struct record_plan){.mode = options->mode};
    const char *obstacle = NULL;
    if (out->mode == RECORD_SOFTWARE || (out->mode == RECORD_AUTO && no_hardware)) {
        struct input program = {0};
        if (*path) // A program may be executable and not readable.
            error_free(input_open(&program, path));
        obstacle = choose_software(options, program.bytes, &out->traces);
        input_close(&program);
    }
    if (out->mode == RECORD_AUTO) {
        out->mode = !no_hardware ? RECORD_HARDWARE : obstacle ? RECORD_PLAIN : RECORD_SOFTWARE;
        out->reason = obstacle ? obstacle : no_hardware;
    }
    out->has_branches =
        out->mode == RECORD_HARDWARE || (out->mode == RECORD_SOFTWARE && CPU_RUNS_AHEAD);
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
