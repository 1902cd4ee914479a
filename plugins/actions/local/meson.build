shared_module('local',
  files('command.c', 'describe.c', 'local.c', 'log.c', 'memory.c', 'observe.c', 'process.c', 'start.c', 'stop.c'),
  dependencies: [plugin_api, threads],
  kwargs: plugin_options,
)
