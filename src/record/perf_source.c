// Recording through `perf record`. perf always attaches, even to a program that we start, so the
// program's streams, signals and exit status never pass through it. It starts with its event off,
// and is switched on over a socket.
#include "record/branch_events.h"
#include "record/growing_file.h"
#include "record/source.h"
#include "trace/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct perf_source {
    struct sample_source source;
    struct output *output;
    const struct record_options *options;
    struct record_plan *plan;
    pid_t target;
    pid_t perf; // 0 unless it runs.
    bool started;
    struct growing_file file;
    int control, messages; // A socket to perf, and a file that takes what it prints.
};

static _Noreturn void become_perf(const struct perf_source *p, int control)
{
    // At the default budget. A prime period keeps out of step with loops.
    enum { BRANCHES_A_SAMPLE = 500009, SAMPLES_A_SECOND = 4000 };
    bool is_hardware = p->plan->mode == RECORD_HARDWARE;
    double scale = p->options->budget / (double)DEFAULT_BUDGET;
    char pid[16], descriptors[48], rate[24];
    snprintf(rate, sizeof rate, "%ld",
             is_hardware ? (long)((double)BRANCHES_A_SAMPLE / scale) | 1
                         : (long)((double)SAMPLES_A_SECOND * scale));
    snprintf(pid, sizeof pid, "%d", p->target);
    // Copies stay open across exec.
    snprintf(descriptors, sizeof descriptors, "--control=fd:%d,%d", fcntl(control, F_DUPFD, 3),
             fcntl(control, F_DUPFD, 3));
    // The kernel may refuse a plain -g to those without privileges.
    const char *words[] = {"perf",
                           "record",
                           "-e",
                           p->plan->event,
                           "-g",
                           "--user-callchains",
                           "-o",
                           p->output->temporary,
                           "-p",
                           pid,
                           "--no-buildid-cache",
                           "--delay=-1",
                           descriptors,
                           is_hardware ? "-c" : "-F",
                           rate,
                           is_hardware ? "-b" : NULL,
                           NULL};
    setpgid(0, 0); // Ctrl-C is for the program, which may go on.
    prctl(PR_SET_PDEATHSIG, SIGINT);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGINT, SIG_DFL);
    dup2(p->messages, STDOUT_FILENO);
    dup2(p->messages, STDERR_FILENO);
    execvp(words[0], (char **)words);
    _exit(127);
}

static const char *remedy(const struct perf_source *p)
{
    if (p->plan->mode != RECORD_HARDWARE)
        return "; it needs a process of your own, and kernel.perf_event_paranoid at most 2";
    // While it starts, an automatic choice has that remedy applied for it.
    return p->options->mode == RECORD_AUTO && !p->started
               ? ""
               : "; --mode=software needs neither branch hardware nor permission";
}

static struct error *failure(const struct perf_source *p)
{
    char text[1200];
    ssize_t size = pread(p->messages, text, sizeof text, 0);
    while (size > 0 && text[size - 1] == '\n')
        size--;
    return error_new(ERROR_IO, "perf record -e %s failed%s. perf said%s%.*s", p->plan->event,
                     remedy(p), size > 0 ? ":\n" : " nothing", size > 0 ? (int)size : 0, text);
}

// A limit that cuts perf's file short may not show in its status, but it stops a byte of ours too.
static struct error *check_room(struct output *output)
{
    off_t size = lseek(output->fd, 0, SEEK_END);
    TRY(output_write(output, "", 1));
    return ftruncate(output->fd, size) ? error_from_errno(output->path, "write") : NULL;
}

// Notes perf's end, and returns its own words if it failed.
static struct error *reap(struct perf_source *p, int options)
{
    int status = 0;
    if (!p->perf || !TEMP_FAILURE_RETRY(waitpid(p->perf, &status, options)))
        return NULL;
    p->perf = 0;
    TRY(check_room(p->output));
    return !status || (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT) ? NULL : failure(p);
}

static struct error *stop(struct perf_source *p)
{
    if (p->perf)
        kill(p->perf, SIGINT);
    return reap(p, 0);
}

