#include "record/tracer/transfer.h"

#include "base/numbers.h"
#include "record/tracer/proc.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

enum transfer_form { FROM_BUFFER, FROM_FILE, FROM_LIST, FROM_MESSAGE };
enum transfer_condition { ALWAYS_WHOLE, IF_WAITS_FOR_ALL, IF_MEMORY_DEVICE };

struct transfer_kind {
    long number;
    enum transfer_form form;
    int data, size; // Which arguments those are.
    enum transfer_condition condition;
    int flags;
};

static const struct transfer_kind kinds[] = {
    {SYS_write, FROM_BUFFER, 1, 2, ALWAYS_WHOLE, 0},
    {SYS_sendto, FROM_BUFFER, 1, 2, ALWAYS_WHOLE, 0},
    {SYS_getrandom, FROM_BUFFER, 0, 1, ALWAYS_WHOLE, 0},
    {SYS_sendfile, FROM_FILE, 0, 3, ALWAYS_WHOLE, 0},
    {SYS_writev, FROM_LIST, 1, 2, ALWAYS_WHOLE, 0},
    {SYS_sendmsg, FROM_MESSAGE, 1, 0, ALWAYS_WHOLE, 0},
    {SYS_recvfrom, FROM_BUFFER, 1, 2, IF_WAITS_FOR_ALL, 3},
    {SYS_recvmsg, FROM_MESSAGE, 1, 0, IF_WAITS_FOR_ALL, 2},
    {SYS_read, FROM_BUFFER, 1, 2, IF_MEMORY_DEVICE, 0},
    {SYS_readv, FROM_LIST, 1, 2, IF_MEMORY_DEVICE, 0},
};

static bool names_descriptor(const struct transfer *transfer, char path[PROC_PATH_SIZE])
{
    return snprintf(path, PROC_PATH_SIZE, "/proc/%d/fd/%d", transfer->tid,
                    (int)transfer->call.arguments[0]) > 0;
}

// Such as /dev/zero and /dev/urandom. Any other read may end early by right.
static bool reads_memory_device(const struct transfer *transfer)
{
    enum { MEMORY_MAJOR = 1, KERNEL_LOG_MINOR = 11 };
    char path[PROC_PATH_SIZE];
    struct stat file;
    return names_descriptor(transfer, path) && !stat(path, &file) && S_ISCHR(file.st_mode) &&
           major(file.st_rdev) == MEMORY_MAJOR && minor(file.st_rdev) != KERNEL_LOG_MINOR;
}

// A socket of messages gives one whatever the flags. The kernel names each socket's protocol.
static bool waits_for_all_of_stream(const struct transfer *transfer)
{
    uint64_t flags = transfer->call.arguments[transfer->kind->flags];
    char path[PROC_PATH_SIZE], protocol[32] = "";
    return (flags & (MSG_WAITALL | MSG_PEEK | MSG_DONTWAIT)) == MSG_WAITALL &&
           names_descriptor(transfer, path) &&
           getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1) > 0 &&
           (strstr(protocol, "TCP") || strstr(protocol, "STREAM"));
}

static bool is_meant_whole(const struct transfer *transfer)
{
    switch (transfer->kind->condition) {
    case IF_WAITS_FOR_ALL:
        return waits_for_all_of_stream(transfer);
    case IF_MEMORY_DEVICE:
        return reads_memory_device(transfer);
    default:
        return true;
    }
}

// What is left of the piece in which the next byte lies; empty after the last.
static struct iovec next_piece(const struct transfer *transfer)
{
    const struct transfer_kind *kind = transfer->kind;
    uint64_t data = transfer->call.arguments[kind->data],
             size = transfer->call.arguments[kind->size];
    size_t done = transfer->done;
    if (kind->form == FROM_BUFFER || kind->form == FROM_FILE)
        return (struct iovec){(void *)(data + done), size - MIN(done, size)};
    struct msghdr message = {.msg_iov = (struct iovec *)data, .msg_iovlen = size};
    struct iovec list[IOV_MAX];
    if ((kind->form == FROM_MESSAGE && !proc_peek(transfer->tid, data, &message, sizeof message)) ||
        message.msg_iovlen > IOV_MAX ||
        !proc_peek(transfer->tid, (uint64_t)message.msg_iov, list,
                   message.msg_iovlen * sizeof *list))
        return (struct iovec){0};
    for (size_t i = 0; i < message.msg_iovlen; done -= list[i++].iov_len)
        if (done < list[i].iov_len)
            return (struct iovec){(void *)((uint64_t)list[i].iov_base + done),
                                  list[i].iov_len - done};
    return (struct iovec){0};
}

bool transfer_begin(struct transfer *transfer, pid_t tid, const struct system_call *call,
                    uint64_t sp)
{
    *transfer = (struct transfer){tid, *call, .done = (size_t)call->result};
    transfer->scratch = (sp - CPU_RED_ZONE - sizeof transfer->saved) & ~UINT64_C(15);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].number == call->number)
            transfer->kind = &kinds[i];
    return call->result > 0 && transfer->kind && next_piece(transfer).iov_len &&
           is_meant_whole(transfer);
}

// The call stays the same one, since a sandbox may allow no other.
static bool put_in_scratch(struct transfer *transfer, struct iovec piece)
{
    if (!transfer->used_scratch &&
        !proc_peek(transfer->tid, transfer->scratch, &transfer->saved, sizeof transfer->saved))
        return false;
    transfer->used_scratch = true;
    struct transfer_scratch scratch = {
        piece, {.msg_iov = (struct iovec *)transfer->scratch, .msg_iovlen = 1}};
    return proc_poke(transfer->tid, transfer->scratch, &scratch, sizeof scratch);
}

size_t transfer_next_call(struct transfer *transfer, struct system_call *out)
{
    const struct transfer_kind *kind = transfer->kind;
    struct iovec piece = next_piece(transfer);
    *out = transfer->call;
    if (kind->form >= FROM_LIST && !(piece.iov_len && put_in_scratch(transfer, piece)))
        return 0;
    switch (kind->form) {
    case FROM_BUFFER:
        out->arguments[kind->data] = (uint64_t)piece.iov_base;
        out->arguments[kind->size] = piece.iov_len;
        break;
    case FROM_FILE:
        out->arguments[kind->size] = piece.iov_len;
        break;
    case FROM_LIST:
        out->arguments[kind->data] = transfer->scratch;
        out->arguments[kind->size] = 1;
        break;
    case FROM_MESSAGE:
        out->arguments[kind->data] = transfer->scratch + offsetof(struct transfer_scratch, message);
    }
    return piece.iov_len;
}

void transfer_end(struct transfer *transfer)
{
    if (transfer->used_scratch)
        proc_poke(transfer->tid, transfer->scratch, &transfer->saved, sizeof transfer->saved);
}
