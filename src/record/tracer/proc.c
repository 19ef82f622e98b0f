#include "record/tracer/proc.h"

#include "base/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

const char *proc_read(struct buffer *text, const char *format, ...)
{
    enum { CHUNK = 4096 };
    char path[PROC_PATH_SIZE] = "/proc/";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path + strlen(path), sizeof path - strlen(path), format, arguments);
    va_end(arguments);
    text->count = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    for (ssize_t got = fd >= 0; got > 0 && VEC_RESERVE(text, text->count + CHUNK);) {
        got = read(fd, text->items + text->count, CHUNK);
        text->count += (size_t)MAX(got, 0);
    }
    if (fd >= 0)
        close(fd);
    return buffer_string(text);
}

bool proc_thread_facts(struct buffer *text, pid_t pid, pid_t tid, struct thread_facts *out)
{
    // As proc_pid_stat(5) numbers them.
    enum {
        STATE = 3,
        FLAGS = 9,
        USER_TICKS = 14,
        CODE_START = 26,
        STACK_START = 28,
        PROCESSOR = 39
    };
    enum { PF_FORKNOEXEC = 0x40, YOUNG_TICKS = 5 };
    const char *line = proc_read(text, "%d/task/%d/stat", pid, tid);
    const char *name = strchr(line, '('), *at = strrchr(line, ')'); // A name may hold either.
    if (!name || !at || strlen(at) < 3)
        return false;
    *out = (struct thread_facts){.state = at[2], .image_key = (uint64_t)pid};
    snprintf(out->name, sizeof out->name, "%.*s", (int)(at - name - 1), name + 1);
    at += 3;
    for (int field = STATE + 1; field <= PROCESSOR; field++) {
        char *end;
        uint64_t value = strtoull(at, &end, 10);
        at = end;
        if (field == FLAGS)
            out->is_young_fork = value & PF_FORKNOEXEC && tid == pid;
        else if (field == USER_TICKS)
            out->is_young_fork &= value < YOUNG_TICKS;
        else if (field >= CODE_START && field <= STACK_START)
            out->image_key = hash_mix(out->image_key, value);
        else if (field == PROCESSOR)
            out->cpu = (int)value;
    }
    return true;
}

static uint64_t status_field(const char *text, const char *label, int base)
{
    const char *at = strstr(text, label);
    return at ? strtoull(at + strlen(label), NULL, base) : 0;
}

bool proc_thread_status(pid_t tid, struct thread_status *out)
{
    const uint64_t ignored_by_default =
        1U << (SIGCHLD - 1) | 1U << (SIGCONT - 1) | 1U << (SIGURG - 1) | 1U << (SIGWINCH - 1);
    struct buffer buffer = {0};
    const char *text = proc_read(&buffer, "%d/status", tid);
    uint64_t pending = status_field(text, "\nSigPnd:", 16);
    uint64_t shared = status_field(text, "\nShdPnd:", 16);
    *out = (struct thread_status){
        .process = (pid_t)status_field(text, "\nTgid:", 10),
        .tracer = (pid_t)status_field(text, "\nTracerPid:", 10),
        .user = (uid_t)status_field(text, "\nUid:", 10),
        .filters = (unsigned)status_field(text, "\nSeccomp_filters:", 10),
        .pending_on_thread = pending,
        .pending_on_process = shared,
        .deliverable = (pending | shared) & ~status_field(text, "\nSigBlk:", 16),
        .ignored = status_field(text, "\nSigIgn:", 16) |
                   (ignored_by_default & ~status_field(text, "\nSigCgt:", 16))};
    bool found = *text;
    buffer_deinit(&buffer);
    return found;
}

// "0.10 0.20 0.30 RUNNABLE/ALL NEWEST"
struct machine_load proc_machine_load(struct buffer *text)
{
    const char *line = proc_read(text, "loadavg"), *slash = strchr(line, '/');
    if (!slash)
        return (struct machine_load){0};
    const char *first = memrchr(line, ' ', (size_t)(slash - line)), *last = strrchr(line, ' ');
    return (struct machine_load){first ? (unsigned)strtoul(first, NULL, 10) : 0,
                                 last ? (pid_t)strtol(last, NULL, 10) : 0};
}

bool proc_peek(pid_t tid, uint64_t address, void *out, size_t size)
{
    struct iovec to = {out, size}, from = {(void *)address, size};
    return process_vm_readv(tid, &to, 1, &from, 1, 0) == (ssize_t)size;
}

bool proc_poke(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    struct iovec from = {bytes, size}, to = {(void *)address, size};
    return process_vm_writev(tid, &from, 1, &to, 1, 0) == (ssize_t)size;
}

bool proc_memory_is_forbidden(pid_t tid)
{
    char byte;
    return !proc_peek(tid, 0, &byte, 1) && errno == EPERM;
}

// The file starts with the call's number, or says "running".
bool proc_waits_for_child(pid_t tid)
{
    struct buffer text = {0};
    long call = strtol(proc_read(&text, "%d/syscall", tid), NULL, 10);
    buffer_deinit(&text);
    return call == SYS_wait4 || call == SYS_waitid;
}
