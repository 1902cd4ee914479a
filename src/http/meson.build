host_sources += files(
  'complaint.c', 'driver.c', 'errors.c', 'multi.c', 'pace.c', 'post.c', 'problem.c', 'queue.c', 'reply.c', 'send.c',
  'shared.c', 'transfer.c', 'trust.c',
)
host_dependencies += dependency('libssl')
