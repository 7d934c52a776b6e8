# What the simulated cloudscale.ch offers.
cloudscale-regions:
  - {slug: rma, zones: [{slug: rma1}]}
  - {slug: lpg, zones: [{slug: lpg1}]}

zones:
  - {slug: rma1, _region: rma}
  - {slug: lpg1, _region: lpg}

flavors:
  - {slug: flex-4-1, name: Flex-4-1, vcpu_count: 1, memory_gb: 4}
  - {slug: flex-4-2, name: Flex-4-2, vcpu_count: 2, memory_gb: 4}
  - {slug: flex-8-2, name: Flex-8-2, vcpu_count: 2, memory_gb: 8}
  - {slug: flex-8-4, name: Flex-8-4, vcpu_count: 4, memory_gb: 8}
  - {slug: flex-16-4, name: Flex-16-4, vcpu_count: 4, memory_gb: 16}
  - {slug: flex-16-8, name: Flex-16-8, vcpu_count: 8, memory_gb: 16}
  - {slug: plus-8-2, name: Plus-8-2, vcpu_count: 2, memory_gb: 8}
  - {slug: plus-16-4, name: Plus-16-4, vcpu_count: 4, memory_gb: 16}

balancer-flavors:
  - {slug: lb-standard, name: LB-Standard}

cloudscale-images:
  - {slug: ubuntu-24.04, name: Ubuntu 24.04 LTS, operating_system: Ubuntu, default_username: ubuntu}
  - {slug: ubuntu-22.04, name: Ubuntu 22.04 LTS, operating_system: Ubuntu, default_username: ubuntu}
  - {slug: debian-13, name: Debian 13, operating_system: Debian, default_username: debian}
  - {slug: debian-12, name: Debian 12, operating_system: Debian, default_username: debian}
  - {slug: flatcar-stable, name: Flatcar Container Linux, operating_system: Flatcar, default_username: core}
