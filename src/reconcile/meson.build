sources += files(
  'account/account.c',
  'account/claims.c',
  'account/owned.c',
  'cluster.c',
  'endpoint/access.c',
  'endpoint/address.c',
  'endpoint/balancer.c',
  'endpoint/cloudscale_cluster.c',
  'endpoint/endpoint.c',
  'endpoint/linode_cluster.c',
  'endpoint/linode_firewall.c',
  'endpoint/machines.c',
  'endpoint/survey.c',
  'endpoint/wishes.c',
  'machines/kubeadm.c',
  'reconcilers.c',
  'tenant/tenant.c',
  'tenant/token.c',
)
asset_files += files(
  'tenant/token.yaml',
)
