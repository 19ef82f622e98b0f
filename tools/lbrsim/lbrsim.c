/* A QEMU user-mode plugin that stands in for branch-sampling hardware.
 *
 * It follows every taken branch of the guest's first thread and, once per
 * `period` of them, writes a perf.data sample that holds the last `depth`
 * branches and the call stack, as `perf record -b -g` does on a CPU with LBR.
 * It can write the same samples as `perf script` text too.
 *
 * The call stack is a shadow of calls and returns: it has no skid, and after a
 * longjmp or an exception it keeps dead frames until a return passes them.
 */
#define _GNU_SOURCE
#include <elf.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The part of QEMU's plugin interface (version 1) used here; Debian 12 ships no header. */
typedef struct { const char *target_name; } qemu_info;
struct qemu_tb;
struct qemu_insn;
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t, void (*)(uint64_t, struct qemu_tb *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_tb *, void (*)(unsigned, void *), int, void *);
void qemu_plugin_register_atexit_cb(uint64_t, void (*)(uint64_t, void *), void *);
size_t qemu_plugin_tb_n_insns(const struct qemu_tb *);
uint64_t qemu_plugin_tb_vaddr(const struct qemu_tb *);
struct qemu_insn *qemu_plugin_tb_get_insn(const struct qemu_tb *, size_t);
const void *qemu_plugin_insn_data(const struct qemu_insn *);
size_t qemu_plugin_insn_size(const struct qemu_insn *);
uint64_t qemu_plugin_insn_vaddr(const struct qemu_insn *);
int qemu_plugin_version = 1;

enum { RING = 64, MAX_FRAMES = 127, SHADOW = 1 << 16, MAX_MAPS = 256, PAGE = 4096, PID = 4242 };
enum exit_kind { FALLS_THROUGH, CONDITIONAL, JUMP, CALL, RETURN };
struct block { uint64_t start, last, end; enum exit_kind exit; };
struct file_header { uint64_t magic, size, attr_size, attrs[2], data[2], event_types[2], features[4]; };
struct file_attr { struct perf_event_attr attr; uint64_t ids[2]; };

static FILE *out, *text;
static pid_t owner; /* a forked child must not write the parent's file */
static bool aarch64, with_stacks = true;
static uint64_t period = 10007, depth = 32, skip, limit = UINT64_MAX, until_sample, taken, samples;
static struct { uint64_t from, to; } ring[RING];
static uint64_t shadow[SHADOW];
static size_t shadow_len;
static const struct block *previous;
static struct { uint64_t start, end; } maps[MAX_MAPS];
static size_t map_count;

static enum exit_kind x86_exit(const uint8_t *p, size_t n) {
  while (n > 1 && ((*p & 0xf0) == 0x40 || (*p && strchr("\x66\x67\x2e\x3e\x64\x65\xf2\xf3", *p)))) p++, n--;
  if ((*p & 0xf0) == 0x70 || (*p & 0xfc) == 0xe0 || (*p == 0x0f && (p[1] & 0xf0) == 0x80)) return CONDITIONAL;
  if (*p == 0xe8 || (*p == 0xff && (p[1] >> 3 & 7) == 2)) return CALL;
  if (*p == 0xe9 || *p == 0xeb || (*p == 0xff && (p[1] >> 3 & 7) == 4)) return JUMP;
  return *p == 0xc3 || *p == 0xc2 ? RETURN : FALLS_THROUGH;
}

static enum exit_kind aarch64_exit(const uint8_t *p) {
  uint32_t w;
  memcpy(&w, p, sizeof w);
  if ((w & 0x7c000000) == 0x14000000) return w >> 31 ? CALL : JUMP;
  if ((w & 0xff000000) == 0x54000000 || (w & 0x7c000000) == 0x34000000) return CONDITIONAL;
  if ((w & 0xfe9f0000) == 0xd61f0000) return (enum exit_kind[]){JUMP, CALL, RETURN, JUMP}[w >> 21 & 3];
  return FALLS_THROUGH;
}

