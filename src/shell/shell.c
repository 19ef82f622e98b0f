#include "shell/shell.h"

#include "base/clock.h"
#include "base/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

// For make to delete a half-written file, or a server to shut down.
static const double SECONDS_TO_END = 3;

void shell_begin(struct shell *shell)
{
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    *shell = (struct shell){0};
    sigemptyset(&shell->awaited);
    sigaddset(&shell->awaited, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(stops); i++) {
        struct sigaction action;
        if (!sigaction(stops[i], NULL, &action) && action.sa_handler != SIG_IGN)
            sigaddset(&shell->awaited, stops[i]);
    }
    pthread_sigmask(SIG_BLOCK, &shell->awaited, &shell->old_mask);
    // If it is ignored, children leave no status.
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &shell->old_sigchld);
}

// Returns whether a signal came.
static bool await_signal(struct shell *shell, double seconds)
{
    seconds = fmax(fmin(seconds, 1), 0);
    struct timespec time = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    int number = sigtimedwait(&shell->awaited, NULL, &time);
    if (number > 0 && number != SIGCHLD)
        shell->interrupted_by = number;
    return number > 0;
}

void shell_end(struct shell *shell)
{
    while (await_signal(shell, 0)) {
    }
    sigaction(SIGCHLD, &shell->old_sigchld, NULL);
    pthread_sigmask(SIG_SETMASK, &shell->old_mask, NULL);
}

struct error *shell_check(struct shell *shell)
{
    while (await_signal(shell, 0)) {
    }
    return shell->interrupted_by ? error_new(ERROR_IO, "interrupted") : NULL;
}

static bool is_replaced(const char *variable, const char *const *added)
{
    for (; added && *added; added++)
        if (!strncmp(variable, *added, strcspn(*added, "=") + 1))
            return true;
    return false;
}

typedef VEC(const char *) variable_list;

static struct error *make_environment(const char *const *added, variable_list *out)
{
    for (char **variable = environ; *variable; variable++)
        TRY_ALLOC(is_replaced(*variable, added) || VEC_PUSH(out, *variable));
    for (; added && *added; added++)
        TRY_ALLOC(VEC_PUSH(out, *added));
    TRY_ALLOC(VEC_PUSH(out, NULL));
    return NULL;
}

static struct error *open_streams(const struct shell_command *command, int streams[3])
{
    const char *paths[] = {NULL, command->output, command->errors};
    for (int fd = 0; fd < 3; fd++) {
        const char *path = paths[fd] ? paths[fd] : "/dev/null";
        streams[fd] = open(path, O_RDWR | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
        if (streams[fd] < 0)
            return error_from_errno(path, "write");
    }
    return NULL;
}

// fork() would add the copying of our page tables to the command's time.
static struct error *spawn(const struct shell *shell, const struct shell_command *command,
                           const int streams[3], char *const *environment, pid_t *pid)
{
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_init(&attributes);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_setsigmask(&attributes, &shell->old_mask);
    posix_spawnattr_setflags(
        &attributes,
        (short)(POSIX_SPAWN_SETSIGMASK | (command->in_foreground ? 0 : POSIX_SPAWN_SETSID)));
    int failure = 0;
    for (int fd = 0; fd < 3 && !failure && !command->in_foreground; fd++)
        failure = posix_spawn_file_actions_adddup2(&actions, streams[fd], fd);
    const char *words[] = {"sh", "-c", command->text, NULL};
    if (!failure)
        failure = posix_spawn(pid, "/bin/sh", &actions, &attributes, (char **)words, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    errno = failure;
    return failure ? error_from_errno("/bin/sh", "run it") : NULL;
}

static struct error *fork_body(const struct shell *shell, const struct shell_command *command,
                               const int streams[3], pid_t *pid)
{
    *pid = fork();
    if (*pid)
        return *pid < 0 ? error_from_errno(command->text, "start it") : NULL;
    setsid();
    for (int fd = 0; fd < 3 && streams[fd] >= 0; fd++)
        dup2(streams[fd], fd);
    pthread_sigmask(SIG_SETMASK, &shell->old_mask, NULL);
    command->body(command->context);
    _exit(0);
}

// The shell's background jobs ignore SIGINT, so they get SIGTERM whatever we got. `all` is as for
// kill(). `status` is NULL if the command itself has ended.
static void end_group(struct shell *shell, pid_t all, int *status)
{
    pid_t pid = abs(all);
    if (kill(all, SIGTERM) && status) // It has no group of its own yet.
        kill(all = pid, SIGTERM);
    double deadline = seconds_now() + SECONDS_TO_END;
    while (!kill(all, 0) && seconds_now() < deadline) {
        await_signal(shell, 0.01);
        if (status && waitpid(pid, status, WNOHANG))
            status = NULL;
    }
    if (status || all < 0)
        kill(all, SIGKILL);
    if (status)
        waitpid(pid, status, 0);
}

static void await_command(struct shell *shell, const struct shell_command *command, pid_t pid,
                          double started, struct shell_outcome *out)
{
    double deadline = command->time_limit > 0 ? started + command->time_limit : INFINITY;
    while (!waitpid(pid, &out->status, WNOHANG)) {
        out->timed_out = seconds_now() >= deadline;
        if (out->timed_out || shell->interrupted_by) {
            end_group(shell, command->in_foreground ? pid : -pid, &out->status);
            out->status = SIGTERM; // Even if it took that well.
            break;
        }
        await_signal(shell, deadline - seconds_now());
    }
    out->seconds = seconds_now() - started;
    // A server that a failed script has left would answer in the place of the next build's.
    if (out->status && !out->timed_out && !shell->interrupted_by && !command->in_foreground)
        end_group(shell, -pid, NULL);
}

struct error *shell_run(struct shell *shell, const struct shell_command *command,
                        struct shell_outcome *out)
{
    *out = (struct shell_outcome){0};
    TRY(shell_check(shell));
    int streams[3] = {-1, -1, -1};
    variable_list environment = {0};
    struct error *error = make_environment(command->variables, &environment);
    if (!error && !command->in_foreground)
        error = open_streams(command, streams);
    pid_t pid = 0;
    double started = seconds_now();
    if (!error)
        error = command->body ? fork_body(shell, command, streams, &pid)
                              : spawn(shell, command, streams, (char **)environment.items, &pid);
    if (!error)
        await_command(shell, command, pid, started, out);
    for (int fd = 0; fd < 3 && streams[fd] >= 0; fd++)
        close(streams[fd]);
    VEC_FREE(&environment);
    return error ? error : shell_check(shell);
}

const char *shell_failure(struct shell_outcome outcome, char text[FAILURE_TEXT_SIZE])
{
    if (outcome.timed_out)
        snprintf(text, FAILURE_TEXT_SIZE, "had not ended after %.0f s", outcome.seconds);
    else if (WIFSIGNALED(outcome.status))
        snprintf(text, FAILURE_TEXT_SIZE, "was killed by signal %d", WTERMSIG(outcome.status));
    else
        snprintf(text, FAILURE_TEXT_SIZE, "exited with %d", WEXITSTATUS(outcome.status));
    return text;
}
