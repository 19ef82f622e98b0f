// Computes, and then prints the number of each signal that comes. It obeys lines of its input: a
// positive number is a signal for itself, a negative one for its group, and 0 asks for an echo.
// With an argument it leaves the stop signals alone.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static volatile unsigned sink;

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    dprintf(STDOUT_FILENO, "%d\n", info->si_code == SI_QUEUE ? info->si_value.sival_int : number);
}

int main(int argc, char **argv)
{
    (void)argv;
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&action.sa_mask);
    for (int number = 1; number < NSIG; number++)
        if (argc == 1 || number < SIGCONT || number > SIGTTOU)
            sigaction(number, &action, NULL);
    while (clock() < CLOCKS_PER_SEC / 3)
        for (int i = 0; i < 5000000; i++)
            sink = i;
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    for (char line[16]; fgets(line, sizeof line, stdin);) {
        int number = (int)strtol(line, NULL, 10);
        if (number)
            kill(number > 0 ? getpid() : 0, abs(number));
        else
            dprintf(STDOUT_FILENO, "0\n");
    }
    return 5;
}