static void write_record(uint32_t type, uint16_t misc, const void *body, size_t size) {
  if (getpid() != owner) return;
  struct perf_event_header h = {type, misc, (uint16_t)(sizeof h + size)};
  fwrite(&h, sizeof h, 1, out);
  fwrite(body, size, 1, out);
  fflush(out);
}

/* Reports the executable segment of `path` that holds file offset `offset`, now at `address`. */
static void write_mapping(const char *path, uint64_t offset, uint64_t address) {
  FILE *f = fopen(path, "rb");
  Elf64_Ehdr eh;
  Elf64_Phdr ph;
  if (!f) return;
  if (fread(&eh, sizeof eh, 1, f) != 1 || fseek(f, (long)eh.e_phoff, SEEK_SET)) eh.e_phnum = 0;
  for (int i = 0; i < eh.e_phnum && fread(&ph, sizeof ph, 1, f) == 1; i++) {
    if (ph.p_type != PT_LOAD || !(ph.p_flags & PF_X) || offset - ph.p_offset >= ph.p_filesz) continue;
    uint64_t first = ph.p_offset & -(uint64_t)PAGE, last = (ph.p_offset + ph.p_filesz + PAGE - 1) & -(uint64_t)PAGE;
    struct { uint32_t pid, tid; uint64_t start, length, offset, inode[3]; uint32_t prot, flags; char path[4104]; } m = {
        PID, PID, address - (offset - first), last - first, first, {0}, PROT_READ | PROT_EXEC, MAP_PRIVATE, ""};
    strcpy(m.path, path);
    write_record(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, &m, 64 + ((strlen(path) + 8) & ~7u));
    if (text && getpid() == owner) {
      fprintf(text, "PERF_RECORD_MMAP2 %d/%d: [0x%lx(0x%lx) @ %#lx 00:00 0 0]: r-xp %s\n", PID, PID, m.start, m.length, first, path);
      fflush(text);
    }
    maps[map_count].start = m.start;
    maps[map_count++].end = m.start + m.length;
    break;
  }
  fclose(f);
}

static void note_mapping_of(uint64_t address) {
  for (size_t i = 0; i < map_count; i++)
    if (address >= maps[i].start && address < maps[i].end) return;
  FILE *f = fopen("/proc/self/maps", "r");
  char line[4352], path[4096];
  uint64_t start, end, offset;
  while (map_count < MAX_MAPS && fgets(line, sizeof line, f))
    if (sscanf(line, "%lx-%lx %*s %lx %*s %*s %4095[^\n]", &start, &end, &offset, path) == 4 && address >= start && address < end)
      write_mapping(path, address - start + offset, address);
  fclose(f);
}

static void write_sample_text(uint64_t ip, size_t callers) {
  if (with_stacks) {
    fprintf(text, "\n\t%16lx\n", ip);
    for (size_t i = 1; i <= callers; i++) fprintf(text, "\t%16lx\n", shadow[shadow_len - i]);
  } else {
    fprintf(text, " %16lx", ip);
  }
  for (uint64_t i = 1; i <= depth; i++) fprintf(text, " 0x%lx/0x%lx/P/-/-/0/ ", ring[(taken - i) % RING].from, ring[(taken - i) % RING].to);
  fputc('\n', text);
  fflush(text);
}

static void write_sample(uint64_t ip) {
  uint64_t body[8 + MAX_FRAMES + 3 * RING], *p = body;
  size_t callers = shadow_len < MAX_FRAMES - 1 ? shadow_len : MAX_FRAMES - 1;
  if (text && getpid() == owner) write_sample_text(ip, callers);
  *p++ = ip;
  *p++ = (uint64_t)PID << 32 | PID;
  *p++ = period;
  if (with_stacks) {
    *p++ = callers + 2;
    *p++ = PERF_CONTEXT_USER;
    *p++ = ip;
    for (size_t i = 1; i <= callers; i++) *p++ = shadow[shadow_len - i];
  }
  *p++ = depth;
  for (uint64_t i = 1; i <= depth; i++) {
    *p++ = ring[(taken - i) % RING].from;
    *p++ = ring[(taken - i) % RING].to;
    *p++ = 2; /* predicted */
  }
  write_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, body, (size_t)(p - body) * 8);
  samples++;
}

