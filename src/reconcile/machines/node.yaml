# What slipway puts on every kubeadm machine. A file of the same path in the KubeadmConfig takes its place.
files:
  - path: /etc/slipway/prepare.sh
    permissions: "0700"
    content: |
      #!/bin/sh
      # Runs before kubeadm, whose configuration is in $1 and whose version is $2, and fills in the private address.
      set -eu
      command -v kubeadm >/dev/null || /etc/slipway/install.sh "${2:?the image has no kubeadm, so set a version}"
      address=$(ip -4 -o addr show scope global | awk '{ sub("/.*", "", $4) }
        $4 ~ /^(10|192\.168|172\.(1[6-9]|2[0-9]|3[01]))\./ { print $4; exit }')
      [ -z "$address" ] ||
        sed -i -e "/advertiseAddress:/s/0\.0\.0\.0/$address/" -e "/name: node-ip/{n;s/0\.0\.0\.0/$address/;}" "$1"
      systemctl daemon-reload
      systemctl enable --now slipway-guard.service
  - path: /etc/slipway/install.sh
    permissions: "0700"
    content: |
      #!/bin/sh
      # Makes a node of a stock Debian or Ubuntu, at the version in $1, from Docker's and Kubernetes' signed packages.
      set -eu
      version=${1#v}
      if ! command -v apt-get >/dev/null; then
        echo "slipway: this image has neither kubeadm nor apt. Install kubeadm in preKubeadmCommands" >&2
        exit 1
      fi
      . /etc/os-release
      # needrestart would restart services, and this may be running in one of them.
      export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
      # At first boot the network may be late, and unattended upgrades may hold apt's locks for minutes.
      retry() {
        for pause in 2 5 10 20 30 60 60 60 60 60 60 60 60 60; do
          "$@" && return
          sleep $pause
        done
        "$@"
      }
      source_from() {
        retry curl -fsSL -o "/etc/apt/keyrings/$1.asc" "$2/$3"
        chmod 644 "/etc/apt/keyrings/$1.asc"
        echo "deb [signed-by=/etc/apt/keyrings/$1.asc] $2/ $4" >"/etc/apt/sources.list.d/$1.list"
      }

      swapoff -a
      sed -i '/^[^#].*[[:space:]]swap[[:space:]]/s/^/#/' /etc/fstab
      printf '%s\n' overlay br_netfilter >/etc/modules-load.d/kubernetes.conf
      modprobe -a overlay br_netfilter
      printf '%s = 1\n' net.ipv4.ip_forward net.bridge.bridge-nf-call-iptables net.bridge.bridge-nf-call-ip6tables \
        >/etc/sysctl.d/90-kubernetes.conf
      sysctl -p /etc/sysctl.d/90-kubernetes.conf

      retry apt-get update --error-on=any
      retry apt-get install -y ca-certificates curl conntrack iptables socat
      install -d -m 755 /etc/apt/keyrings
      source_from docker "https://download.docker.com/linux/$ID" gpg "$VERSION_CODENAME stable"
      source_from kubernetes "https://pkgs.k8s.io/core:/stable:/v${version%.*}/deb" Release.key /
      retry apt-get update --error-on=any

      # The package's own configuration turns Kubernetes' interface off. containerd 1 and 2 both read this one.
      runc='plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc'
      mkdir -p /etc/containerd
      [ -f /etc/containerd/config.toml ] || printf '%s\n' 'version = 2' "[$runc]" \
        'runtime_type = "io.containerd.runc.v2"' "[$runc.options]" 'SystemdCgroup = true' >/etc/containerd/config.toml
      retry apt-get install -y -o Dpkg::Options::=--force-confold containerd.io \
        "kubelet=$version-*" "kubeadm=$version-*" "kubectl=$version-*"
      retry apt-mark hold containerd.io kubelet kubeadm kubectl
      systemctl enable containerd kubelet
      systemctl restart containerd
  - path: /etc/slipway/guard.sh
    permissions: "0700"
    content: |
      #!/bin/sh
      # The metadata service hands out user-data, keys and all. Pods' traffic passes PREROUTING; the host's does not.
      set -eu
      command -v iptables >/dev/null || { apt-get update && apt-get install -y -o DPkg::Lock::Timeout=300 iptables; }
      rule() {
        tool=$1 table=$2
        shift 2
        $tool -w -t "$table" -C PREROUTING "$@" 2>/dev/null || $tool -w -t "$table" -A PREROUTING "$@"
      }
      rule iptables raw -d 169.254.169.254 -j DROP
      [ ! -d /proc/sys/net/ipv6 ] || rule ip6tables raw -d fd00:a9fe:a9fe::1 -j DROP
      [ ! -f /etc/slipway/firewall.sh ] || . /etc/slipway/firewall.sh
  - path: /etc/systemd/system/slipway-guard.service
    permissions: "0644"
    content: |
      [Unit]
      Description=Keep Pods from the metadata service
      Wants=network-online.target
      After=network-online.target
      Before=kubelet.service
      [Service]
      Type=oneshot
      RemainAfterExit=yes
      ExecStart=/bin/sh /etc/slipway/guard.sh
      [Install]
      WantedBy=multi-user.target
      RequiredBy=kubelet.service

# For a cloud that has no firewalls.
firewall:
  path: /etc/slipway/firewall.sh
  permissions: "0600"
  content: |
    # The public interface takes only replies, SSH, ICMP and DHCP. The cluster talks over the private network.
    public=$(ip -4 -o addr show scope global |
      awk '$4 !~ /^(10|192\.168|172\.(1[6-9]|2[0-9]|3[01]))\./ { print $2; exit }')
    close() {
      rule "$1" mangle -i "$public" -m conntrack --ctstate ESTABLISHED,RELATED -j ACCEPT
      rule "$1" mangle -i "$public" -p tcp --dport 22 -j ACCEPT
      rule "$1" mangle -i "$public" -p "$2" -j ACCEPT
      rule "$1" mangle -i "$public" -p udp --dport "$3" -j ACCEPT
      rule "$1" mangle -i "$public" -j DROP
    }
    [ -z "$public" ] || close iptables icmp 68
    [ -z "$public" ] || [ ! -d /proc/sys/net/ipv6 ] || close ip6tables ipv6-icmp 546

# Ignition runs no commands, so a unit does, once.
unit:
  name: kubeadm.service
  enabled: true
  contents: |
    [Unit]
    Description=kubeadm
    ConditionPathExists=!/etc/kubernetes/kubelet.conf
    Wants=network-online.target
    After=network-online.target
    [Service]
    Type=oneshot
    ExecStart=/etc/kubeadm.sh
    [Install]
    WantedBy=multi-user.target
