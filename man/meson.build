install_man('slipway.1')
