#include "record/tracer/census.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

// A thread is listed some time after it has got its number, and nothing tells of one's end.
enum { WALKS_AFTER_CHANGE = 2, UPDATES_BETWEEN_WALKS = 16 };

struct error *census_add(struct census *census, pid_t pid)
{
    for (size_t i = 0; i < census->programs.count; i++)
        if (census->programs.items[i]->pid == pid)
            return NULL;
    TRY_ALLOC(VEC_RESERVE(&census->programs, census->programs.count + 1));
    struct traced_program *program = calloc(1, sizeof *program);
    TRY_ALLOC(program);
    program->pid = pid;
    census->programs.items[census->programs.count++] = program;
    return NULL;
}

static struct error *add_children(struct census *census, pid_t pid, pid_t tid)
{
    const char *at = proc_read(&census->text, "%d/task/%d/children", pid, tid);
    for (;;) {
        char *end;
        pid_t child = (pid_t)strtol(at, &end, 10);
        if (end == at)
            return NULL;
        at = end;
        // We may be among the descendants of what we attach to.
        if (child != census->passed_over && child != getpid())
            TRY(census_add(census, child));
    }
}

static struct error *add_listed(struct census *census, struct traced_program *program, DIR *tasks)
{
    for (const struct dirent *entry; (entry = readdir(tasks));) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (!tid)
            continue;
        TRY_ALLOC(VEC_PUSH(&census->threads, (struct traced_thread){tid, program}));
        TRY(add_children(census, program->pid, tid));
    }
    return NULL;
}

static bool has_ended(struct census *census, pid_t pid, size_t threads)
{
    struct thread_facts facts;
    return !threads || (threads == 1 && (!proc_thread_facts(&census->text, pid, pid, &facts) ||
                                         facts.state == 'Z'));
}

static void destroy_program(struct traced_program *program)
{
    address_space_deinit(&program->space);
    free(program);
}

static struct error *add_threads(struct census *census, struct traced_program *program)
{
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task", program->pid);
    DIR *tasks = opendir(path);
    if (!tasks)
        return errno == ENOENT || errno == ESRCH || errno == EACCES || errno == EPERM
                   ? NULL
                   : error_from_errno(path, "list the threads");
    struct error *error = add_listed(census, program, tasks);
    closedir(tasks);
    return error;
}

static struct error *walk(struct census *census)
{
    census->threads.count = 0;
    if (census->passed_over)
        TRY(add_children(census, getpid(), gettid()));
    for (size_t i = 0; i < census->programs.count; i++) {
        struct traced_program *program = census->programs.items[i];
        size_t before = census->threads.count;
        TRY(add_threads(census, program));
        program->has_ended = has_ended(census, program->pid, census->threads.count - before);
        if (program->has_ended)
            census->threads.count = before;
    }
    return NULL;
}

// Only after the walk, in which a parent that has not waited for them would bring them back.
static void forget_ended(struct census *census)
{
    size_t kept = 0;
    for (size_t i = 0; i < census->programs.count; i++)
        if (census->programs.items[i]->has_ended)
            destroy_program(census->programs.items[i]);
        else
            census->programs.items[kept++] = census->programs.items[i];
    census->programs.count = kept;
}

struct error *census_update(struct census *census, pid_t newest_pid)
{
    census->calm_updates = newest_pid == census->newest_pid ? census->calm_updates + 1 : 0;
    census->newest_pid = newest_pid;
    if (census->calm_updates >= WALKS_AFTER_CHANGE && census->calm_updates % UPDATES_BETWEEN_WALKS)
        return NULL;
    TRY(walk(census));
    forget_ended(census);
    return NULL;
}

void census_deinit(struct census *census)
{
    for (size_t i = 0; i < census->programs.count; i++)
        destroy_program(census->programs.items[i]);
    VEC_FREE(&census->programs);
    VEC_FREE(&census->threads);
    buffer_deinit(&census->text);
}
