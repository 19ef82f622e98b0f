// The agent's file, as data. Where there is no agent, it is empty.
    .section .rodata
    .globl csprof_agent_image, csprof_agent_image_size
    .hidden csprof_agent_image, csprof_agent_image_size
    .balign 8
csprof_agent_image_size:
    .quad 1f - csprof_agent_image
csprof_agent_image:
#ifdef AGENT_FILE
    .incbin AGENT_FILE
#endif
1:
    .section .note.GNU-stack, "", %progbits
