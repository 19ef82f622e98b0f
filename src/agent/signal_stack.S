// The routines of signal_frame.h.
.macro export name
    .globl \name
    .hidden \name
\name:
.endm

    .text

export call_on_stack
    push %rbp
    mov %rsp, %rbp
    mov %rdx, %rsp
    call *%rsi
    leave
    ret

// Debuggers and unwinders know a signal frame by exactly these bytes.
    nop
export return_from_signal
    movq $15, %rax
    syscall

    .section .note.GNU-stack, "", @progbits
