// Programs that a careless recorder would disturb. The argument names one. Each computes in spin()
// or hot(), and prints what it saw.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <threads.h>
#include <ucontext.h>
#include <unistd.h>

static volatile unsigned long sink;
static volatile sig_atomic_t caught;
static char **arguments;

// Reading a CPU clock lets the scheduler switch threads. On a busy machine, a thread that kept
// doing so could miss every one of the kernel's ticks, and so get no samples.
static long cpu_milliseconds(void)
{
    struct rusage used;
    struct timeval sum;
    getrusage(RUSAGE_THREAD, &used);
    timeradd(&used.ru_utime, &used.ru_stime, &sum);
    return sum.tv_sec * 1000 + sum.tv_usec / 1000;
}

#define FOR_MILLISECONDS(count) \
    for (long end = cpu_milliseconds() + (count); cpu_milliseconds() < end;)

__attribute__((noinline)) static void spin(long rounds)
{
    while (rounds--)
        if (rounds % 3)
            sink++;
}

// Tests look for samples here, so a habit calls it where they are hardest to get.
__attribute__((noinline)) static void hot(void)
{
    FOR_MILLISECONDS(120)
    for (int i = 0; i < 100000; i++)
        if (i % 3)
            sink++;
}

static void count_signal(int number)
{
    caught += number > 0;
}

static void *run_hot(void *result)
{
    hot();
    return result;
}

static void *run_idle(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static void small_thread(void)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    pthread_t thread;
    void *result;
    pthread_create(&thread, &attributes, run_hot, "result");
    pthread_join(thread, &result);
    sigpending(&all);
    printf("%s %d\n", (char *)result, sigisemptyset(&all));
}

static int run_c11(void *unused)
{
    return run_hot(unused) ? 0 : -7;
}

static void c11_thread(void)
{
    thrd_t thread;
    int result;
    thrd_create(&thread, run_c11, NULL);
    thrd_join(thread, &result);
    printf("%d\n", result);
}

static void setuid_and_cancel(void)
{
    pthread_t thread;
    void *result;
    pthread_create(&thread, NULL, run_idle, NULL);
    printf("%d\n", setuid(getuid()));
    pthread_cancel(thread);
    pthread_join(thread, &result);
    printf("%d\n", result == PTHREAD_CANCELED);
    hot();
}

static void forked(void)
{
    int status;
    FOR_MILLISECONDS(20) spin(9999);
    if (!fork())
        _exit(run_hot(NULL) ? 0 : 5);
    wait(&status);
    printf("%d\n", status);
}

static void executed(void)
{
    FOR_MILLISECONDS(20) spin(9999);
    execl(arguments[0], arguments[0], "closed_files", NULL);
}

static void closed_files(void)
{
    printf("%d\n", open("/dev/null", O_RDONLY));
    closefrom(3);
    close(0);
    errno = EDOM;
    hot();
    printf("%d %d\n", errno, fcntl(3, F_GETFD));
}

static void blocking_calls(void)
{
    int interrupted = 0;
    static char bytes[4 << 20];
    int zero = open("/dev/zero", O_RDONLY);
    FOR_MILLISECONDS(120)
    {
        interrupted += read(zero, bytes, sizeof bytes) != sizeof bytes;
        interrupted += nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL) || poll(NULL, 0, 0);
    }
    printf("%d\n", interrupted);
    hot();
}

static void on_timer(union sigval value)
{
    caught += value.sival_int;
}

static void own_signals(void)
{
    for (int number = 1; number <= SIGRTMAX; number++)
        signal(number, count_signal);
    FOR_MILLISECONDS(30) spin(9999);
    printf("%d\n", caught);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 5000}, NULL);
    while (caught < 1)
        spin(9999);
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = on_timer,
                             .sigev_value.sival_int = 1};
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1000}, NULL);
    while (caught < 2)
        spin(9999);
    hot();
    printf("%d\n", caught);
}

static char *guarded(size_t size)
{
    char *area =
        mmap(NULL, size + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(area, 4096, PROT_NONE);
    return area + 4096;
}

static stack_t alternate;

static void on_alternate_stack(int number)
{
    char here;
    caught = number && (size_t)(&here - (char *)alternate.ss_sp) < alternate.ss_size;
    FOR_MILLISECONDS(40) spin(9999);
}

static void alternate_stack(void)
{
    stack_t seen;
    struct sigaction action = {.sa_handler = on_alternate_stack, .sa_flags = SA_ONSTACK};
    alternate.ss_size = (size_t)sysconf(_SC_MINSIGSTKSZ) + 1500;
    alternate.ss_sp = guarded(alternate.ss_size);
    cpu_milliseconds();
    sigaltstack(&alternate, &seen);
    printf("%d %zu\n", seen.ss_flags, seen.ss_size);
    sigaction(SIGUSR1, &action, NULL);
    raise(SIGUSR1);
    sigaction(SIGUSR1, NULL, &action);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &seen);
    printf("%d %d %lx\n", caught, seen.ss_sp == alternate.ss_sp, action.sa_mask.__val[0]);
    hot();
}

