# Users of libpmusys. One is static, so that it can count the library's allocations and any user can run a copy.
wrapped = []
foreach function : ['malloc', 'calloc', 'realloc', 'strdup', 'mmap']
  wrapped += '-Wl,--wrap=' + function
endforeach

executable(
  'library-regions',
  'library-regions.c',
  include_directories: [top_include, pmusys_include],
  link_with: pmusys_static,
  link_args: wrapped,
)
executable(
  'library-sets',
  'library-sets.c',
  include_directories: [top_include, pmusys_include],
  link_with: pmusys_shared,
)
executable('table', '../../docs/example/table.c', include_directories: pmusys_include, link_with: pmusys_shared)

# Only so that the linter knows its flags: tests/bench/library.py builds it, against the test machine's PAPI.
static_library('bench', '../bench/library.c', include_directories: pmusys_include, build_by_default: false)
