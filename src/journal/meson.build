host_sources += files(
  'change.c', 'container.c', 'database.c', 'journal.c', 'leases.c', 'locks.c', 'memory.c', 'overview.c', 'parts.c',
  'record.c', 'shared.c', 'snapshot.c', 'sql.c', 'tables.c',
)
host_dependencies += dependency('sqlite3')
