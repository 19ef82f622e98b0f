// A QEMU plugin that stands in for branch-sampling hardware. It follows every taken branch of the
// guest's first thread, and once in each period samples the newest branches and the call stack.
//
// The call stack is a shadow of calls and returns. After a longjmp or an exception it keeps dead
// frames until a return passes them. Real stacks have three more faults, each given on request:
//
// - A walk of frame pointers finds a return address only in a frame that is open. In a prolog, an
//   epilog or a frameless function called by main, `main > leaf` is seen as just `leaf`.
// - The interrupt comes late (skid), when the stack is no longer that of the newest branch.
// - AArch64 signs return addresses in their upper bits.
//
// None of them changes which branches are sampled, so an exact run is the truth for a faulty one.
#include "lbrsim.h"
#include "qemu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_CALLS = 1 << 20 };
#define START_TIME 1000000000UL
#define SIGNATURE_BITS 0x007f000000000000UL

// A run of instructions that QEMU executes from start to end.
struct block {
    uint64_t start, last, end;
    enum effect exit;         // Of the last instruction.
    enum effect frame_change; // The last OPENS_FRAME or CLOSES_FRAME, or else PLAIN.
};

int qemu_plugin_version = 1;

static enum effect (*effect_of)(const uint8_t *bytes, size_t size);
static pid_t owner; // A forked child must not write its parent's files.
static const struct block *previous;
static struct branch ring[MAX_BRANCHES];
static uint64_t taken, samples, events, until_sample, until_stack;
static struct sample sample;
static struct {
    uint64_t return_address;
    bool frame_open;
} calls[MAX_CALLS];
static size_t call_count;

// Every branch and every record takes a nanosecond.
static uint64_t now(void)
{
    return START_TIME + taken + events++;
}

static uint64_t scramble(uint64_t value)
{
    value *= 0x9e3779b97f4a7c15;
    return (value ^ value >> 29) * 0xbf58476d1ce4e5b9;
}

static void capture_branches(void)
{
    for (size_t i = 0; i < options.depth; i++)
        sample.branches[i] = ring[(taken - 1 - i) % MAX_BRANCHES];
    until_stack = 1 + (scramble(taken) >> 32) % (options.skid + 1);
}

static void capture_stack(uint64_t address)
{
    sample.frames[0] = address;
    sample.frame_count = 1;
    for (size_t i = call_count; i-- && sample.frame_count < MAX_FRAMES;) {
        if (options.stacks == STACKS_FRAME_POINTER && !calls[i].frame_open)
            continue;
        uint64_t frame = calls[i].return_address;
        if (options.pac)
            frame |= scramble(frame + i) & SIGNATURE_BITS;
        sample.frames[sample.frame_count++] = frame;
    }
}

static void write_sample(uint64_t address)
{
    if (getpid() != owner)
        return;
    capture_stack(address);
    perf_data_sample(&sample, now());
    perf_script_sample(&sample);
    samples++;
}

static void follow_calls(const struct block *from, uint64_t to)
{
    if (from->exit == CALL && call_count < MAX_CALLS) {
        calls[call_count].return_address = from->end;
        calls[call_count++].frame_open = false;
    } else if (from->exit == RETURN) {
        size_t i = call_count;
        while (i && calls[i - 1].return_address != to)
            i--;
        if (i)
            call_count = i - 1;
    }
}

static void on_branch(const struct block *from, uint64_t to)
{
    ring[taken++ % MAX_BRANCHES] = (struct branch){from->last, to};
    follow_calls(from, to);
    if (!--until_sample) {
        until_sample = options.period;
        if (taken > options.skip && taken >= options.depth && samples < options.limit)
            capture_branches();
    }
    if (until_stack && !--until_stack)
        write_sample(to);
}

static void on_block(unsigned thread, void *data)
{
    if (thread)
        return;
    const struct block *from = previous, *to = data;
    previous = to;
    if (from && from->exit != PLAIN && (from->exit != CONDITIONAL || to->start != from->end))
        on_branch(from, to->start);
    if (to->frame_change != PLAIN && call_count)
        calls[call_count - 1].frame_open = to->frame_change == OPENS_FRAME;
}

static void announce_code(uint64_t address)
{
    if (getpid() != owner)
        return;
    if (!events)
        perf_data_exec(qemu_plugin_path_to_binary(), now());
    const struct mapping *mapping = discover_mapping(address);
    if (mapping) {
        perf_data_mapping(mapping, now());
        perf_script_mapping(mapping);
    }
}

static void on_translate(uint64_t id, struct qemu_tb *tb)
{
    (void)id;
    struct block *block = calloc(1, sizeof *block);
    if (!block)
        fail("memory", "there is no more");
    block->start = qemu_plugin_tb_vaddr(tb);
    for (size_t i = 0; i < qemu_plugin_tb_n_insns(tb); i++) {
        const struct qemu_insn *instruction = qemu_plugin_tb_get_insn(tb, i);
        size_t size = qemu_plugin_insn_size(instruction);
        block->last = qemu_plugin_insn_vaddr(instruction);
        block->end = block->last + size;
        block->exit = size ? effect_of(qemu_plugin_insn_data(instruction), size) : PLAIN;
        if (block->exit == OPENS_FRAME || block->exit == CLOSES_FRAME) {
            block->frame_change = block->exit;
            block->exit = PLAIN;
        }
    }
    announce_code(block->start);
    qemu_plugin_register_vcpu_tb_exec_cb(tb, on_block, 0, block);
}

static void on_guest_exit(uint64_t id, void *data)
{
    (void)id, (void)data;
    if (getpid() != owner)
        return;
    perf_data_close();
    fprintf(stderr, "lbrsim: %lu samples from %lu taken branches\n", samples, taken);
}

int qemu_plugin_install(uint64_t id, const struct qemu_info *info, int argc, char **argv)
{
    parse_options(argc, argv);
    effect_of = strcmp(info->target_name, "aarch64") == 0 ? aarch64_effect : x86_effect;
    owner = getpid();
    until_sample = options.period;
    perf_data_open();
    perf_script_open();
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate);
    qemu_plugin_register_atexit_cb(id, on_guest_exit, NULL);
    return 0;
}
