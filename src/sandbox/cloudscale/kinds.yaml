# cloudscale.ch's resources. resource.h and rules.h explain the keys. A field with a ref is shown as an object.
shared:
  name: &name {required: true, min: 1, max: 255, sample: by-hand}
  tags: &tags {values: {}, default: {}}
  zone: &zone {fixed: true, ref: zones, default: rma1}
  port: &port {required: true, type: int, min: 1, max: 65535, sample: 6443}
  addresses: &addresses {input: true, each: {fields: {subnet: {ref: subnets}, address: {}}}}
  zones: &everywhere {zones: [{slug: rma1}, {slug: lpg1}]}

kinds:
  cloudscale-regions: {path: regions}
  zones: {}
  flavors: {path: flavors, initial: *everywhere}
  balancer-flavors: {path: load-balancers/flavors, initial: *everywhere}
  cloudscale-images: {path: images, initial: *everywhere}

  networks:
    path: networks
    fields:
      name: *name
      zone: *zone
      mtu: {type: int, min: 1280, max: 9000, default: 9000}
      auto_create_ipv4_subnet: {input: true, type: bool, default: true}
      tags: *tags
    linked: [{kind: subnets}]
  subnets:
    path: subnets
    fields:
      network: {required: true, fixed: true, ref: networks, link: "@parent"}
      cidr: {required: true, fixed: true, cidr: 4}
      gateway_address: {nullable: true, default: null}
      dns_servers: {each: {}, default: []}
      tags: *tags
    linked:
      - {kind: ports, link: "@subnet", refuse: There are still one or more ports in use on the network.}
      - {kind: members, link: "@subnet", refuse: There are still one or more ports in use on the network.}
  ports: {} # an address of a server or a load balancer

  server-groups:
    path: server-groups
    fields:
      name: *name
      type: {required: true, fixed: true, oneOf: [anti-affinity], sample: anti-affinity}
      zone: *zone
      tags: *tags
    linked: [{kind: servers, link: "@groups", refuse: The server group still has servers.}]
  servers:
    path: servers
    fields:
      name: {required: true, max: 255, pattern: '[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?', sample: by-hand}
      flavor: {required: true, ref: flavors, sample: flex-4-2}
      image: {required: true, input: true, sample: ubuntu-24.04}
      zone: *zone
      ssh_keys: {input: true, each: {}}
      password: {input: true}
      user_data: {input: true}
      volume_size_gb: {input: true, type: int, min: 10, default: 10}
      use_ipv6: {input: true, type: bool, default: true}
      server_groups: {input: true, each: {ref: server-groups}}
      interfaces:
        input: true
        each: {fields: {network: {}, addresses: *addresses}}
        default: [{network: public}]
      tags: *tags
    initial: {ssh_fingerprints: [], ssh_host_keys: [], anti_affinity_with: []}
    linked: [{kind: ports}, {kind: floating-ips, link: "@server", clear: server}]

  load-balancers:
    path: load-balancers
    fields:
      name: *name
      flavor: {required: true, fixed: true, ref: balancer-flavors, sample: lb-standard}
      zone: {required: true, fixed: true, ref: zones, sample: rma1}
      vip_addresses: *addresses
      tags: *tags
    linked: [{kind: pools}, {kind: ports}, {kind: floating-ips, link: "@balancer", clear: load_balancer}]
  pools:
    path: load-balancers/pools
    fields:
      name: *name
      load_balancer: {required: true, fixed: true, ref: load-balancers, link: "@parent"}
      algorithm: {required: true, fixed: true, oneOf: [round_robin, least_connections, source_ip], sample: round_robin}
      protocol: {required: true, fixed: true, oneOf: [tcp, proxy, proxyv2, udp], sample: tcp}
      tags: *tags
    linked: [{kind: listeners}, {kind: monitors}, {kind: members}]
  members:
    parent: pools
    path: members
    fields:
      name: *name
      address: {required: true, fixed: true}
      subnet: {required: true, fixed: true, ref: subnets, link: "@subnet"}
      protocol_port: {required: true, fixed: true, type: int, min: 1, max: 65535, sample: 6443}
      monitor_port: {fixed: true, type: int, min: 1, max: 65535}
      enabled: {type: bool, default: true}
      tags: *tags
    initial: {monitor_port: null}
  listeners:
    path: load-balancers/listeners
    fields:
      name: *name
      pool: &pool {required: true, fixed: true, ref: pools, link: "@parent"}
      protocol: {required: true, oneOf: [tcp, udp], sample: tcp}
      protocol_port: *port
      allowed_cidrs: {each: {cidr: any, error: Enter a valid IPv4 or IPv6 network.}, default: []}
      timeout_client_data_ms: {type: int, min: 0, default: 50000}
      timeout_member_connect_ms: {type: int, min: 0, default: 5000}
      timeout_member_data_ms: {type: int, min: 0, default: 50000}
      tags: *tags
  monitors:
    path: load-balancers/health-monitors
    fields:
      pool: *pool
      type: {required: true, fixed: true, oneOf: [ping, tcp, http, https, tls-hello], sample: tcp}
      delay_s: {type: int, min: 1, default: 2}
      timeout_s: {type: int, min: 1, default: 1}
      up_threshold: {type: int, min: 1, max: 10, default: 2}
      down_threshold: {type: int, min: 1, max: 10, default: 3}
      http:
        fields: {expected_codes: {each: {}}, method: {}, url_path: {}, version: {oneOf: ["1.0", "1.1"]}, host: {}}
      tags: *tags
    initial: {http: null}

  floating-ips:
    path: floating-ips
    fields:
      ip_version: {required: true, fixed: true, type: int, oneOf: [4, 6], sample: 4}
      type: {fixed: true, oneOf: [regional, global], default: regional}
      region: {fixed: true, ref: cloudscale-regions}
      server: {ref: servers, link: "@server"}
      load_balancer: {ref: load-balancers, link: "@balancer"}
      reverse_ptr: {max: 255, pattern: '([A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?\.)+[A-Za-z]{2,}\.?', error: Enter a valid domain name.}
      tags: *tags
    initial: {server: null, load_balancer: null, region: null, next_hop: null}