static void on_block(unsigned thread, void *data) {
  if (thread) return;
  const struct block *from = previous, *to = data;
  previous = to;
  if (!from || from->exit == FALLS_THROUGH || (from->exit == CONDITIONAL && to->start == from->end)) return;
  ring[taken % RING].from = from->last;
  ring[taken++ % RING].to = to->start;
  if (from->exit == CALL && shadow_len < SHADOW) shadow[shadow_len++] = from->end;
  if (from->exit == RETURN)
    for (size_t i = shadow_len; i--;)
      if (shadow[i] == to->start) { shadow_len = i; break; }
  if (--until_sample) return;
  until_sample = period;
  if (taken > skip && taken >= depth && samples < limit) write_sample(to->start);
}

static void on_translate(uint64_t id, struct qemu_tb *tb) {
  (void)id;
  const struct qemu_insn *last = qemu_plugin_tb_get_insn(tb, qemu_plugin_tb_n_insns(tb) - 1);
  const uint8_t *bytes = qemu_plugin_insn_data(last);
  size_t size = qemu_plugin_insn_size(last);
  struct block *b = malloc(sizeof *b);
  *b = (struct block){qemu_plugin_tb_vaddr(tb), qemu_plugin_insn_vaddr(last), qemu_plugin_insn_vaddr(last) + size,
                      aarch64 ? aarch64_exit(bytes) : x86_exit(bytes, size)};
  note_mapping_of(b->start);
  qemu_plugin_register_vcpu_tb_exec_cb(tb, on_block, 0, b);
}

static void write_header(uint64_t data_size) {
  struct file_attr a = {.attr = {.type = PERF_TYPE_HARDWARE, .size = sizeof a.attr, .config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
      .sample_period = period, .exclude_kernel = 1, .mmap = 1, .mmap2 = 1,
      .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD | PERF_SAMPLE_BRANCH_STACK | (with_stacks ? PERF_SAMPLE_CALLCHAIN : 0),
      .branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY}};
  struct file_header h = {0, sizeof h, sizeof a, {sizeof h, sizeof a}, {sizeof h + sizeof a, data_size}, {0}, {0}};
  memcpy(&h.magic, "PERFILE2", 8);
  rewind(out);
  fwrite(&h, sizeof h, 1, out);
  fwrite(&a, sizeof a, 1, out);
  fflush(out);
}

static void on_exit_guest(uint64_t id, void *data) {
  (void)id, (void)data;
  if (getpid() != owner) return;
  write_header((uint64_t)ftell(out) - sizeof(struct file_header) - sizeof(struct file_attr));
  fprintf(stderr, "lbrsim: %lu samples from %lu taken branches\n", samples, taken);
}

int qemu_plugin_install(uint64_t id, const qemu_info *info, int argc, char **argv) {
  for (int i = 0; i < argc; i++) {
    if (!strncmp(argv[i], "out=", 4)) out = fopen(argv[i] + 4, "wbe");
    else if (!strncmp(argv[i], "text=", 5)) text = fopen(argv[i] + 5, "we");
    else if (!strncmp(argv[i], "stacks=", 7)) with_stacks = strcmp(argv[i] + 7, "off");
    else if (!sscanf(argv[i], "period=%lu", &period) && !sscanf(argv[i], "depth=%lu", &depth) &&
             !sscanf(argv[i], "skip=%lu", &skip) && !sscanf(argv[i], "limit=%lu", &limit)) {
      fprintf(stderr, "lbrsim: unknown option %s\n", argv[i]);
      return 1;
    }
  }
  if (!out || !period || !depth || depth > RING) {
    fprintf(stderr, "lbrsim: needs a writable out=FILE, period >= 1 and depth from 1 to %d\n", RING);
    return 1;
  }
  aarch64 = !strcmp(info->target_name, "aarch64");
  owner = getpid();
  until_sample = period;
  write_header(0);
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate);
  qemu_plugin_register_atexit_cb(id, on_exit_guest, NULL);
  return 0;
}
