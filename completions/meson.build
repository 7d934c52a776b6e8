data = get_option('datadir')
install_data('slipway.bash', rename: 'slipway', install_dir: data / 'bash-completion/completions')
install_data('_slipway', install_dir: data / 'zsh/vendor-completions')
install_data('slipway.fish', install_dir: data / 'fish/vendor_completions.d')
