#include "record/preload.h"

#include "agent/ring.h"
#include "agent/sandbox.h"
#include "record/agent_file.h"
#include "record/call_time.h"

#include <Zydis/Zydis.h>
#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <unistd.h>

struct preload {
    struct ring *ring;
    int ring_id;
    VEC(char *) environment;   // The first two strings are ours.
    struct burst_output burst; // A copy, which the program cannot change while it is checked.
    bool saw_whole_run;
};

static const char *const problem_messages[RING_PROBLEM_COUNT] = {
    [RING_NO_TIMER] =
        "a thread could not be given a timer and a signal stack; raise ulimit -i or -v",
    [RING_NO_WORKSPACE] = "a process could not map 20 MB of executable memory; raise ulimit -v, or "
                          "use --mode=plain",
    [RING_NO_READING] = "a process may not call process_vm_readv on itself; allow that in its "
                        "sandbox, or use --mode=plain",
    [RING_NO_DECODER] = "a process could not load csprof's Zydis library; use --mode=plain",
    [RING_OTHER_LIBC] = "a process runs with musl, or with a glibc before 2.35; use --mode=plain",
    [RING_FLOAT_TRAPS] = "a thread ran with floating-point traps on; build without -ffpe-trap or "
                         "feenableexcept, or use --mode=plain",
    [RING_SANDBOX] = "a process began to sandbox itself; turn its sandbox off, or use --mode=plain",
};

static struct error *create_ring(struct preload *p)
{
    p->ring_id = shmget(IPC_PRIVATE, sizeof *p->ring, SHM_NORESERVE | 0600);
    void *address = p->ring_id < 0 ? MAP_FAILED : shmat(p->ring_id, NULL, 0);
    struct error *error =
        address == MAP_FAILED ? error_from_errno("System V shared memory", "get 64 MB") : NULL;
    shmctl(p->ring_id, IPC_RMID, NULL); // It goes with its last user; Linux lets others join still.
    TRY(error);
    p->ring = address;
    p->ring->credit_ns = RING_FULL_CREDIT_NS;
    struct call_time time = call_time_measure(1);
    p->ring->system_call_time = time.in_all;
    p->ring->clock_time = time.of_clock;
    if (getrandom(&p->ring->token, sizeof p->ring->token, 0) < 0)
        return error_from_errno("random numbers", "get any");
#ifndef ZYDIS_STATIC_BUILD
    // If there is no such path, the agent will say so.
    Dl_info decoder;
    if (!dladdr(ZydisMnemonicGetString(ZYDIS_MNEMONIC_NOP), &decoder) ||
        !realpath(decoder.dli_fname, p->ring->decoder_path))
        p->ring->decoder_path[0] = '\0';
#endif
    return NULL;
}

static bool sets(const char *entry, const char *variable)
{
    return !strncmp(entry, variable, strlen(variable)) && entry[strlen(variable)] == '=';
}

static struct error *create_environment(struct preload *p)
{
    char agent[PATH_MAX], *entry;
    TRY(agent_file_install(agent));
    TRY_ALLOC(VEC_RESIZE(&p->environment, 2));
    const char *others = getenv("LD_PRELOAD");
    TRY_ALLOC(
        asprintf(&entry, "LD_PRELOAD=%s%s%s", others ? others : "", others ? ":" : "", agent) > 0);
    p->environment.items[0] = entry;
    TRY_ALLOC(asprintf(&entry, RING_VARIABLE "=%d:%" PRIu64 ":%" PRIu64, p->ring_id, p->ring->token,
                       sandbox_depth()) > 0);
    p->environment.items[1] = entry;
    for (char **old = environ; *old; old++)
        if (!sets(*old, "LD_PRELOAD") && !sets(*old, RING_VARIABLE))
            TRY_ALLOC(VEC_PUSH(&p->environment, *old));
    TRY_ALLOC(VEC_PUSH(&p->environment, NULL));
    return NULL;
}

