dygraphs = get_option('dygraphs')
if not fs.is_file(dygraphs)
  error(dygraphs + ' is missing: install libjs-dygraphs, or give its path with -Ddygraphs=')
endif

web_table = custom_target(
  'web-assets',
  input: files(
    'account.js',
    'address.js',
    'api.js',
    'app.js',
    'chart.js',
    'detail.js',
    'dom.js',
    'drag.js',
    'flame.js',
    'format.js',
    'icon.svg',
    'index.html',
    'load.js',
    'pickers.js',
    'range.js',
    'report.js',
    'series.js',
    'style.css',
    'summary.js',
    'table.js',
    'timeline.js',
    dygraphs,
  ),
  output: 'web-assets.c',
  command: [embed, '@OUTPUT@', '@INPUT@'],
)

web = declare_dependency(
  link_with: static_library('web', web_table, include_directories: top_include),
)
