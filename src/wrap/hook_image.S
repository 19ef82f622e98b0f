// The hook's file, as data.
    .section .rodata
    .globl csprof_hook_image, csprof_hook_image_size
    .hidden csprof_hook_image, csprof_hook_image_size
    .balign 8
csprof_hook_image_size:
    .quad 1f - csprof_hook_image
csprof_hook_image:
    .incbin HOOK_FILE
1:
    .section .note.GNU-stack, "", %progbits
