#include "record/tracer/tracer.h"

#include "base/clock.h"
#include "base/parallel.h"
#include "burst/system.h"
#include "record/perf_writer.h"
#include "record/preload.h"
#include "record/tracer/census.h"
#include "record/tracer/pace.h"
#include "record/tracer/visit.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

// Why some of the CPU time is not recorded.
enum gap {
    GAP_REFUSED,
    GAP_LEAK_CHECKER,
    GAP_FLOAT_TRAPS,
    GAP_OTHER_CODE,
    GAP_NO_THREAD,
    GAP_COUNT
};

static const char *const gap_messages[GAP_COUNT] = {
    [GAP_REFUSED] = "it is set-uid, not dumpable, another user's or under a debugger; use sudo, or "
                    "--mode=preload",
    [GAP_LEAK_CHECKER] =
        "it has LeakSanitizer, which fails in a traced process; use --mode=preload",
    [GAP_FLOAT_TRAPS] = "it ran with floating-point traps on; build without -ffpe-trap or "
                        "feenableexcept, or use --mode=plain",
    [GAP_OTHER_CODE] = "it is 32-bit code; use --mode=plain",
    [GAP_NO_THREAD] = "csprof could not start a thread; raise the limit on processes (ulimit -u)",
};

static const double GAP_WORTH_TELLING = 0.05; // Of all the time.
static const double LONGEST_LOOK = 0.5;       // In seconds.

struct unrecorded {
    double seconds;
    char example[16];
};

struct tracer {
    struct sample_source source;
    const struct record_options *options;
    struct child *child;
    struct census census;
    struct images images;
    struct trigger trigger;
    struct workspace *workspace;
    struct call_time call_time;
    struct pace pace;
    struct perf_writer writer;
    struct preload *standby; // NULL unless the agent stands by.
    struct buffer text;
    unsigned cpus;
    bool is_open, has_idle_cpu;
    double seen, cost;    // The threads' CPU time, and what they lost of it.
    double round_seconds; // That this round stands for, by the clock on the wall.
    double visiting;      // Our own CPU time in this round's visits.
    size_t looked_at;     // The threads that a round got through before it was cut short.
    struct unrecorded gaps[GAP_COUNT];
};

static double own_cpu_seconds(void)
{
    return (double)clock_ns(CLOCK_THREAD_CPUTIME_ID) / 1e9;
}

// A thread that has been found running.
struct running_thread {
    struct traced_program *program;
    pid_t tid;
    struct thread_facts facts;
    struct ledger *ledger; // May be NULL.
    double seconds;        // Of its time, that this stands for.
};

static void pay(struct tracer *t, const struct running_thread *seen)
{
    t->seen += seen->seconds;
    if (seen->ledger)
        seen->ledger->balance -= seen->seconds;
}

static void note_gap(struct tracer *t, enum gap gap, const struct running_thread *seen)
{
    pay(t, seen);
    t->gaps[gap].seconds += seen->seconds;
    memcpy(t->gaps[gap].example, seen->program->name, sizeof seen->program->name);
}

static void follow_exec(struct tracer *t, struct traced_program *program, uint64_t image_key)
{
    if (program->image_key == image_key)
        return;
    program->image_key = image_key;
    address_space_deinit(&program->space);
    const char *name = proc_read(&t->text, "%d/comm", program->pid);
    snprintf(program->name, sizeof program->name, "%.*s", (int)strcspn(name, "\n"), name);
}

static struct error *write_burst(struct tracer *t, const struct running_thread *seen,
                                 struct burst_output *burst)
{
    burst->time = clock_ns(CLOCK_MONOTONIC);
    burst->birth = seen->program->image_key;
    burst->pid = (uint32_t)seen->program->pid;
    burst->tid = (uint32_t)seen->tid;
    memcpy(burst->process_name, seen->program->name, sizeof burst->process_name);
    memcpy(burst->thread_name, seen->facts.name, sizeof burst->thread_name);
    TRY(perf_writer_add(&t->writer, burst));
    perf_writer_end_round(&t->writer);
    return NULL;
}

// A thread that is ending refuses too, and so does one that our last visit has not quite left.
static bool shuts_us_out(pid_t tid)
{
    struct thread_status status;
    return proc_memory_is_forbidden(tid) || (proc_thread_status(tid, &status) && status.tracer &&
                                             tgkill(getpid(), status.tracer, 0));
}