struct error *preload_create(struct preload_settings settings, struct preload **out)
{
    struct preload *p = calloc(1, sizeof *p);
    TRY_ALLOC(p);
    struct error *error = create_ring(p);
    if (error || (error = create_environment(p))) {
        preload_destroy(p);
        return error;
    }
    p->ring->standby = settings.standby;
    p->ring->burst_time = (int64_t)(settings.burst_time_per_second * (double)RING_PERIOD_NS / 1e9);
    p->ring->earned_ns = (int64_t)(settings.budget * (double)RING_PERIOD_NS);
    *out = p;
    return NULL;
}

void preload_destroy(struct preload *p)
{
    if (!p)
        return;
    if (p->ring) {
        p->ring->window = RING_AFTER;
        shmdt(p->ring);
    }
    for (size_t i = 0; i < MIN(p->environment.count, 2); i++)
        free(p->environment.items[i]);
    VEC_FREE(&p->environment);
    free(p);
}

char **preload_environment(const struct preload *p)
{
    return p->environment.items;
}

void preload_open_window(struct preload *p)
{
    p->saw_whole_run = !p->ring->processes;
    p->ring->window = RING_OPEN;
}

bool preload_is_in_use(const struct preload *p)
{
    struct shmid_ds status;
    return !shmctl(p->ring_id, IPC_STAT, &status) && status.shm_nattch > 1;
}

struct full_slot {
    uint64_t time;
    size_t index;
};

static int compare_slots(const void *left, const void *right)
{
    const struct full_slot *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->index, b->index);
}

struct error *preload_drain(struct preload *p, struct perf_writer *writer)
{
    struct full_slot full[RING_SLOTS];
    size_t count = 0;
    for (size_t i = 0; i < RING_SLOTS; i++)
        if (p->ring->states[i] == RING_FULL)
            full[count++] = (struct full_slot){p->ring->slots[i].time, i};
    sort_items(full, count, sizeof *full, compare_slots);
    for (size_t i = 0; i < count; i++) {
        const struct burst_output *slot = &p->ring->slots[full[i].index];
        memcpy(&p->burst, slot, offsetof(struct burst_output, words));
        p->burst.word_count = MIN(p->burst.word_count, BURST_WORDS);
        memcpy(p->burst.words, slot->words, p->burst.word_count * sizeof *slot->words);
        p->ring->states[full[i].index] = RING_FREE;
        TRY(perf_writer_add(writer, &p->burst));
    }
    if (count)
        perf_writer_end_round(writer);
    return NULL;
}

// Processes that the agent never entered leave no trace but their CPU time.
static void warn_of_unseen_time(const struct preload *p, struct warnings *warnings)
{
    struct rusage usage;
    if (!p->saw_whole_run || p->ring->problems || getrusage(RUSAGE_CHILDREN, &usage))
        return;
    double spent = (double)usage.ru_utime.tv_sec + (double)usage.ru_utime.tv_usec / 1e6;
    double seen = (double)p->ring->sampled_ns / 1e9;
    double startup = 0.01 * (double)p->ring->processes; // Before the agent's constructor.
    if (spent > 2 * seen + startup + 0.1)
        warnings_add(warnings,
                     "only %.1f of the program's %.1f CPU-seconds were recorded: the agent cannot "
                     "follow into a static, set-uid or sandboxed program, or one started without "
                     "LD_PRELOAD and " RING_VARIABLE "; record it directly, or use --mode=plain",
                     seen, spent);
}

struct error *preload_close_window(struct preload *p, struct perf_writer *writer,
                                   struct warnings *warnings, struct preload_totals *out)
{
    struct ring *ring = p->ring;
    ring->window = RING_AFTER;
    TRY(preload_drain(p, writer));
    for (size_t i = 0; i < RING_PROBLEM_COUNT; i++)
        if (ring->problems >> i & 1 && (!ring->standby || ring->was_needed))
            warnings_add(warnings, "some of the program was not recorded: %s", problem_messages[i]);
    uint64_t lost = ring->lost_bursts + writer->damaged_bursts;
    if (lost)
        warnings_add(warnings,
                     "%" PRIu64 " bursts were lost or damaged; record to a faster "
                     "disk, or on a less busy machine",
                     lost);
    if (!ring->standby)
        warn_of_unseen_time(p, warnings);
    *out = (struct preload_totals){(double)ring->sampled_ns / 1e9, (double)ring->agent_ns / 1e9};
    return NULL;
}
