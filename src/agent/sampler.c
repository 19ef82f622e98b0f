#include "agent/sampler.h"

#include "agent/burst.h"
#include "agent/instruction.h"
#include "base/numbers.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>

enum {
    MAX_WORKSPACES = 64,
    MAX_PERIODS = 3,     // Enough for a kernel that ticks 100 times a second.
    COST_PER_MILLE = 20, // The share of the program's time that bursts may take.
};

static struct ring *ring;
static uint64_t birth;
static char process_name[16];
static _Atomic bool given_up;

// Threads share these, so that they share translations, and a new thread costs little.
static struct pool_entry {
    _Atomic bool busy;
    struct workspace *workspace;
} pool[MAX_WORKSPACES];

struct tick {
    struct workspace *workspace;
    const mcontext_t *thread;
    unsigned periods;
};

void sampler_note_problem(enum ring_problem problem)
{
    ring->problems |= 1U << problem;
}

void sampler_give_up(enum ring_problem problem)
{
    sampler_note_problem(problem);
    given_up = true;
}

static struct ring *find_ring(const char *name)
{
    char *end;
    int id = (int)strtol(name, &end, 10);
    struct shmid_ds status;
    if (*end != ':' || shmctl(id, IPC_STAT, &status) || status.shm_segsz != sizeof *ring)
        return NULL;
    struct ring *found = shmat(id, NULL, 0);
    if (found == MAP_FAILED)
        return NULL;
    if (found->token == strtoull(end + 1, NULL, 10) && found->window != RING_AFTER)
        return found;
    shmdt(found);
    return NULL;
}

bool sampler_attach(void)
{
    const char *name = getenv(RING_VARIABLE);
    if (!name || !(ring = find_ring(name)))
        return false;
    madvise(ring, sizeof *ring, MADV_DONTDUMP);
    ring->processes++;
    birth = clock_ns(CLOCK_MONOTONIC);
    SYSTEM_CALL(prctl, PR_GET_NAME, (long)process_name);
    objects_init_process();
    if (!memory_probe_kernel())
        sampler_give_up(RING_NO_READING);
    else if (!instruction_probe_cpu())
        sampler_give_up(RING_OTHER_DECODER);
    return !given_up;
}

bool sampler_wants_ticks(void)
{
    return !given_up && ring->window != RING_AFTER;
}

void sampler_after_fork(void)
{
    birth = clock_ns(CLOCK_MONOTONIC);
    for (size_t i = 0; i < MAX_WORKSPACES; i++)
        if (pool[i].busy) { // Its thread is gone, and may have left it half changed.
            if (pool[i].workspace)
                munmap(pool[i].workspace, sizeof(struct workspace));
            pool[i].workspace = NULL;
            pool[i].busy = false;
        }
}

static struct workspace *new_workspace(void)
{
    long address = SYSTEM_CALL(mmap, 0, sizeof(struct workspace), PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    if (address < 0)
        return NULL;
    struct workspace *workspace = (struct workspace *)address;
    SYSTEM_CALL(madvise, address, sizeof *workspace, MADV_NOHUGEPAGE);
    if (SYSTEM_CALL(mprotect, (long)workspace->machine.code, CODE_SIZE,
                    PROT_READ | PROT_WRITE | PROT_EXEC)) {
        SYSTEM_CALL(munmap, address, sizeof *workspace);
        return NULL;
    }
    workspace_init(workspace);
    return workspace;
}

static void publish(const struct ring_burst *burst)
{
    for (size_t i = 0; i < RING_SLOTS; i++) {
        uint32_t state = RING_FREE;
        if (ring->states[i] == RING_FREE &&
            atomic_compare_exchange_strong(&ring->states[i], &state, RING_CLAIMED)) {
            memcpy(&ring->slots[i], burst,
                   offsetof(struct ring_burst, words) + burst->word_count * sizeof *burst->words);
            ring->states[i] = RING_FULL;
            return;
        }
    }
    ring->lost_bursts++;
}

static void record_burst(void *context)
{
    const struct tick *tick = context;
    struct ring_burst *burst = &tick->workspace->output;
    burst->pid = (uint32_t)SYSTEM_CALL(getpid, 0);
    if (!burst_run(tick->workspace, tick->thread, tick->periods))
        return;
    burst->tid = (uint32_t)SYSTEM_CALL(gettid, 0);
    burst->birth = birth;
    burst->time = clock_ns(CLOCK_MONOTONIC);
    SYSTEM_CALL(prctl, PR_GET_NAME, (long)burst->thread_name);
    memcpy(burst->process_name, process_name, sizeof process_name);
    publish(burst);
}

static void record_in_free_workspace(const mcontext_t *thread, unsigned periods)
{
    for (struct pool_entry *entry = pool; entry < pool + MAX_WORKSPACES; entry++) {
        if (atomic_exchange(&entry->busy, true))
            continue;
        if (entry->workspace || (entry->workspace = new_workspace())) {
            struct tick tick = {entry->workspace, thread, periods};
            call_on_stack(&tick, record_burst,
                          tick.workspace->agent_stack + sizeof tick.workspace->agent_stack);
        } else {
            sampler_give_up(RING_NO_WORKSPACE);
        }
        entry->busy = false;
        return;
    }
}

// The program's time earns credit, and bursts spend it. As it runs low, ticks are skipped at
// random: skipping those right after a costly burst would be unfair to the code that runs then.
static bool can_afford_burst(unsigned periods, uint64_t now)
{
    if (ring->credit_ns < 2 * RING_FULL_CREDIT_NS)
        ring->credit_ns += (int64_t)periods * (RING_PERIOD_NS / 1000) * COST_PER_MILLE;
    return (int64_t)(hash_mix(birth, now) % RING_FULL_CREDIT_NS) < ring->credit_ns;
}

bool sampler_tick(const mcontext_t *thread, unsigned periods)
{
    if (given_up)
        return true;
    if (ring->window != RING_OPEN)
        return ring->window == RING_BEFORE;
    ring->sampled_ns += (uint64_t)periods * RING_PERIOD_NS;
    if (machine_sse_traps(thread->fpregs->mxcsr) || machine_x87_traps(thread->fpregs->cwd)) {
        sampler_note_problem(RING_FLOAT_TRAPS);
        return true;
    }
    periods = MIN(periods, MAX_PERIODS);
    uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (can_afford_burst(periods, start)) {
        record_in_free_workspace(thread, periods);
        uint64_t cost = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
        // A virtual machine's pause counts as CPU time, and one would stop sampling for seconds.
        ring->credit_ns -= (int64_t)MIN(cost, RING_PERIOD_NS);
        ring->agent_ns += cost;
    }
    return true;
}