static struct error *visit_thread(struct tracer *t, const struct running_thread *seen)
{
    struct thread_visit visit = {
        .trigger = &t->trigger,
        .workspace = t->workspace,
        .program = &seen->program->space.program,
        .call_time = t->call_time,
        .pid = seen->program->pid,
        .hold = {.tid = seen->tid, .gets_ignored_signals = seen->program->gets_ignored_signals},
        .thread_cpu = t->has_idle_cpu ? seen->facts.cpu : -1,
        .weight = seen->seconds / pace_unit(&t->pace),
        .seed = pace_random(&t->pace)};
    if (!visit_run(&visit)) {
        note_gap(t, GAP_NO_THREAD, seen);
        return NULL;
    }
    seen->program->gets_ignored_signals = visit.hold.gets_ignored_signals;
    if (visit.refused && shuts_us_out(seen->tid))
        note_gap(t, GAP_REFUSED, seen);
    if (!visit.was_running)
        return NULL;
    double cost = (double)visit.hold.cost / 1e9;
    pace_add_visit(&t->pace, cost, seen->seconds, seen->seconds / t->round_seconds);
    t->cost += cost;
    if (visit.float_traps || visit.other_code)
        note_gap(t, visit.float_traps ? GAP_FLOAT_TRAPS : GAP_OTHER_CODE, seen);
    else
        pay(t, seen);
    return visit.burst && visit.burst->word_count ? write_burst(t, seen, visit.burst) : NULL;
}

static struct error *look_at(struct tracer *t, struct traced_program *program,
                             struct traced_thread *thread)
{
    struct running_thread seen = {.program = program, .tid = thread->tid};
    if (!proc_thread_facts(&t->text, program->pid, seen.tid, &seen.facts) ||
        seen.facts.state != 'R')
        return NULL;
    double start = own_cpu_seconds();
    seen.ledger = census_ledger(&t->census, program, thread);
    seen.seconds = seen.ledger ? ledger_due(seen.ledger, t->round_seconds) : t->round_seconds;
    follow_exec(t, program, seen.facts.image_key);
    address_space_prepare(&program->space, &t->images, seen.tid);
    const struct image *executable = program->space.executable;
    bool awaits_debugger = seen.facts.is_young_fork && executable && executable->imports_ptrace;
    struct error *error = NULL;
    if (program->space.has_leak_checker)
        note_gap(t, GAP_LEAK_CHECKER, &seen);
    else if (!awaits_debugger)
        error = visit_thread(t, &seen);
    t->visiting += own_cpu_seconds() - start;
    return error;
}

// The newest first, as they may be the shortest-lived. Where hundreds wait for a CPU, that could
// take minutes, while signals and --duration wait; so the next round goes on where this one ends.
static struct error *look_at_all(struct tracer *t)
{
    double end = seconds_now() + LONGEST_LOOK;
    size_t place = 0;
    for (size_t i = t->census.programs.count; i--;) {
        struct traced_program *program = t->census.programs.items[i];
        for (size_t k = program->threads.count; k--;) {
            if (place++ < t->looked_at)
                continue;
            TRY(look_at(t, program, &program->threads.items[k]));
            if (seconds_now() > end) {
                t->looked_at = place;
                return NULL;
            }
        }
    }
    t->looked_at = 0;
    return NULL;
}

static struct error *run_round(struct tracer *t)
{
    t->round_seconds = pace_begin_round(&t->pace, seconds_now());
    double start = own_cpu_seconds();
    struct machine_load load = proc_machine_load(&t->text);
    t->has_idle_cpu = load.runnable <= t->cpus; // We are one of them.
    t->visiting = 0;
    TRY(census_update(&t->census, load.newest_pid));
    if (t->is_open)
        TRY(look_at_all(t));
    pace_add_round(&t->pace, own_cpu_seconds() - start - t->visiting);
    return NULL;
}

