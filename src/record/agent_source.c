// Recording through the agent: the ring is ours to create and to empty.
#include "agent/ring.h"
#include "agent/sandbox.h"
#include "record/agent_file.h"
#include "record/call_time.h"
#include "record/perf_writer.h"
#include "record/source.h"

#include <Zydis/Zydis.h>
#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <unistd.h>

struct agent_source {
    struct sample_source source;
    struct warnings *warnings;
    struct ring *ring;
    int ring_id;
    VEC(char *) environment; // The first two strings are ours.
    struct perf_writer writer;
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

static struct error *create_ring(struct agent_source *a)
{
    a->ring_id = shmget(IPC_PRIVATE, sizeof *a->ring, SHM_NORESERVE | 0600);
    void *address = a->ring_id < 0 ? MAP_FAILED : shmat(a->ring_id, NULL, 0);
    struct error *error =
        address == MAP_FAILED ? error_from_errno("System V shared memory", "get 64 MB") : NULL;
    shmctl(a->ring_id, IPC_RMID, NULL); // It goes with its last user; Linux lets others join still.
    TRY(error);
    a->ring = address;
    a->ring->credit_ns = RING_FULL_CREDIT_NS;
    a->ring->system_call_time = call_time_measure().in_all;
    if (getrandom(&a->ring->token, sizeof a->ring->token, 0) < 0)
        return error_from_errno("random numbers", "get any");
    // If there is no such path, the agent will say so.
    Dl_info decoder;
    if (!dladdr(ZydisMnemonicGetString(ZYDIS_MNEMONIC_NOP), &decoder) ||
        !realpath(decoder.dli_fname, a->ring->decoder_path))
        a->ring->decoder_path[0] = '\0';
    return NULL;
}

static bool sets(const char *entry, const char *variable)
{
    return !strncmp(entry, variable, strlen(variable)) && entry[strlen(variable)] == '=';
}

static struct error *create_environment(struct agent_source *a)
{
    char agent[PATH_MAX], *entry;
    TRY(agent_file_install(agent));
    TRY_ALLOC(VEC_RESIZE(&a->environment, 2));
    const char *others = getenv("LD_PRELOAD");
    TRY_ALLOC(
        asprintf(&entry, "LD_PRELOAD=%s%s%s", others ? others : "", others ? ":" : "", agent) > 0);
    a->environment.items[0] = entry;
    TRY_ALLOC(asprintf(&entry, RING_VARIABLE "=%d:%" PRIu64 ":%" PRIu64, a->ring_id, a->ring->token,
                       sandbox_depth()) > 0);
    a->environment.items[1] = entry;
    for (char **old = environ; *old; old++)
        if (!sets(*old, "LD_PRELOAD") && !sets(*old, RING_VARIABLE))
            TRY_ALLOC(VEC_PUSH(&a->environment, *old));
    TRY_ALLOC(VEC_PUSH(&a->environment, NULL));
    a->source.environment = a->environment.items;
    return NULL;
}

static struct error *attach(struct sample_source *source, pid_t pid)
{
    (void)pid; // The environment does it.
    return perf_writer_begin(&((struct agent_source *)source)->writer);
}

static struct error *open_window(struct sample_source *source)
{
    struct agent_source *a = (struct agent_source *)source;
    a->saw_whole_run = !a->ring->processes;
    a->ring->window = RING_OPEN;
    return NULL;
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

static struct error *drain(struct agent_source *a)
{
    struct full_slot full[RING_SLOTS];
    size_t count = 0;
    for (size_t i = 0; i < RING_SLOTS; i++)
        if (a->ring->states[i] == RING_FULL)
            full[count++] = (struct full_slot){a->ring->slots[i].time, i};
    sort_items(full, count, sizeof *full, compare_slots);
    for (size_t i = 0; i < count; i++) {
        const struct burst_output *slot = &a->ring->slots[full[i].index];
        memcpy(&a->burst, slot, offsetof(struct burst_output, words));
        a->burst.word_count = MIN(a->burst.word_count, BURST_WORDS);
        memcpy(a->burst.words, slot->words, a->burst.word_count * sizeof *slot->words);
        a->ring->states[full[i].index] = RING_FREE;
        TRY(perf_writer_add(&a->writer, &a->burst));
    }
    if (count)
        perf_writer_end_round(&a->writer);
    return NULL;
}

static struct error *poll_ring(struct sample_source *source, struct source_state *state)
{
    struct agent_source *a = (struct agent_source *)source;
    struct shmid_ds status;
    state->active = !shmctl(a->ring_id, IPC_STAT, &status) && status.shm_nattch > 1;
    return drain(a);
}

static double shortfall(struct sample_source *source)
{
    return sufficiency_factor(&((struct agent_source *)source)->writer.sufficiency);
}

// Processes that the agent never entered leave no trace but their CPU time.
static void warn_of_unseen_time(const struct agent_source *a)
{
    struct rusage usage;
    if (!a->saw_whole_run || a->ring->problems || getrusage(RUSAGE_CHILDREN, &usage))
        return;
    double spent = (double)usage.ru_utime.tv_sec + (double)usage.ru_utime.tv_usec / 1e6;
    double seen = (double)a->ring->sampled_ns / 1e9;
    double startup = 0.01 * (double)a->ring->processes; // Before the agent's constructor.
    if (spent > 2 * seen + startup + 0.1)
        warnings_add(a->warnings,
                     "only %.1f of the program's %.1f CPU-seconds were recorded: the software "
                     "recorder cannot follow into a static, set-uid or sandboxed program, or one "
                     "started without LD_PRELOAD and " RING_VARIABLE
                     "; record that program directly, or "
                     "use --mode=plain",
                     seen, spent);
}

static struct error *close_window(struct sample_source *source, struct record_summary *summary)
{
    struct agent_source *a = (struct agent_source *)source;
    struct ring *ring = a->ring;
    ring->window = RING_AFTER;
    TRY(drain(a));
    for (size_t i = 0; i < RING_PROBLEM_COUNT; i++)
        if (ring->problems >> i & 1)
            warnings_add(a->warnings, "some of the program was not recorded: %s",
                         problem_messages[i]);
    uint64_t lost = ring->lost_bursts + a->writer.damaged_bursts;
    if (lost)
        warnings_add(a->warnings,
                     "%" PRIu64 " bursts were lost or damaged; record to a faster "
                     "disk, or on a less busy machine",
                     lost);
    warn_of_unseen_time(a);
    summary->samples = a->writer.samples;
    summary->branches = a->writer.branches;
    summary->cost = ring->sampled_ns ? (double)ring->agent_ns / (double)ring->sampled_ns : 0;
    return perf_writer_end(&a->writer);
}

static void destroy(struct sample_source *source)
{
    struct agent_source *a = (struct agent_source *)source;
    if (a->ring) {
        a->ring->window = RING_AFTER;
        shmdt(a->ring);
    }
    for (size_t i = 0; i < MIN(a->environment.count, 2); i++)
        free(a->environment.items[i]);
    VEC_FREE(&a->environment);
    perf_writer_deinit(&a->writer);
    free(a);
}

struct error *agent_source_create(struct output *output, struct warnings *warnings,
                                  struct sample_source **out)
{
    struct agent_source *a = calloc(1, sizeof *a);
    TRY_ALLOC(a);
    a->source = (struct sample_source){attach,       open_window, poll_ring, shortfall,
                                       close_window, destroy,     NULL};
    a->warnings = warnings;
    a->writer.output = output;
    struct error *error = create_ring(a);
    if (error || (error = create_environment(a))) {
        destroy(&a->source);
        return error;
    }
    *out = &a->source;
    return NULL;
}
