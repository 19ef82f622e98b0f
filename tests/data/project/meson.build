project('app', 'c')
meson.get_compiler('c').has_function('strtol')
executable('app', 'main.c', link_with: static_library('work', 'work.c', 'step.c'))