// Returns once perf has carried out the command, or has ended.
static struct error *tell(struct perf_source *p, const char *command)
{
    char answer[16];
    if (send(p->control, command, strlen(command), MSG_NOSIGNAL) > 0 &&
        TEMP_FAILURE_RETRY(recv(p->control, answer, sizeof answer, 0)) > 0)
        return NULL;
    return reap(p, 0);
}

static void close_descriptors(struct perf_source *p)
{
    if (p->control >= 0)
        close(p->control);
    if (p->messages >= 0)
        close(p->messages);
    p->control = p->messages = -1;
}

static struct error *start(struct perf_source *p)
{
    close_descriptors(p);
    int ends[2];
    // perf would keep a file that is not empty under another name.
    if (ftruncate(p->output->fd, 0) || (p->messages = memfd_create("perf", MFD_CLOEXEC)) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return error_from_errno("perf", "start it");
    p->control = ends[0];
    pid_t perf = fork();
    if (!perf)
        become_perf(p, ends[1]);
    struct error *error = perf < 0 ? error_from_errno("perf", "start it") : NULL;
    close(ends[1]);
    TRY(error);
    p->perf = perf;
    TRY(tell(p, "disable\n"));
    // It may be a script that only says how to install it, and exits with 0.
    return p->perf ? NULL : failure(p);
}

// Takes the first event that perf accepts.
static struct error *attach(struct sample_source *source, pid_t pid)
{
    static const char *const plain_events[] = {"cpu-clock:u", NULL};
    struct perf_source *p = (struct perf_source *)source;
    p->target = pid;
    const char *const *events = p->plan->mode == RECORD_HARDWARE ? branch_events() : plain_events;
    struct error *error = NULL;
    do {
        error_free(error);
        p->plan->event = *events++;
        error = start(p);
    } while (error && *events);
    p->started = !error;
    return error;
}

static struct error *open_window(struct sample_source *source)
{
    struct perf_source *p = (struct perf_source *)source;
    // perf reads a process's mappings when it starts, and hears of no new ones while it is off. It
    // does listen from the next exec on, which serves for a program that we start.
    if (p->options->pid && p->options->delay > 0) {
        TRY(stop(p));
        TRY(start(p));
    }
    return tell(p, "enable\n");
}

static struct error *poll_perf(struct sample_source *source, struct source_state *state)
{
    struct perf_source *p = (struct perf_source *)source;
    TRY(reap(p, WNOHANG));
    state->active = p->perf;
    return NULL;
}

static double shortfall(struct sample_source *source)
{
    enum { ENOUGH_SAMPLES = 10000 };
    struct perf_source *p = (struct perf_source *)source;
    if (p->perf)
        growing_file_follow(&p->file, p->output->temporary);
    return p->file.samples ? (double)ENOUGH_SAMPLES / (double)p->file.samples : 0;
}

static struct error *close_window(struct sample_source *source, struct record_summary *summary)
{
    struct perf_source *p = (struct perf_source *)source;
    TRY(stop(p));
    struct warnings ignored = WARNINGS_INIT; // Whoever uses the file gets them.
    struct trace_options options = {.threads = 1, .warnings = &ignored};
    struct trace_summary found;
    struct error *error =
        trace_read(p->output->temporary, &options, &(struct trace_consumer){0}, &found);
    summary->samples = p->file.samples = found.samples;
    trace_summary_deinit(&found);
    warnings_deinit(&ignored);
    return error ? error_prefix(error, "perf wrote no usable recording: ") : NULL;
}

static void destroy(struct sample_source *source)
{
    struct perf_source *p = (struct perf_source *)source;
    error_free(stop(p));
    close_descriptors(p);
    free(p);
}

struct error *perf_source_create(struct output *output, const struct record_options *options,
                                 struct record_plan *plan, struct sample_source **out)
{
    struct perf_source *p = malloc(sizeof *p);
    TRY_ALLOC(p);
    *p = (struct perf_source){
        .source = {attach, open_window, poll_perf, shortfall, close_window, destroy, environ},
        .output = output,
        .options = options,
        .plan = plan,
        .control = -1,
        .messages = -1};
    *out = &p->source;
    return NULL;
}
