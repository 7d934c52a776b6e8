sources += files(
  'boot_script.c',
  'check_cloud_config.c',
  'check_resources.c',
  'check_storage.c',
  'check_units.c',
  'cloud_init.c',
  'data_url.c',
  'findings.c',
  'ignition.c',
  'jinja.c',
  'multipart.c',
  'rules.c',
  'userdata.c',
)
asset_files += files(
  'rules/cloud-config.yaml',
  'rules/ignition-2.yaml',
  'rules/ignition-3.yaml',
  'rules/kubeadm.yaml',
)
