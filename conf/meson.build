data_dir = get_option('datadir')
examples_dir = data_dir / 'doc/pmusys/examples'

# pmusysd reads /etc/pmusys wherever it is installed. Under a prefix with an etc of its own, the
# configuration is therefore only an example.
if get_option('prefix') / get_option('sysconfdir') == '/etc'
  install_data('pmusysd.conf', install_dir: '/etc/pmusys')
  install_emptydir('/etc/pmusys/pmusysd.conf.d')
else
  install_data('pmusysd.conf', install_dir: examples_dir)
endif

foreach folder : ['grafana', 'kubernetes', 'prometheus']
  install_subdir(folder, install_dir: examples_dir)
endforeach
install_data('completion/pmusys.bash', rename: 'pmusys', install_dir: data_dir / 'bash-completion/completions')
install_data('completion/pmusys.zsh', rename: '_pmusys', install_dir: get_option('zsh_completion_dir'))
