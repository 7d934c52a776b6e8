# How the recordings of the real Linode API are replayed against the sandbox.

not_applicable:
  error-linode-busy: It resizes an instance, which is not simulated. sandbox-linode checks the words.
  pagination-several-pages: It lists plan availability, which is not simulated. sandbox-linode checks paging.

# Recorded fields that the sandbox leaves out.
absent:
  [monitors, maximum_linodes_per_flexible_pg, addons, is_shared, image_sharing, system_alerts, user_alerts,
   address_range, interface_id, nodebalancer_id, database_id, active, nat_1_1, subnet_mask]

# Fields that are not compared: a boot profile's disks are not simulated, its interfaces are only echoed, and a key's
# regions are the catalogue's.
unchecked: [devices, interfaces, regions]

# Fields whose type is compared but not their value: they were scrubbed, or depend on time or on the account.
varying:
  [created, updated, eol, address, gateway, ipv4, ipv6, subnet_mask, hostname, host_uuid, fingerprint, rdns, status, capabilities,
   results, pages, maintenance_policy, cluster, s3_endpoint, endpoint_type, acl_xml, access_key, secret_key, network,
   network_out, nodes_status, description, size, vpc_config_id]

# Regions that the catalogue does not have.
regions: {pl-labkrk-2: us-ord, es-mad: fr-par}

# By recording. Exchanges count from 0.
#   skip         exchanges that are left out, with the reason
#   address      every address was scrubbed to the same one, and is taken to be the latest made, unless this says which
#   shape_only   its lists hold other things than the sandbox's do
recordings:
  bucket-access:
    skip: {"0": Endpoints are not listed; a bucket's reply gives its own.}
  bucket-list: {shape_only: true}
  catalog-images: {shape_only: true}
  catalog-regions: {shape_only: true}
  error-invalid-token: {token: invalid}
  error-quota-and-429:
    settings: {quotas: {reserved-ips: 1}}
    skip: {"3": The calls that used up the limit were not kept. sandbox-linode checks the words.}
  firewall-list: {shape_only: true}
  image-get: {any_scope: true} # public images need no scope here
  ip-rdns-and-conversion:
    address: {"8": 0, "23": 1}
    skip: {"10": Moving addresses between instances is not simulated., "11": It follows from that move.}
  key-limited:
    regions: {au-mel: us-sea} # the recorded catalogue has no object storage there
  key-list: {shape_only: true}
  nodebalancer-firewalls: {shape_only: true}
  reserved-ip-lifecycle: {shape_only: true}
