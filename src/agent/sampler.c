#include "agent/sampler.h"

#include "agent/decoder.h"
#include "agent/libc.h"
#include "agent/objects.h"
#include "agent/sandbox.h"
#include "agent/signal_frame.h"
#include "base/numbers.h"
#include "burst/burst.h"
#include "burst/system.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>

enum {
    MAX_WORKSPACES = 64,
    STACK_SIZE = 128 << 10,
    MAX_PERIODS = 3, // Enough for a kernel that ticks 100 times a second.
};

static struct ring *ring;
static uint64_t birth;
static char process_name[16];
static long seccomp_mode, first_user, first_group;
static _Atomic bool given_up;

// Threads share these, so that they share translations, and a new thread costs little.
static struct pool_entry {
    _Atomic bool busy;
    struct workspace *workspace;
    char *stack;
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

static void give_up(enum ring_problem problem)
{
    sampler_note_problem(problem);
    given_up = true;
}

static uint64_t take_field(const char **text)
{
    uint64_t number = take_decimal(text);
    *text += **text == ':';
    return number;
}

static struct ring *find_ring(const char *name)
{
    long id = (long)take_field(&name);
    uint64_t token = take_field(&name), harmless_depth = take_field(&name);
    struct shmid_ds status = {0};
    if (sandbox_depth() > harmless_depth || SYSTEM_CALL(shmctl, id, IPC_STAT, (long)&status) ||
        status.shm_segsz != sizeof *ring)
        return NULL;
    long address = SYSTEM_CALL(shmat, id);
    if (address < 0)
        return NULL;
    struct ring *found = (struct ring *)address;
    if (found->token == token && found->window != RING_AFTER)
        return found;
    SYSTEM_CALL(shmdt, address);
    return NULL;
}

bool sampler_attach(void)
{
    const char *name = getenv(RING_VARIABLE);
    if (!name || !(ring = find_ring(name)))
        return false;
    SYSTEM_CALL(madvise, (long)ring, sizeof *ring, MADV_DONTDUMP);
    ring->processes++;
    birth = clock_ns(CLOCK_MONOTONIC);
    SYSTEM_CALL(prctl, PR_GET_NAME, (long)process_name);
    seccomp_mode = SYSTEM_CALL(prctl, PR_GET_SECCOMP);
    first_user = SYSTEM_CALL(getuid, 0);
    first_group = SYSTEM_CALL(getgid, 0);
    if (!_dl_find_object || !__register_atfork)
        give_up(RING_OTHER_LIBC);
    else if (!objects_init_process())
        give_up(RING_NO_READING);
    else if (!decoder_load(ring->decoder_path) || !cpu_probe())
        give_up(RING_NO_DECODER);
    return !given_up;
}

bool sampler_wants_ticks(void)
{
    return !given_up && ring->window != RING_AFTER;
}

bool sampler_is_needed(void)
{
    if (!ring->standby)
        return true;
    if (SYSTEM_CALL(prctl, PR_GET_DUMPABLE) == 1 && SYSTEM_CALL(getuid, 0) == first_user &&
        SYSTEM_CALL(getgid, 0) == first_group)
        return false;
    ring->was_needed = true;
    return true;
}

void sampler_after_fork(void)
{
    birth = clock_ns(CLOCK_MONOTONIC);
    for (size_t i = 0; i < MAX_WORKSPACES; i++)
        if (pool[i].busy) { // Its thread is gone, and may have left it half changed.
            workspace_destroy(pool[i].workspace);
            pool[i].workspace = NULL;
            pool[i].busy = false;
        }
}

static bool fill_entry(struct pool_entry *entry)
{
    if (!entry->stack) {
        long address = SYSTEM_CALL(mmap, 0, STACK_SIZE, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
        entry->stack = address < 0 ? NULL : (char *)address;
    }
    return entry->stack && (entry->workspace || (entry->workspace = workspace_create()));
}

static void publish(const struct burst_output *burst)
{
    for (size_t i = 0; i < RING_SLOTS; i++) {
        uint32_t state = RING_FREE;
        if (ring->states[i] == RING_FREE &&
            atomic_compare_exchange_strong(&ring->states[i], &state, RING_CLAIMED)) {
            memcpy(&ring->slots[i], burst,
                   offsetof(struct burst_output, words) + burst->word_count * sizeof *burst->words);
            ring->states[i] = RING_FULL;
            return;
        }
    }
    ring->lost_bursts++;
}

static void record_burst(void *context)
{
    const struct tick *tick = context;
    struct own_program own;
    struct thread_state thread;
    own_program_init(&own);
    if (!signal_read_thread(tick->thread, &thread))
        return;
    struct burst_length length = {tick->periods * ring->burst_time, ring->system_call_time,
                                  ring->clock_time};
    struct burst_output *burst = burst_begin(tick->workspace, &own.program, length);
    if (burst_run(tick->workspace, &thread, 1) == BURST_FLOAT_TRAPS)
        sampler_note_problem(RING_FLOAT_TRAPS);
    burst_make_up(tick->workspace);
    if (!burst->word_count)
        return;
    burst->pid = (uint32_t)SYSTEM_CALL(getpid, 0);
    burst->tid = (uint32_t)own.program.tid;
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
        if (fill_entry(entry)) {
            struct tick tick = {entry->workspace, thread, periods};
            call_on_stack(&tick, record_burst, entry->stack + STACK_SIZE);
        } else {
            give_up(RING_NO_WORKSPACE);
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
        ring->credit_ns += (int64_t)periods * ring->earned_ns;
    return (int64_t)(hash_mix(birth, now) % RING_FULL_CREDIT_NS) < ring->credit_ns;
}

bool sampler_tick(const mcontext_t *thread, unsigned periods)
{
    // A filter that the hooks did not see may still let this call through.
    if (!given_up && SYSTEM_CALL(prctl, PR_GET_SECCOMP) != seccomp_mode)
        give_up(RING_SANDBOX);
    if (given_up)
        return false;
    if (ring->window != RING_OPEN)
        return ring->window == RING_BEFORE;
    if (!sampler_is_needed())
        return true;
    ring->sampled_ns += (uint64_t)periods * RING_PERIOD_NS;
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
