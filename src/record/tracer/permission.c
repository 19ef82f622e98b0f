// Whether the tracer can work. That is tried and not worked out, since sandboxes and security
// modules can refuse as well as settings.
#include "burst/burst.h"
#include "record/tracer/proc.h"
#include "record/tracer/tracer.h"
#include "record/tracer/trigger.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

static long number_in(const char *file)
{
    struct buffer text = {0};
    long number = strtol(proc_read(&text, "%s", file), NULL, 10);
    buffer_deinit(&text);
    return number;
}

static long yama_scope(void)
{
    return number_in("sys/kernel/yama/ptrace_scope");
}

static _Noreturn void try_on_own_child(void)
{
    prctl(PR_SET_DUMPABLE, 1);
    pid_t child = fork();
    if (!child) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (;;)
            pause();
    }
    char byte = 0;
    bool works = child > 0 && proc_peek(child, (uint64_t)&byte, &byte, 1) &&
                 !ptrace(PTRACE_SEIZE, child, 0, 0);
    if (child > 0 && !kill(child, SIGKILL))
        waitpid(child, NULL, 0);
    _exit(!works);
}

// In another process, because a sandbox may kill whoever asks.
static bool can_trace_child(void)
{
    pid_t prober = fork();
    if (!prober)
        try_on_own_child();
    int status;
    return prober > 0 && TEMP_FAILURE_RETRY(waitpid(prober, &status, 0)) == prober && !status;
}

static bool can_run_bursts(void)
{
    struct workspace *workspace = cpu_probe() ? workspace_create() : NULL;
    workspace_destroy(workspace);
    return workspace;
}

const char *tracer_obstacle(void)
{
    if (number_in("self/stat") != getpid() || access("/proc/thread-self/children", R_OK))
        return "/proc does not list the children of processes; mount it for this pid namespace, "
               "under a kernel with CONFIG_PROC_CHILDREN";
    struct thread_status status;
    if (!can_trace_child())
        return proc_thread_status(getpid(), &status) && status.tracer
                   ? "csprof is traced itself; run it outside the debugger"
               : yama_scope() > 1
                   ? "ptrace is refused; set the sysctl kernel.yama.ptrace_scope to 1 or 0"
                   : "ptrace is refused; allow it and process_vm_readv in the sandbox (Docker: "
                     "--cap-add=SYS_PTRACE)";
    if (!CPU_RUNS_AHEAD && !trigger_can_use_events())
        return "perf events are refused; set the sysctl kernel.perf_event_paranoid to 2";
    return can_run_bursts() ? NULL
                            : "csprof may not map 20 MB of executable memory; raise ulimit -v, or "
                              "allow that in its sandbox";
}

const char *tracer_attach_obstacle(pid_t pid)
{
    const char *obstacle = tracer_obstacle();
    if (obstacle)
        return obstacle;
    struct thread_status status;
    if (!proc_memory_is_forbidden(pid))
        return NULL;
    if (proc_thread_status(pid, &status) && status.user == geteuid() && yama_scope())
        return "attaching is refused; set the sysctl kernel.yama.ptrace_scope to 0, or run csprof "
               "with sudo or CAP_SYS_PTRACE";
    return "attaching is refused, as the process is another user's or is not dumpable; run csprof "
           "with sudo or CAP_SYS_PTRACE";
}
