unit_dir = get_option('systemd_unit_dir')

configure_file(
  input: 'pmusysd.service.in',
  output: 'pmusysd.service',
  configuration: {'daemon': get_option('prefix') / get_option('sbindir') / 'pmusysd'},
  install_dir: unit_dir,
)
install_data('pmusysd.socket', install_dir: unit_dir)
install_data('pmusys.sysusers', rename: 'pmusys.conf', install_dir: 'lib/sysusers.d')
