#include "record/tracer/privileged_exec.h"

#include "burst/system.h"
#include "record/tracer/proc.h"

#include <limits.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { PATIENCE = 1000000000 };

static bool grants_rights(const char *path, struct stat *file)
{
    return !stat(path, file) && (file->st_mode & (S_ISUID | S_ISGID) ||
                                 getxattr(path, "security.capability", NULL, 0) > 0);
}

static uint64_t auxiliary_value(pid_t tid, uint64_t type)
{
    struct buffer text = {0};
    proc_read(&text, "%d/auxv", tid);
    struct cursor c = cursor_at((struct bytes){(const uint8_t *)text.items, text.count}, 0);
    while (cursor_left(&c) && cursor_u64(&c) != type)
        cursor_skip(&c, sizeof type);
    uint64_t value = cursor_u64(&c);
    buffer_deinit(&text);
    return value;
}

// There is nothing to go back to, so the name must be certain to lead to the same file.
static bool names_file(pid_t tid, uint64_t name, const struct stat *file)
{
    char text[PATH_MAX] = "", path[PROC_PATH_SIZE + PATH_MAX];
    proc_peek(tid, name, text, sizeof text - 1); // It is the last thing on the stack.
    snprintf(path, sizeof path, "/proc/%d/%s/%s", tid, *text == '/' ? "root" : "cwd", text);
    struct stat named;
    return !stat(path, &named) && named.st_ino == file->st_ino && named.st_dev == file->st_dev;
}

// The address after an instruction that calls the system.
static uint64_t after_call_in_vdso(pid_t tid)
{
    enum { LENGTH = sizeof CPU_CALL_INSTRUCTION - 1, MOST_SEARCHED = 4 * PAGE };
    uint64_t vdso = auxiliary_value(tid, AT_SYSINFO_EHDR);
    char page[PAGE];
    for (uint64_t at = vdso; at < vdso + MOST_SEARCHED && proc_peek(tid, at, page, PAGE);
         at += PAGE) {
        const char *found = memmem(page, PAGE, CPU_CALL_INSTRUCTION, LENGTH);
        if (found)
            return at + (uint64_t)(found - page) + LENGTH;
    }
    return 0;
}

void repeat_privileged_exec(struct hold *hold)
{
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/exe", hold->tid);
    struct stat file;
    if (!grants_rights(path, &file))
        return;
    uint64_t name = auxiliary_value(hold->tid, AT_EXECFN), after = after_call_in_vdso(hold->tid);
    // Under root, the rights have been given.
    if (!geteuid() || !after || !names_file(hold->tid, name, &file))
        return;
    hold_resume(hold, true);
    if (hold_wait(hold, PATIENCE) != STOP_CALL || !hold_state(hold))
        return;
    // The stack holds the number of arguments, then those and the environment, each ended by NULL.
    uint64_t sp = cpu_innermost_frame(&hold->state).registers[CPU_CFI_SP], count;
    if (proc_peek(hold->tid, sp, &count, sizeof count))
        cpu_start_call(hold->tid, &hold->state, after,
                       &(struct system_call){SYS_execve, {name, sp + 8, sp + 8 * (count + 2)}, 0});
    hold->stop = STOP_EXEC;
}
