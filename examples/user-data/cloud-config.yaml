#cloud-config
# Check it with: slipway user-data validate cloud-config.yaml
timezone: UTC
users:
  - name: ops
    groups: [adm, sudo]
    shell: /bin/bash
    sudo: ALL=(ALL) NOPASSWD:ALL
    ssh_import_id: ["gh:your-account"]
ssh_pwauth: false
package_update: true
packages: [chrony, nfs-common]
ntp:
  enabled: true
  pools: [2.debian.pool.ntp.org]
write_files:
  - path: /etc/sysctl.d/90-node.conf
    permissions: "0644" # in quotes, or it is a number
    content: |
      fs.inotify.max_user_instances = 8192
      vm.max_map_count = 262144
mounts:
  - [tmpfs, /var/scratch, tmpfs, "size=1G,nofail"]
runcmd:
  - [sysctl, --system]
