# Ignition's own keys, with contents inline and modes in octal.
# Make its JSON with: slipway user-data render ignition.yaml --hostname worker-1
ignition:
  version: 3.3.0
passwd:
  users:
    - name: ops
      groups: [sudo]
storage:
  directories:
    - path: /var/scratch
      mode: 0750
      user: { name: ops }
  files:
    - path: /etc/sysctl.d/90-node.conf
      mode: 0644
      contents:
        inline: |
          fs.inotify.max_user_instances = 8192
          vm.max_map_count = 262144
  links:
    - path: /etc/localtime
      target: ../usr/share/zoneinfo/UTC
      overwrite: true
systemd:
  units:
    - name: announce.service
      enabled: true
      contents: |
        [Unit]
        Description=Say on the console that the machine is up

        [Service]
        Type=oneshot
        ExecStart=/bin/echo "%H is up"
        StandardOutput=journal+console

        [Install]
        WantedBy=multi-user.target