__attribute__((noinline)) static void set_local_signal_stack(void)
{
    char stack[16384];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
}

__attribute__((noinline)) static int bytes_changed_by_hot(void)
{
    volatile char bytes[20000] = {0};
    int changed = 0;
    hot();
    for (size_t i = 0; i < sizeof bytes; i++)
        changed += bytes[i] != 0;
    return changed;
}

// No handler uses these two stacks, so the program is right.
static void dead_signal_stack(void)
{
    set_local_signal_stack();
    printf("%d\n", bytes_changed_by_hot());
}

static void freed_signal_stack(void)
{
    stack_t stack = {.ss_sp = guarded(1 << 16), .ss_size = 1 << 16};
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal, .sa_flags = SA_ONSTACK},
              NULL);
    sigaltstack(&stack, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    mprotect(stack.ss_sp, stack.ss_size, PROT_NONE);
    printf("%d\n", bytes_changed_by_hot());
}

static void *await_signal(void *ready)
{
    alternate = (stack_t){.ss_sp = guarded(1 << 16), .ss_size = 1 << 16};
    sigaltstack(&alternate, NULL);
    pthread_barrier_wait(ready);
    pthread_barrier_wait(ready);
    return NULL;
}

static void late_signal_handler(void)
{
    pthread_t thread;
    pthread_barrier_t ready;
    struct sigaction action = {.sa_handler = on_alternate_stack, .sa_flags = SA_ONSTACK};
    pthread_barrier_init(&ready, NULL, 2);
    pthread_create(&thread, NULL, await_signal, &ready);
    pthread_barrier_wait(&ready);
    sigaction(SIGUSR1, &action, NULL);
    pthread_kill(thread, SIGUSR1);
    pthread_barrier_wait(&ready);
    pthread_join(thread, NULL);
    printf("%d\n", caught);
    hot();
}

static jmp_buf before_fault;

static void jump_back(int number)
{
    _longjmp(before_fault, number);
}

static void *fault_and_compute(void *nowhere)
{
    if (alternate.ss_size)
        sigaltstack(&alternate, NULL);
    if (!_setjmp(before_fault))
        *(volatile int *)nowhere = 1;
    hot();
    caught = 1;
    return run_idle(NULL);
}

// setgid() waits until every thread has handled the C library's own signal.
static void jump_with_flags(int flags)
{
    pthread_t thread;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = jump_back, .sa_flags = flags}, NULL);
    pthread_create(&thread, NULL, fault_and_compute, NULL);
    while (!caught)
        usleep(1000);
    printf("%d\n", setgid(getgid()));
}

static void jump_from_handler(void)
{
    jump_with_flags(SA_ONSTACK);
}

static void jump_from_small_stack(void)
{
    alternate = (stack_t){.ss_sp = guarded(1 << 14), .ss_size = 1 << 14};
    jump_with_flags(SA_ONSTACK | SA_NODEFER);
}

static void *outlive(void *thread)
{
    printf("%d\n", pthread_join((pthread_t)thread, NULL));
    return run_hot(NULL);
}

static void main_thread_leaves(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, outlive, (void *)pthread_self());
    pthread_exit(NULL);
}

static void whole_system_calls(void)
{
    static char block[1 << 20];
    int ends[2], cut = pipe(ends), poller = epoll_create1(0);
    if (!fork()) {
        close(ends[1]);
        while (read(ends[0], block, sizeof block) > 0)
            continue;
        _exit(0);
    }
    for (int round = 0; round < 300; round++) {
        spin(100000);
        cut += write(ends[1], block, sizeof block) != sizeof block;
        cut += epoll_wait(poller, &(struct epoll_event){0}, 1, 1) < 0;
    }
    printf("%d\n", cut);
    hot();
}

static void tiny_coroutine(void)
{
    static ucontext_t outer, inner;
    cpu_milliseconds();
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = guarded(512), .ss_size = 512};
    inner.uc_link = &outer;
    makecontext(&inner, hot, 0);
    printf("%d\n", swapcontext(&outer, &inner));
}

static sigjmp_buf recovery;

static void recover(int number)
{
    siglongjmp(recovery, number);
}

// A burst that starts in spin() runs into each of these before the program does.
static void faults(void)
{
    static volatile int zero, lowest = INT_MIN, minus_one = -1;
    static volatile unsigned kind, seen;
    char *page = guarded(4096);
    signal(SIGSEGV, recover);
    signal(SIGFPE, recover);
    signal(SIGILL, recover);
    FOR_MILLISECONDS(250)
    {
        int number = sigsetjmp(recovery, 1);
        if (number) {
            seen |= 1U << number;
            continue;
        }
        spin(400);
        switch (kind++ % 8) {
        case 0:
            sink = *(volatile unsigned char *)(page - 1);
            break;
        case 1:
            *(volatile char *)"constant" = 0;
            break;
        case 2:
            sink = lowest / zero;
            break;
        case 3:
            sink = lowest / minus_one;
            break;
        case 4:
            __asm__ volatile("movaps (%0), %%xmm0" ::"r"(page + 1) : "xmm0");
            break;
        case 5:
            ((void (*)(void))page)();
            break;
        case 6:
            __asm__ volatile("ldmxcsr %0" ::"m"(minus_one));
            break;
        default:
            __builtin_trap();
        }
        puts("no fault");
    }
    printf("%x\n", seen);
    hot();
}

