configure_file(
  input: 'slipway.service.in',
  output: 'slipway.service',
  configuration: { 'bindir': get_option('prefix') / get_option('bindir') },
  install_dir: 'lib/systemd/system',
)
install_data('rbac.yaml')
