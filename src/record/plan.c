#include "record/plan.h"

#include "base/input.h"
#include "base/path_search.h"
#include "base/span.h"
#include "burst/cpu.h"
#include "elf/headers.h"
#include "record/agent_file.h"
#include "record/branch_events.h"
#include "record/own_tracing.h"
#include "record/tracer/tracer.h"

#include <errno.h>
#include <limits.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool has_perf(void)
{
    char path[PATH_MAX];
    return find_program("perf", path);
}

// It is started by name, with the program as its argument. Of files that have no loader, only it
// and libraries offer this function.
static bool is_glibc_loader(struct bytes file, const Elf64_Ehdr *elf)
{
    uint64_t address;
    struct bytes names = elf_section_named(file, elf, ".dynstr", &address);
    return names.size && span_contains(names, "_dl_allocate_tls");
}

// Why the agent cannot enter the program; NULL if it can, or if the file is a script.
static const char *agent_obstacle(const struct record_options *options, struct bytes file)
{
    Elf64_Ehdr elf;
    Elf64_Phdr interpreter;
    if (!agent_file_exists())
        return "this csprof has no agent, which needs x86-64 and glibc 2.35";
    if (options->pid)
        return "the agent cannot be preloaded into a process that runs already";
    if (elf_read_header(file, &elf) == ELF_HEADER_MISSING)
        return NULL;
    if (!elf_segment_of_type(file, &elf, PT_INTERP, &interpreter))
        return is_glibc_loader(file, &elf) ? NULL : "the agent cannot enter a static program";
    struct cursor at = cursor_at(file, interpreter.p_offset);
    struct bytes loader = cursor_string(&at);
    return loader.size && span_contains(loader, "ld-musl")
               ? "the agent needs a program that is linked with glibc"
               : NULL;
}

static bool has_capability(unsigned number)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return !syscall(SYS_capget, &header, sets) &&
           sets[CAP_TO_INDEX(number)].effective & CAP_TO_MASK(number);
}

// A program that we cannot read is non-dumpable from its start.
static bool may_shut_tracer_out(struct bytes program)
{
    return !has_capability(CAP_SYS_PTRACE) &&
           (!program.size || imports_prctl(program) ||
            (has_capability(CAP_SETUID) && may_change_user(program)));
}

static bool is_for_another_cpu(struct bytes file)
{
    Elf64_Ehdr elf;
    enum elf_header_status status = elf_read_header(file, &elf);
    return status != ELF_HEADER_MISSING && elf.e_machine != CPU_ELF_MACHINE;
}

// Chooses between the tracer and the agent. Returns why neither can be used, or NULL. A program
// sees nothing of the tracer, so the agent is preloaded only where it may be needed.
static const char *choose_software(const struct record_options *options, struct bytes program,
                                   struct record_plan *plan)
{
    if (is_for_another_cpu(program))
        return "the software mode takes only 64-bit programs for this CPU";
    const char *no_agent = agent_obstacle(options, program);
    if (options->mode == RECORD_PRELOAD)
        return no_agent;
    const char *no_tracer = options->pid ? tracer_attach_obstacle(options->pid) : tracer_obstacle();
    if (no_agent) {
        plan->traces = !no_tracer;
        return no_tracer;
    }
    if (no_tracer)
        plan->why_agent = no_tracer;
    else if (has_leak_checker(program))
        plan->why_agent = "LeakSanitizer fails in a traced process";
    else if (imports_ptrace(program))
        plan->why_agent = "the program uses ptrace itself";
    plan->traces = !plan->why_agent;
    plan->agent_stands_by = plan->traces && may_shut_tracer_out(program);
    return NULL;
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
    *out = (struct record_plan){.mode = options->mode == RECORD_PRELOAD ? RECORD_SOFTWARE
                                                                        : options->mode};
    const char *obstacle = NULL;
    if (out->mode == RECORD_SOFTWARE || (out->mode == RECORD_AUTO && no_hardware)) {
        struct input program = {0};
        if (*path) // A program may be executable and not readable.
            error_free(input_open(&program, path));
        obstacle = choose_software(options, program.bytes, out);
        input_close(&program);
    }
    if (out->mode == RECORD_AUTO) {
        out->mode = !no_hardware ? RECORD_HARDWARE : obstacle ? RECORD_PLAIN : RECORD_SOFTWARE;
        out->reason = obstacle ? obstacle : no_hardware;
    }
    out->has_branches =
        out->mode == RECORD_HARDWARE || (out->mode == RECORD_SOFTWARE && CPU_RUNS_AHEAD);
    if (out->mode == RECORD_SOFTWARE)
        return obstacle ? error_new(ERROR_UNSUPPORTED, "%s; %s", obstacle,
                                    options->mode == RECORD_PRELOAD ? "use --mode=software"
                                                                    : "or use --mode=plain")
                        : NULL;
    if (!has_perf())
        return error_new(ERROR_UNSUPPORTED,
                         "%s%sperf is not on PATH; install it (Debian: linux-perf)",
                         out->reason ? out->reason : "",
                         out->reason ? ". The plain mode may do without, but " : "");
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
