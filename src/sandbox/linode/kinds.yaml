# Linode's resources. resource.h and rules.h explain the keys. These are Linode's alone:
#   scope     the token scope that it needs
#   filters   the keys that X-Filter takes
#   stamps    the times that it shows, if not both created and updated
#   entity    the type by which other resources refer to it
#   first_id  where its ids start

# The first row that matches applies, for each token.
limits:
  - {name: create-instance, method: POST, path: /v4/linode/instances, limit: 20, seconds: 15}
  - {name: list-images, method: GET, path: /v4/images, limit: 20}
  - {name: release-address, method: DELETE, path: /v4/networking/reserved/ips/*, limit: 5}
  - {name: reserved-addresses, path: /v4/networking/reserved/ips*, limit: 10}
  - {name: create-bucket, method: POST, path: /v4/object-storage/buckets, limit: 60}
  - {name: storage-keys, method: WRITE, path: /v4/object-storage/keys*, limit: 60}
  - {name: lists, method: GET, path: "*s", limit: 200}
  - {name: other, limit: 1600}

shared:
  tags: &tags {each: {min: 3, max: 50}, default: []}
  port: &port {type: int, min: 1, max: 65535, default: 80}
  name: &name '[A-Za-z0-9](?!.*(--|__|\.\.))[A-Za-z0-9_.-]*[A-Za-z0-9]'
  rule: &rule
    fields:
      action: {required: true, oneOf: [ACCEPT, DROP]}
      protocol: {required: true, pattern: 'TCP|UDP|ICMP|IPENCAP|ALL|[0-9]{1,3}'}
      ports: {pattern: '[1-9][0-9]{0,4}(-[1-9][0-9]{0,4})?(, ?[1-9][0-9]{0,4}(-[1-9][0-9]{0,4})?)*'}
      label: {min: 3, max: 32, pattern: '[A-Za-z0-9_.-]+'}
      description: {min: 1, max: 100}
      addresses:
        required: true
        fields:
          ipv4: {min: 1, max: 255, each: {cidr: 4, error: Must be a valid IPv4 network}}
          ipv6: {min: 1, max: 255, each: {cidr: 6, error: Must be a valid IPv6 network}}

# Bodies of actions.
bodies:
  rules: &rules
    inbound: {each: *rule}
    outbound: {each: *rule}
    inbound_policy: {required: true, oneOf: [ACCEPT, DROP]}
    outbound_policy: {required: true, oneOf: [ACCEPT, DROP]}
  firewalls:
    firewall_ids: {required: true, each: {type: int, ref: firewalls}}
  rebuild-config:
    nodes: {required: true, each: {fields: {id: {type: int}}}}
  rebuild-instance:
    image: {required: true, ref: images}
    type: {ref: types}
    root_pass: &root_pass {input: true, min: 7, max: 128}
    authorized_keys: &authorized_keys
      input: true
      each: {pattern: '(ssh|ecdsa|sk)-\S+ \S[^\n]*', error: Invalid SSH key}
    authorized_users: &authorized_users {input: true, each: {}}
    metadata: &metadata {input: true, fields: {user_data: {}}}
  attach:
    linode_id: {required: true, type: int, ref: instances}
  members:
    linodes: {required: true, each: {type: int, ref: instances}}
  access:
    acl: &acl {input: true, oneOf: [private, public-read, authenticated-read, public-read-write]}
    cors_enabled: &cors {input: true, type: bool}

kinds:
  regions:
    path: regions
    initial:
      status: ok
      site_type: core
      resolvers: {ipv4: 192.0.2.53, ipv6: "2001:db8::53"}
      placement_group_limits: {maximum_pgs_per_customer: null, maximum_linodes_per_pg: 5}
    filters: [site_type]
  types:
    path: linode/types
    initial: {gpus: 0, network_out: 1000, successor: null}
    filters: [class, label, vcpus, memory, disk, transfer]
  nodebalancer-types: {path: nodebalancers/types}
  reserved-ip-types: {path: networking/reserved/ips/types}
  volume-types: {path: volumes/types}
  images:
    path: images
    segments: 2
    initial:
      {status: available, is_public: true, deprecated: false, type: manual, size: 3500, description: "", tags: [],
       created_by: linode, created: "2025-01-01T00:00:00", updated: "2025-01-01T00:00:00",
       eol: "2035-01-01T00:00:00", expiry: null}
    filters: [label, vendor, is_public, deprecated, status, type, size, tags]

  nodebalancers:
    path: nodebalancers
    scope: nodebalancers
    entity: nodebalancer
    filters: [id, label, region, ipv4, tags]
    fields:
      region: {required: true, fixed: true, ref: regions, needs: NodeBalancers, sample: us-ord}
      label: {min: 3, max: 32, pattern: '[A-Za-z0-9_-]+', unique: Label must be unique among your NodeBalancers}
      tags: *tags
      type: {fixed: true, oneOf: [common, premium], default: common}
      client_conn_throttle: {type: int, min: 0, max: 20, default: 0}
      firewall_id: &firewall_id {input: true, type: int, ref: firewalls}
      ipv4: {input: true}
      configs: &parts {input: true, each: {fields: {}}}
      vpcs: *parts
    initial:
      {client_udp_sess_throttle: 0, lke_cluster: null, frontend_address_type: public, frontend_vpc_subnet_id: null,
       transfer: {in: null, out: null, total: null}}
    linked: [{kind: configs}, {kind: nodebalancer-vpcs}, {kind: devices, link: "@holder"}]
  configs:
    parent: nodebalancers
    path: configs
    stamps: []
    fields:
      port: *port
      protocol: {oneOf: [http, https, tcp, udp], default: http}
      algorithm: {oneOf: [roundrobin, leastconn, source, ring_hash], default: roundrobin}
      stickiness: {oneOf: [none, table, http_cookie, session, source_ip], default: none}
      proxy_protocol: {oneOf: [none, v1, v2], default: none}
      check: {oneOf: [none, connection, http, http_body], default: none}
      check_interval: {type: int, min: 2, max: 3600, default: 31}
      check_timeout: {type: int, min: 1, max: 30, default: 30}
      check_attempts: {type: int, min: 1, max: 30, default: 3}
      check_path: {default: ""}
      check_body: {default: ""}
      check_passive: {type: bool, default: true}
      cipher_suite: {oneOf: [recommended, legacy, none], default: recommended}
      udp_check_port: *port
      nodes: *parts
    initial: {ssl_commonname: "", ssl_fingerprint: "", ssl_cert: null, ssl_key: null, udp_session_timeout: 16}
    linked: [{kind: nodes}]
  nodes:
    parent: configs
    path: nodes
    stamps: []
    first_id: 2147483646 # real ones are close to 32 bits, and these go past it
    fields:
      address: {required: true}
      label: {required: true, min: 3, max: 32, pattern: '[A-Za-z0-9_.-]+', sample: node}
      weight: {type: int, min: 1, max: 255, default: 50}
      mode: {oneOf: [accept, reject, drain, backup], default: accept}
      subnet_id: {input: true, type: int, ref: vpc-subnets, link: "@subnet"}
    initial: {vpc_config_id: null}
  nodebalancer-vpcs:
    parent: nodebalancers
    path: vpcs
    verbs: [list, get]
    stamps: []
    fields:
      subnet_id: {required: true, type: int, ref: vpc-subnets, link: "@subnet"}
      ipv4_range: {cidr: 4}
  locks:
    path: locks
    scope: account
    verbs: [list, create, get, delete]
    stamps: []
    part: true
    fields:
      entity_type: {required: true, input: true, oneOf: [linode, nodebalancer]}
      entity_id: {required: true, input: true, type: int}
      lock_type: {required: true, oneOf: [cannot_delete, cannot_delete_with_subresources]}

  firewalls:
    path: networking/firewalls
    scope: firewall
    filters: [id, label, created, updated, tags]
    fields:
      label: {min: 3, max: 32, pattern: *name, unique: Label must be unique among your Cloud Firewalls}
      tags: *tags
      status: {oneOf: [enabled, disabled], default: enabled}
      rules: {required: true, input: true, fields: *rules, sample: {inbound_policy: DROP, outbound_policy: ACCEPT}}
      devices: {input: true, fields: {linodes: {each: {type: int}}, nodebalancers: {each: {type: int}}}}
    linked: [{kind: devices}]
  devices:
    parent: firewalls
    path: devices
    verbs: [list, create, get, delete]
    fields:
      id: {required: true, input: true, type: int}
      type: {required: true, input: true, oneOf: [linode, nodebalancer]}

  instances:
    path: linode/instances
    scope: linodes
    entity: linode
    filters: [id, label, region, image, group, ipv4, tags]
    fields:
      region: {required: true, fixed: true, ref: regions, needs: Linodes, sample: us-ord}
      type: {required: true, fixed: true, ref: types, sample: g6-standard-2}
      image: {fixed: true, ref: images, sample: linode/ubuntu24.04}
      label: {min: 3, max: 64, pattern: *name, unique: Label must be unique among your linodes}
      tags: *tags
      group: {default: ""}
      watchdog_enabled: {type: bool}
      maintenance_policy: {oneOf: [linode/migrate, linode/power_off_on]}
      disk_encryption: {fixed: true, oneOf: [enabled, disabled]}
      interface_generation: {fixed: true, oneOf: [legacy_config, linode]}
      root_pass: *root_pass
      authorized_keys: *authorized_keys
      authorized_users: *authorized_users
      metadata: *metadata
      booted: {input: true, type: bool}
      private_ip: {input: true, type: bool}
      swap_size: {input: true, type: int, min: 0}
      firewall_id: *firewall_id
      ipv4: {input: true, min: 1, max: 1, each: {}, error: Must provide a single valid reserved ipv4 address}
      interfaces: &interfaces
        input: true
        each: {fields: {purpose: {oneOf: [public, vlan, vpc]}, subnet_id: {type: int, ref: vpc-subnets}}}
      placement_group: {input: true, fields: {id: {required: true, type: int, ref: placement-groups}}}
    initial:
      image: null
      site_type: core
      hypervisor: kvm
      host_uuid: "0000000000000000000000000000000000000000"
      watchdog_enabled: true
      disk_encryption: enabled
      interface_generation: legacy_config
      maintenance_policy: linode/migrate
      lke_cluster_id: null
      capabilities: []
      alerts: {cpu: 90, network_in: 10, network_out: 10, transfer_quota: 80, io: 10000}
      backups: {enabled: false, available: false, schedule: {day: null, window: null}, last_successful: null}
    linked:
      - {kind: boot-profiles}
      - {kind: devices, link: "@holder"}
      - {kind: volumes, link: "@holder", clear: linode_id}
  boot-profiles:
    parent: instances
    path: configs
    fields:
      label: {required: true, min: 1, max: 48}
      comments: {default: ""}
      kernel: {default: linode/latest-64bit}
      helpers: {input: true, fields: {network: {type: bool}}}
      interfaces: *interfaces
    initial:
      helpers: {updatedb_disabled: true, distro: true, modules_dep: true, devtmpfs_automount: true}
      devices: {sda: null, sdb: null, sdc: null, sdd: null, sde: null, sdf: null, sdg: null, sdh: null}
      interfaces: []
      root_device: /dev/sda
      memory_limit: 0
      initrd: null
      run_level: default
      virt_mode: paravirt
    linked: [{kind: vpc-ips}]

  ips:
    path: networking/ips
    scope: ips
    verbs: [list, get, update]
    filters: [address, linode_id, reserved, region, public, rdns]
    stamps: []
    part: true
    fields:
      rdns: {nullable: true, max: 254, pattern: '([A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?\.)+[A-Za-z]{2,}', error: Domain is not valid.}
      reserved: {input: true, type: bool}
    initial: {type: ipv4, interface_id: null, vpc_nat_1_1: null, rdns: null, linode_id: null, tags: []}
  reserved-ips:
    path: networking/reserved/ips
    scope: ips
    filters: [address, region, tags]
    stamps: []
    quota: Additional Reserved IPv4 addresses require technical justification.  Please contact support describing your requirement.
    fields:
      region: {required: true, fixed: true, ref: regions, sample: us-ord}
      tags: {each: {min: 1, max: 50}, default: []}

  volumes:
    path: volumes
    scope: volumes
    filters: [id, label, region, tags]
    fields:
      label: {required: true, min: 1, max: 32, pattern: *name, unique: Label must be unique among your Volumes}
      region: {fixed: true, ref: regions, needs: Block Storage, sample: us-ord}
      size: {fixed: true, type: int, min: 10, max: 16384, default: 20}
      linode_id: {input: true, type: int, ref: instances}
      tags: *tags
    initial: {status: active, hardware_type: nvme, encryption: disabled, linode_id: null}
  vpcs:
    path: vpcs
    scope: vpc
    filters: [id, label, region, created, updated]
    fields:
      label: {required: true, min: 1, max: 64, pattern: '(?!.*--)[A-Za-z0-9-]+', unique: Label must be unique among your VPCs}
      region: {required: true, fixed: true, ref: regions, needs: VPCs, sample: us-ord}
      description: {max: 255, default: ""}
      subnets: *parts
    initial: {ipv6: null}
    linked: [{kind: vpc-subnets}]
  vpc-subnets:
    parent: vpcs
    path: subnets
    fields:
      label: {required: true, min: 1, max: 64, pattern: '(?!.*--)[A-Za-z0-9-]+'}
      ipv4: {required: true, fixed: true, cidr: 4}
    initial: {ipv6: null, databases: []}
    linked:
      - {kind: vpc-ips, link: "@subnet", refuse: Cannot delete a VPC or subnet while Linodes are assigned to it.}
      - {kind: nodebalancer-vpcs, link: "@subnet", refuse: Cannot delete a VPC or subnet while NodeBalancers are assigned to it.}
  vpc-ips: {} # an instance's address in a subnet
  placement-groups:
    path: placement/groups
    scope: linodes
    filters: [id, label, region]
    stamps: []
    fields:
      label: {required: true, min: 1, max: 64, pattern: *name, unique: Label must be unique among your Placement Groups}
      region: {required: true, fixed: true, ref: regions, needs: Placement Group, sample: us-ord}
      placement_group_type: {required: true, fixed: true, oneOf: ["anti_affinity:local"], sample: "anti_affinity:local"}
      placement_group_policy: {fixed: true, oneOf: [strict, flexible], default: strict}
    initial: {is_compliant: true, migrations: null}
    linked: [{kind: instances, link: "@group", refuse: Cannot delete a Placement Group that has Linodes assigned to it.}]

  buckets:
    path: object-storage/buckets
    scope: object_storage
    segments: 2
    verbs: [list, create, get, delete]
    stamps: [created]
    missing: The specified bucket was not found.
    fields:
      region: &storage_region {required: true, ref: regions, needs: Object Storage, sample: us-ord}
      label: {required: true, min: 3, max: 63, pattern: '[a-z0-9](?!.*\.\.)[a-z0-9.-]*[a-z0-9]'}
      endpoint_type: {oneOf: [E0, E1, E2, E3], default: E1}
      acl: *acl
      cors_enabled: *cors
    initial: {cluster: ""}
    linked: [{kind: objects, refuse: Bucket is not empty.}]
  keys:
    path: object-storage/keys
    scope: object_storage
    filters: [label]
    stamps: []
    missing: The specified access key was not found.
    fields:
      label: {required: true, min: 1, max: 50}
      regions: {each: *storage_region}
      bucket_access:
        fixed: true
        each:
          fields:
            region: *storage_region
            bucket_name: {required: true}
            permissions: {required: true, oneOf: [read_only, read_write]}
    initial: {bucket_access: null}
