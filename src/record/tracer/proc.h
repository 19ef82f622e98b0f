// What /proc says of threads and of the machine. Any thread may vanish at any moment, so that is no
// error here.
#pragma once

#include "base/buffer.h"

#include <sys/types.h>

enum { PROC_PATH_SIZE = 80 };

// Replaces `text` with the file /proc/FORMAT, and returns it as a C string; empty if it has gone.
PRINTF_LIKE(2) const char *proc_read(struct buffer *text, const char *format, ...);

struct thread_facts {
    char name[16];
    char state;         // As ps shows it: R if it runs or waits for a CPU.
    bool is_young_fork; // Its process has not called exec, and has hardly run.
    int cpu;            // That it ran on last.
    uint64_t image_key; // The same for all threads of a process, and another after an exec.
};

bool proc_thread_facts(struct buffer *text, pid_t pid, pid_t tid, struct thread_facts *out);

// Signal N is bit N - 1.
struct thread_status {
    pid_t process, tracer;
    uid_t user;
    unsigned filters; // Of seccomp.
    uint64_t pending_on_thread, pending_on_process;
    uint64_t deliverable; // Pending on the thread or its process, and not blocked.
    uint64_t ignored;     // Also by default.
};

bool proc_thread_status(pid_t tid, struct thread_status *out);

// Whether the thread sleeps in a call that a child ends, as a shell does while its command runs.
bool proc_waits_for_child(pid_t tid);

struct machine_load {
    unsigned runnable;
    pid_t newest_pid;
};

struct machine_load proc_machine_load(struct buffer *text);

// Between our memory and a thread's. False, with errno, unless all of it was copied.
bool proc_peek(pid_t tid, uint64_t address, void *out, size_t size);
bool proc_poke(pid_t tid, uint64_t address, void *bytes, size_t size);

// Reading memory takes the same right as tracing, and cannot be noticed.
bool proc_memory_is_forbidden(pid_t tid);
