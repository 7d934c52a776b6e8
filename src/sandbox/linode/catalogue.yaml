# What the simulated Linode offers. Prices are in US dollars.
regions:
  - id: us-ord
    label: Chicago, IL
    country: us
    capabilities: &all
      [Linodes, NodeBalancers, Cloud Firewall, Metadata, Block Storage, Placement Group, VPCs, Object Storage]
  - {id: us-iad, label: "Washington, DC", country: us, capabilities: *all}
  - {id: us-lax, label: "Los Angeles, CA", country: us, capabilities: *all}
  - {id: us-mia, label: "Miami, FL", country: us, capabilities: *all}
  - {id: us-sea, label: "Seattle, WA", country: us, capabilities: *all}
  - id: us-east
    label: Newark, NJ
    country: us
    capabilities: &no-vpc
      [Linodes, NodeBalancers, Cloud Firewall, Metadata, Block Storage, Placement Group, Object Storage]
  - {id: gb-lon, label: "London 2, UK", country: gb, capabilities: *all}
  - {id: de-fra-2, label: "Frankfurt 2, DE", country: de, capabilities: *all}
  - {id: fr-par, label: "Paris, FR", country: fr, capabilities: *all}
  - id: nl-ams
    label: Amsterdam, NL
    country: nl
    capabilities: &no-storage
      [Linodes, NodeBalancers, Cloud Firewall, Metadata, Block Storage, Placement Group, VPCs]
  - id: eu-central
    label: Frankfurt, DE
    country: de
    capabilities: &older
      [Linodes, NodeBalancers, Cloud Firewall, Metadata, Block Storage, Placement Group]
  - {id: ap-west, label: "Mumbai, IN", country: in, capabilities: *older}
  - {id: jp-osa, label: "Osaka, JP", country: jp, capabilities: *no-storage}
  - {id: au-mel, label: "Melbourne, AU", country: au, capabilities: *no-storage}
  - {id: id-cgk, label: "Jakarta, ID", country: id, capabilities: *all}
  - {id: br-gru, label: "Sao Paulo, BR", country: br, capabilities: *all}
  # No such region exists. It lacks what a cluster needs.
  - {id: aq-edge-1, label: "Edge site, AQ", country: aq, site_type: distributed, capabilities: [Linodes]}

types:
  - {id: g6-nanode-1, label: Nanode 1GB, class: nanode, vcpus: 1, memory: 1024, disk: 25600, transfer: 1000,
     price: {hourly: 0.0075, monthly: 5},
     region_prices: [{id: id-cgk, hourly: 0.009, monthly: 6}, {id: br-gru, hourly: 0.0105, monthly: 7}]}
  - {id: g6-standard-1, label: Linode 2GB, class: standard, vcpus: 1, memory: 2048, disk: 51200, transfer: 2000,
     price: {hourly: 0.018, monthly: 12},
     region_prices: [{id: id-cgk, hourly: 0.022, monthly: 14.4}, {id: br-gru, hourly: 0.025, monthly: 16.8}]}
  - {id: g6-standard-2, label: Linode 4GB, class: standard, vcpus: 2, memory: 4096, disk: 81920, transfer: 4000,
     price: {hourly: 0.036, monthly: 24},
     region_prices: [{id: id-cgk, hourly: 0.043, monthly: 28.8}, {id: br-gru, hourly: 0.05, monthly: 33.6}]}
  - {id: g6-standard-4, label: Linode 8GB, class: standard, vcpus: 4, memory: 8192, disk: 163840, transfer: 5000,
     price: {hourly: 0.072, monthly: 48},
     region_prices: [{id: id-cgk, hourly: 0.086, monthly: 57.6}, {id: br-gru, hourly: 0.101, monthly: 67.2}]}
  - {id: g6-standard-6, label: Linode 16GB, class: standard, vcpus: 6, memory: 16384, disk: 327680, transfer: 8000,
     price: {hourly: 0.144, monthly: 96},
     region_prices: [{id: id-cgk, hourly: 0.173, monthly: 115.2}, {id: br-gru, hourly: 0.202, monthly: 134.4}]}
  - {id: g6-dedicated-2, label: Dedicated 4GB, class: dedicated, vcpus: 2, memory: 4096, disk: 81920, transfer: 4000,
     price: {hourly: 0.054, monthly: 36},
     region_prices: [{id: id-cgk, hourly: 0.065, monthly: 43.2}, {id: br-gru, hourly: 0.076, monthly: 50.4}]}
  - {id: g6-dedicated-4, label: Dedicated 8GB, class: dedicated, vcpus: 4, memory: 8192, disk: 163840, transfer: 5000,
     price: {hourly: 0.108, monthly: 72},
     region_prices: [{id: id-cgk, hourly: 0.13, monthly: 86.4}, {id: br-gru, hourly: 0.151, monthly: 100.8}]}

nodebalancer-types:
  - {id: nodebalancer, label: NodeBalancer, transfer: 0, price: {hourly: 0.015, monthly: 10},
     region_prices: [{id: id-cgk, hourly: 0.018, monthly: 12}, {id: br-gru, hourly: 0.021, monthly: 14}]}
  - {id: nodebalancer-pr100, label: NodeBalancer Premium, transfer: 0, price: {hourly: 0.225, monthly: 150},
     region_prices: [{id: id-cgk, hourly: 0.27, monthly: 180}, {id: br-gru, hourly: 0.315, monthly: 210}]}

reserved-ip-types:
  - {id: reserved-ipv4, label: Reserved IPv4, transfer: 0, price: {hourly: 0.0068, monthly: null}, region_prices: []}

volume-types:
  - {id: volume, label: Storage Volume, transfer: 0, price: {hourly: 0.00015, monthly: 0.1},
     region_prices: [{id: id-cgk, hourly: 0.00018, monthly: 0.12}, {id: br-gru, hourly: 0.00021, monthly: 0.14}]}

images:
  - {id: linode/ubuntu24.04, label: Ubuntu 24.04 LTS, vendor: Ubuntu, capabilities: [cloud-init]}
  - {id: linode/ubuntu22.04, label: Ubuntu 22.04 LTS, vendor: Ubuntu, capabilities: [cloud-init]}
  - {id: linode/ubuntu20.04, label: Ubuntu 20.04 LTS, vendor: Ubuntu, capabilities: [cloud-init], deprecated: true}
  - {id: linode/debian13, label: Debian 13, vendor: Debian, capabilities: [cloud-init]}
  - {id: linode/debian12, label: Debian 12, vendor: Debian, capabilities: [cloud-init]}
  - {id: linode/rocky9, label: Rocky Linux 9, vendor: Rocky, capabilities: [cloud-init]}
  - {id: linode/alpine3.23, label: Alpine 3.23, vendor: Alpine, capabilities: [cloud-init]}
  - {id: linode/slackware15.0, label: Slackware 15.0, vendor: Slackware, capabilities: []}
  # Stands for an uploaded image that reads Ignition.
  - {id: private/flatcar, label: Flatcar Container Linux, vendor: null, is_public: false, capabilities: [cloud-init]}
