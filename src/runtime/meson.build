host_sources += files('files.c', 'loop.c', 'pool.c', 'program.c', 'pulse.c')