static struct error *attach(struct sample_source *source, pid_t pid)
{
    struct tracer *t = (struct tracer *)source;
    if (!t->options->pid) {
        child_adopt_orphans(t->child);
        t->census.passed_over = t->child->witness.pid;
    }
    trigger_init(&t->trigger);
    t->call_time = call_time_measure(trigger_user_share(&t->trigger, call_time_loop));
    pace_start(&t->pace, t->options->budget / 100, seconds_now());
    struct thread_status status; // top -H shows the numbers of threads.
    TRY(census_add(&t->census, proc_thread_status(pid, &status) ? status.process : pid));
    return perf_writer_begin(&t->writer);
}

static struct error *open_window(struct sample_source *source)
{
    struct tracer *t = (struct tracer *)source;
    t->is_open = true;
    if (t->standby)
        preload_open_window(t->standby);
    TRY(census_restart(&t->census));
    return NULL;
}

static struct error *poll_threads(struct sample_source *source, struct source_state *state)
{
    struct tracer *t = (struct tracer *)source;
    if (seconds_now() >= t->pace.due)
        TRY(run_round(t));
    else if (!t->options->pid && !t->child->running) // It may have left a daemon this very moment.
        TRY(census_update(&t->census, proc_machine_load(&t->text).newest_pid));
    state->active = t->census.programs.count;
    state->due = t->pace.due;
    return t->standby ? preload_drain(t->standby, &t->writer) : NULL;
}

static double shortfall(struct sample_source *source)
{
    return sufficiency_factor(&((struct tracer *)source)->writer.sufficiency);
}

static struct error *close_standby(struct tracer *t)
{
    struct preload_totals agent;
    TRY(preload_close_window(t->standby, &t->writer, t->options->warnings, &agent));
    t->cost += agent.cost;
    // Both times are estimates, and ours includes waiting for a CPU.
    if (agent.seen > t->gaps[GAP_REFUSED].seconds / 10)
        t->gaps[GAP_REFUSED].seconds = 0;
    return NULL;
}

static struct error *close_window(struct sample_source *source, struct record_summary *summary)
{
    struct tracer *t = (struct tracer *)source;
    if (t->standby)
        TRY(close_standby(t));
    for (size_t i = 0; i < GAP_COUNT; i++)
        if (t->gaps[i].seconds > GAP_WORTH_TELLING * t->seen && t->gaps[i].seconds > 0.05)
            warnings_add(t->options->warnings,
                         "about %.0f%% of the CPU time was not recorded, such as that of %s: %s",
                         100 * t->gaps[i].seconds / t->seen, t->gaps[i].example, gap_messages[i]);
    summary->samples = t->writer.samples;
    summary->branches = t->writer.branches;
    summary->cost = t->seen > 0 ? t->cost / t->seen : 0;
    return perf_writer_end(&t->writer);
}

static void destroy(struct sample_source *source)
{
    struct tracer *t = (struct tracer *)source;
    preload_destroy(t->standby);
    census_deinit(&t->census);
    images_deinit(&t->images);
    trigger_deinit(&t->trigger);
    workspace_destroy(t->workspace);
    perf_writer_deinit(&t->writer);
    buffer_deinit(&t->text);
    free(t);
}

// Its counts are to be in proportion to ours. Without it, a warning tells of what is missed.
static void add_standby(struct tracer *t)
{
    struct pace pace = {.budget = t->options->budget / 100};
    struct preload_settings settings = {true, pace.budget, (double)BURST_TIME / pace_unit(&pace)};
    error_free(preload_create(settings, &t->standby));
    if (t->standby)
        t->source.environment = preload_environment(t->standby);
}

struct error *tracer_create(struct output *output, const struct record_options *options,
                            bool agent_stands_by, struct child *child, struct sample_source **out)
{
    struct tracer *t = calloc(1, sizeof *t);
    TRY_ALLOC(t);
    t->source = (struct sample_source){attach,       open_window, poll_threads, shortfall,
                                       close_window, destroy,     environ};
    t->options = options;
    t->child = child;
    t->cpus = usable_cpus();
    t->trigger = (struct trigger)TRIGGER_CLOSED;
    t->writer.output = output;
    t->writer.without_branches = !CPU_RUNS_AHEAD;
    if (!(t->workspace = workspace_create())) {
        destroy(&t->source);
        return error_no_memory();
    }
    if (agent_stands_by)
        add_standby(t);
    *out = &t->source;
    return NULL;
}
