scdoc = find_program('scdoc', native: true)

foreach page : ['libpmusys.3', 'pmusys.1', 'pmusysd.8', 'pmusysd.conf.5']
  custom_target(
    input: page + '.scd',
    output: page,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[-1],
  )
endforeach
