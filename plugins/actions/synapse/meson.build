shared_module('synapse',
  files('api.c', 'batch.c', 'batch_start.c', 'discover.c', 'evidence.c', 'list.c', 'livy.c', 'lookup.c', 'page.c',
        'pipeline.c', 'pipeline_api.c', 'pipeline_settings.c', 'pipeline_start.c', 'plugin.c', 'pool.c'),
  dependencies: plugin_api,
  kwargs: plugin_options,
)
