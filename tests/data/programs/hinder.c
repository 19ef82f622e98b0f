// Runs a command as if on a poor file system: hinder HINDRANCE... -- COMMAND...
//
//     named        there is no O_TMPFILE
//     stall        a large write to a file never returns
//     errno=N      a large write to a file fails with that code
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ELSE_SKIP(test, value, count) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, count)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)

// Acts on a system call if its third argument passes the test, and its first is at least 3.
static int hinder(int call, int test, unsigned value, unsigned action, unsigned flags)
{
    struct sock_filter code[] = {
        LOAD(nr),      ELSE_SKIP(BPF_JEQ, call, 5), LOAD(args[0]),  ELSE_SKIP(BPF_JGE, 3, 3),
        LOAD(args[2]), ELSE_SKIP(test, value, 1),   RETURN(action), RETURN(SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof code / sizeof *code, code};
    int result = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
    if (result < 0)
        abort();
    return result;
}

int main(int argc, char **argv)
{
    (void)argc;
    enum { LARGE = 8192 };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    while (strcmp(*++argv, "--") != 0) {
        if (!strcmp(*argv, "named"))
            hinder(SYS_openat, BPF_JSET, O_TMPFILE & ~O_DIRECTORY, SECCOMP_RET_ERRNO | EOPNOTSUPP,
                   0);
        else if (!strcmp(*argv, "stall")) // The command inherits the listener, and never answers.
            dup(hinder(SYS_write, BPF_JGE, LARGE, SECCOMP_RET_USER_NOTIF,
                       SECCOMP_FILTER_FLAG_NEW_LISTENER));
        else
            hinder(SYS_write, BPF_JGE, LARGE, SECCOMP_RET_ERRNO | atoi(*argv + strlen("errno=")),
                   0);
    }
    execvp(argv[1], argv + 1);
    return 127;
}
