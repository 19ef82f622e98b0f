#include "record/tracer/census.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <time.h>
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

// The first figure of schedstat is in nanoseconds.
static void ask_time(struct census *census, struct traced_program *program,
                     struct traced_thread *thread)
{
    const char *text = proc_read(&census->text, "%d/task/%d/schedstat", program->pid, thread->tid);
    double ran = fmax((double)strtoull(text, NULL, 10) / 1e9, thread->ran);
    if (!thread->is_new) {
        thread->ledger.balance += ran - thread->ran;
        program->explained += ran - thread->ran;
    }
    thread->ran = ran;
}

// What no old thread has run, new ones and those that have ended must have.
static void credit_newcomers(struct traced_program *program)
{
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid(program->pid, &clock) || clock_gettime(clock, &time))
        return;
    double ran = (double)time.tv_sec + (double)time.tv_nsec / 1e9;
    if (program->walks++)
        program->newcomers.balance += ran - program->ran - program->explained;
    program->ran = ran;
    program->explained = 0;
}

struct ledger *census_ledger(struct census *census, struct traced_program *program,
                             struct traced_thread *thread)
{
    if (thread->is_new)
        return program->walks > 1 ? &program->newcomers : NULL;
    ask_time(census, program, thread);
    return thread->ran > 0 ? &thread->ledger : NULL; // A kernel may keep no such figures.
}

// Threads are listed in the order of their birth, so the search goes on from `*next`.
static struct traced_thread known_thread(const traced_threads *known, size_t *next, pid_t tid)
{
    for (size_t i = *next; i < known->count; i++)
        if (known->items[i].tid == tid) {
            *next = i + 1;
            return (struct traced_thread){tid, false, known->items[i].ran, known->items[i].ledger};
        }
    return (struct traced_thread){tid, .is_new = true};
}

static struct error *add_listed(struct census *census, struct traced_program *program, DIR *tasks)
{
    size_t next = 0;
    for (const struct dirent *entry; (entry = readdir(tasks));) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (!tid)
            continue;
        TRY_ALLOC(VEC_PUSH(&census->listed, known_thread(&program->threads, &next, tid)));
        ask_time(census, program, &VEC_LAST(&census->listed));
        TRY(add_children(census, program->pid, tid));
    }
    return NULL;
}

static struct error *list_threads(struct census *census, struct traced_program *program)
{
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task", program->pid);
    census->listed.count = 0;
    DIR *tasks = opendir(path);
    if (!tasks)
        return errno == ENOENT || errno == ESRCH || errno == EACCES || errno == EPERM
                   ? NULL
                   : error_from_errno(path, "list the threads");
    struct error *error = add_listed(census, program, tasks);
    closedir(tasks);
    return error;
}

static bool is_zombie(struct census *census, pid_t pid)
{
    struct thread_facts facts;
    return census->listed.count == 1 &&
           (!proc_thread_facts(&census->text, pid, pid, &facts) || facts.state == 'Z');
}

static struct error *walk(struct census *census)
{
    if (census->passed_over)
        TRY(add_children(census, getpid(), gettid()));
    for (size_t i = 0; i < census->programs.count; i++) {
        struct traced_program *program = census->programs.items[i];
        TRY(list_threads(census, program));
        credit_newcomers(program);
        if (is_zombie(census, program->pid))
            census->listed.count = 0;
        traced_threads spare = program->threads;
        program->threads = census->listed;
        census->listed = spare;
    }
    return NULL;
}

static void destroy_program(struct traced_program *program)
{
    address_space_deinit(&program->space);
    VEC_FREE(&program->threads);
    free(program);
}

// Only after the walk, in which a parent that has not waited for them would bring them back.
static void forget_ended(struct census *census)
{
    size_t kept = 0;
    for (size_t i = 0; i < census->programs.count; i++)
        if (census->programs.items[i]->threads.count)
            census->programs.items[kept++] = census->programs.items[i];
        else
            destroy_program(census->programs.items[i]);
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

struct error *census_restart(struct census *census)
{
    TRY(census_update(census, 0));
    for (size_t i = 0; i < census->programs.count; i++) {
        struct traced_program *program = census->programs.items[i];
        program->newcomers.balance = 0;
        for (size_t k = 0; k < program->threads.count; k++)
            program->threads.items[k].ledger.balance = 0;
    }
    return NULL;
}

void census_deinit(struct census *census)
{
    for (size_t i = 0; i < census->programs.count; i++)
        destroy_program(census->programs.items[i]);
    VEC_FREE(&census->programs);
    VEC_FREE(&census->listed);
    buffer_deinit(&census->text);
}
