// The part of QEMU's plugin interface (version 1) that lbrsim uses. Debian 12 ships no header.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct qemu_info {
    const char *target_name;
};
struct qemu_tb;
struct qemu_insn;

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*call)(uint64_t, struct qemu_tb *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_tb *tb, void (*call)(unsigned, void *),
                                          int flags, void *data);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*call)(uint64_t, void *), void *data);
size_t qemu_plugin_tb_n_insns(const struct qemu_tb *tb);
uint64_t qemu_plugin_tb_vaddr(const struct qemu_tb *tb);
struct qemu_insn *qemu_plugin_tb_get_insn(const struct qemu_tb *tb, size_t index);
const void *qemu_plugin_insn_data(const struct qemu_insn *insn);
size_t qemu_plugin_insn_size(const struct qemu_insn *insn);
uint64_t qemu_plugin_insn_vaddr(const struct qemu_insn *insn);
const char *qemu_plugin_path_to_binary(void);

// The plugin defines this one.
int qemu_plugin_install(uint64_t id, const struct qemu_info *info, int argc, char **argv);
