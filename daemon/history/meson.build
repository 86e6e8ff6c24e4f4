history_sources = files(
  'answer/answer.c',
  'answer/cover.c',
  'answer/facts.c',
  'answer/rows.c',
  'answer/series.c',
  'answer/stacks.c',
  'answer/tabulate.c',
  'answer/versus.c',
  'archive.c',
  'capture.c',
  'codec.c',
  'database.c',
  'history.c',
  'mark-keeper.c',
  'pack.c',
  'prune.c',
  'question.c',
  'recorder.c',
  'shelves.c',
  'step.c',
  'worker.c',
)

history_dependencies = [reporting, dependency('sqlite3', version: '>= 3.34'), dependency('libzstd', version: '>= 1.4')]
history_lib = static_library('history', history_sources, dependencies: history_dependencies)
history = declare_dependency(link_with: history_lib, dependencies: history_dependencies)
