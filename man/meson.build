install_man('slipway.1', 'slipway-config.5')
