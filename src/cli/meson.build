cli_sources = files(
  'amend.c', 'arguments.c', 'attendance.c', 'check.c', 'checkpoint.c', 'config.c', 'diagnose.c', 'errand.c',
  'first_process.c', 'follow.c', 'history.c', 'init.c', 'init_ask.c', 'init_clues.c', 'init_edit.c', 'init_file.c',
  'init_job.c', 'init_notify.c', 'main.c', 'notify.c', 'output.c', 'pause.c', 'plugins.c', 'reload.c', 'remembered.c',
  'restart.c', 'resume.c', 'run.c', 'setup.c', 'status.c', 'stop.c', 'systemd.c', 'watch.c',
)
