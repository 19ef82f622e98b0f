#include "record/plan.h"

#include "base/input.h"
#include "base/path_search.h"
#include "elf/headers.h"
#include "record/agent_file.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static bool has_perf(void)
{
    char path[PATH_MAX];
    return find_program("perf", path);
}

// Each driver that can sample branches says how many it keeps: cpu, cpu_core, armv8_pmuv3_0...
static bool cpu_samples_branches(void)
{
    glob_t found;
    bool any = false;
    if (!glob("/sys/bus/event_source/devices/*/caps/branches", 0, NULL, &found))
        for (size_t i = 0; i < found.gl_pathc; i++) {
            FILE *file = fopen(found.gl_pathv[i], "re");
            if (file) {
                int first = fgetc(file);
                any |= first >= '1' && first <= '9';
                fclose(file);
            }
        }
    globfree(&found);
    return any;
}

// An event that counts retired branches, taken ones only where the CPU can tell them apart.
static const char *branch_event(void)
{
    char text[1024] = "";
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (file) {
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        fclose(file);
    }
    if (strstr(text, "GenuineIntel"))
        return "br_inst_retired.near_taken:upp";
    if (strstr(text, "AuthenticAMD"))
        return "rc4:u"; // Retired taken branches; Zen 3 samples branches on no other event.
    if (strstr(text, "CPU implementer"))
        return "r21:u"; // Arm's BR_RETIRED.
    return "branches:u";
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

struct error *plan_recording(const struct record_options *options, struct record_plan *out)
{
    char path[PATH_MAX] = "";
    TRY(check_target(options, path));
    const char *obstacle = agent_obstacle(options, path);
    *out = (struct record_plan){.mode = options->mode};
    if (out->mode == RECORD_AUTO) {
        bool hardware = cpu_samples_branches();
        if (hardware && has_perf())
            out->mode = RECORD_HARDWARE;
        else if (obstacle)
            *out = (struct record_plan){RECORD_PLAIN, .reason = obstacle};
        else
            *out = (struct record_plan){RECORD_SOFTWARE,
                                        .reason = hardware ? "this CPU's branch sampling needs perf"
                                                           : "this machine has no branch sampling"};
    }
    if (out->mode == RECORD_SOFTWARE)
        return obstacle ? error_new(ERROR_UNSUPPORTED, "%s; or use --mode=plain", obstacle) : NULL;
    out->event = out->mode == RECORD_HARDWARE ? branch_event() : "cpu-clock:u";
    if (!has_perf())
        return error_new(ERROR_UNSUPPORTED,
                         "%s%sperf is not on PATH; install it (Debian: linux-perf)",
                         out->reason ? out->reason : "", out->reason ? ", and " : "");
    return NULL;
}