static void generated_code(void)
{
    // mov $COUNT, %ecx; 1: dec %ecx; jnz 1b; mov $RESULT, %eax; ret
    static const unsigned char loop[] = {0xb9, 0,    1, 0, 0, 0xff, 0xc9, 0x75,
                                         0xfc, 0xb8, 0, 0, 0, 0,    0xc3};
    // NOLINTBEGIN(clang-analyzer-security.MmapWriteExec): as a JIT compiler does.
    unsigned char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    // NOLINTEND(clang-analyzer-security.MmapWriteExec)
    int wrong = 0;
    memcpy(code, loop, sizeof loop);
    FOR_MILLISECONDS(80)
    for (int i = 0; i < 256; i++) {
        code[10] = (unsigned char)i;
        wrong += ((int (*)(void))code)() != i;
    }
    printf("%d\n", wrong);
    hot();
}

static void *churn(void *unused)
{
    FOR_MILLISECONDS(150)
    {
        void *library = dlopen("libz.so.1", RTLD_NOW);
        unsigned long (*sum)(unsigned long, const char *, unsigned) = dlsym(library, "adler32");
        char *bytes = guarded(1 << 16);
        sink = sum(1, bytes, 1 << 16);
        munmap(bytes - 4096, (1 << 16) + 4096);
        dlclose(library);
    }
    return unused;
}

static void unloading(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, churn, NULL);
    churn(NULL);
    printf("%d\n", pthread_join(thread, NULL));
    hot();
}

static void float_traps(void)
{
    hot();
    feenableexcept(FE_DIVBYZERO);
    FOR_MILLISECONDS(200) spin(9999);
    puts("done");
}

static void sandbox(void)
{
    hot();
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
    spin(50000000);
    syscall(SYS_exit, write(STDOUT_FILENO, "done\n", 5));
}

// All threads are killed for one call, which the program never makes.
static void forbid(unsigned call)
{
    struct sock_filter code[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                 BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
                                 BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                 BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {sizeof code / sizeof *code, code};
    syscall(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    printf("%ld\n",
           syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter));
    fflush(stdout);
}

static void no_sigreturn(void)
{
    hot();
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    forbid(SYS_rt_sigreturn);
    FOR_MILLISECONDS(40) spin(9999);
}

static void filter_and_exec(void)
{
    hot();
    forbid(SYS_process_vm_readv);
    execl("/bin/echo", "echo", "done", NULL);
}

static void filter_by_syscall(void)
{
    hot();
    forbid(SYS_process_vm_readv);
    FOR_MILLISECONDS(40) spin(9999);
}

static void filtered_threads(void)
{
    pthread_t thread;
    hot();
    pthread_create(&thread, NULL, run_hot, NULL);
    usleep(20000);
    forbid(SYS_timer_delete);
    forbid(SYS_process_vm_readv);
    pthread_join(thread, NULL);
}

static void crash(void)
{
    hot();
    *(volatile int *)sink = 0;
}

// Says when it is ready, and computes until a signal comes; then it says how many came.
static void serve(void)
{
    signal(SIGINT, count_signal);
    signal(SIGTERM, count_signal);
    hot();
    puts("ready");
    fflush(stdout);
    while (!caught)
        spin(9999);
    usleep(300000);
    printf("%d\n", caught);
    exit(3);
}

int main(int argc, char **argv)
{
#define HABIT(name)                     \
    if (!strcmp(argv[argc - 1], #name)) \
    name()
    arguments = argv;
    HABIT(hot);
    HABIT(small_thread);
    HABIT(c11_thread);
    HABIT(setuid_and_cancel);
    HABIT(forked);
    HABIT(executed);
    HABIT(closed_files);
    HABIT(blocking_calls);
    HABIT(own_signals);
    HABIT(alternate_stack);
    HABIT(dead_signal_stack);
    HABIT(freed_signal_stack);
    HABIT(late_signal_handler);
    HABIT(jump_from_handler);
    HABIT(jump_from_small_stack);
    HABIT(main_thread_leaves);
    HABIT(whole_system_calls);
    HABIT(tiny_coroutine);
    HABIT(faults);
    HABIT(generated_code);
    HABIT(unloading);
    HABIT(float_traps);
    HABIT(sandbox);
    HABIT(no_sigreturn);
    HABIT(filter_and_exec);
    HABIT(filter_by_syscall);
    HABIT(filtered_threads);
    HABIT(crash);
    HABIT(serve);
    return 0;
}
