// The routines between C and translated code; machine.h describes them.
#include "burst/x86_64/machine.h"

#define FIELD(offset) (.Lstart - MACHINE_SIZE + (offset))(%rip)

.macro export name
    .globl \name
    .hidden \name
\name:
.endm

.macro each_register action
    .set .Lnumber, 0
    .irp name, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
    .ifnc \name, rsp
    \action \name
    .endif
    .set .Lnumber, .Lnumber + 1
    .endr
.endm

.macro load name
    mov FIELD(8 * .Lnumber), %\name
.endm

.macro store name
    mov %\name, FIELD(8 * .Lnumber)
.endm

// Through %ax, because popf is slow.
.macro flags_to_ax
    lahf
    seto %al
.endm

.macro flags_from_ax
    add $127, %al
    sahf
.endm

    .section .rodata

// machine_run(): enters the translated code at %rdi.
export machine_routines
.Lstart:
    .irp name, rbx, rbp, r12, r13, r14, r15, rdi
    push %\name
    .endr
    mov %rsp, FIELD(MACHINE_OWN_SP)
    mov FIELD(MACHINE_FLAGS), %eax
    flags_from_ax
    each_register load
    jmp *(%rsp)

// Translated code pushes the offset of its struct exit and jumps here.
export machine_leave
    each_register store
    flags_to_ax
    mov %ax, FIELD(MACHINE_FLAGS)
    lea .Lstart(%rip), %rax
    add (%rsp), %rax
.Lreturn:
    mov FIELD(MACHINE_OWN_SP), %rsp
    .irp name, rdi, r15, r14, r13, r12, rbp, rbx
    pop %\name
    .endr
    ret

export machine_locate_thread_local
    push %rcx
    mov FIELD(MACHINE_THREAD_POINTER), %rcx
    lea (%rax, %rcx), %rax
    pop %rcx

// Turns the program's address in %rax into that of the copy, and changes nothing else. The caller
// has pushed a machine_access().
#define LAST_BYTE 32(%rsp)
#define ALIGNMENT_MASK 33(%rsp)
#define IS_WRITE 34(%rsp)
export machine_locate
    push %rcx
    push %rdx
    mov %rax, %rcx
    flags_to_ax
    push %rax
    test %cl, ALIGNMENT_MASK
    jnz .Lfail
    mov %ecx, %edx
    shr $7, %edx
    and $(1023 * 32), %edx // The page's own slot, of 32 bytes.
    add FIELD(MACHINE_MEMORY), %rdx
    movzbl LAST_BYTE, %eax
    add %rcx, %rax
    or $4095, %rax
    cmpb $0, IS_WRITE
    jne 1f
    cmp (%rdx), %rax
    jmp 2f
1:  cmp 8(%rdx), %rax
2:  jne .Lask_memory
    add 16(%rdx), %rcx
.Llocated:
    pop %rax
    flags_from_ax
    mov %rcx, %rax
    pop %rdx
    pop %rcx
    ret $8

.Lask_memory:
    movzbl LAST_BYTE, %edx
    movzbl IS_WRITE, %eax
    .irp name, rsi, rdi, r8, r9, r10, r11, rbp
    push %\name
    .endr
    mov %rsp, %rbp
    and $-16, %rsp
    mov FIELD(MACHINE_MEMORY), %rdi
    mov %rcx, %rsi
    inc %edx
    mov %eax, %ecx
    call *FIELD(MACHINE_LOCATE)
    mov %rbp, %rsp
    .irp name, rbp, r11, r10, r9, r8, rdi, rsi
    pop %\name
    .endr
    mov %rax, %rcx
    test %rax, %rax
    jnz .Llocated
.Lfail:
    xor %eax, %eax
    jmp .Lreturn
export machine_routines_end

    .text

// The compiler calls these by itself, and the C library's would change the vector registers.
export memcpy
    mov %rdi, %rax
    mov %rdx, %rcx
    rep movsb
    ret

export memset
    mov %rdi, %r8
    mov %esi, %eax
    mov %rdx, %rcx
    rep stosb
    mov %r8, %rax
    ret

    .section .note.GNU-stack, "", @progbits
