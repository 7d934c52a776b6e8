install_man('slipway.1', 'slipway-config.5', 'slipway-runbook.7')
