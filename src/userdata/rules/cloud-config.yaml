# The cloud-config modules that nodes use. src/userdata/rules.c explains the words that a rule may use.
# `newer` marks what cloud-init 22.4, Debian 12's, does not have in its schema.
unknown_keys: error

root:
  unknown_keys: warning
  check: file_owners
  keys:
    # Files and commands
    write_files: { items: file, least: 1, check: repeated_files }
    bootcmd: { items: command, least: 1 }
    runcmd: { items: { either: [command, texts, nothing] }, least: 1 }

    # Users and groups
    users:
      either: [text, mapping, { items: { either: [text, texts, user] }, least: 1 }]
    user: { either: [text, user] }
    groups:
      either: [text, members, { items: { either: [text, members] }, least: 1 }]
    password: text
    ssh_pwauth: { either: [boolean, { type: text, note: deprecated in favour of true or false }] }
    chpasswd:
      keys:
        expire: boolean
        users: { items: password }
        list:
          note: deprecated in favour of users
          either: [text, { items: { pattern: '^.+:.+$', expects: "name:password" }, least: 1 }]

    # SSH
    ssh_authorized_keys: ssh_keys
    ssh_keys:
      key_pattern: '^(dsa|ecdsa|ed25519|rsa)_(public|private|certificate)$'
      expects: a key such as ed25519_private
      values: text
    ssh_deletekeys: boolean
    ssh_genkeytypes: { items: { among: [dsa, ecdsa, ed25519, rsa] }, least: 1 }
    ssh_quiet_keygen: boolean
    ssh_publish_hostkeys:
      keys: { enabled: boolean, blacklist: texts }
    ssh_import_id: texts
    ssh:
      required: [emit_keys_to_console]
      keys: { emit_keys_to_console: boolean }
    ssh_key_console_blacklist: distinct
    ssh_fp_console_blacklist: distinct
    allow_public_ssh_keys: boolean
    disable_root: boolean
    disable_root_opts: text
    no_ssh_fingerprints: boolean
    authkey_hash: text

    # Packages
    packages:
      least: 1
      items:
        either:
          - text
          - versioned_package
          - { newer: true, keys: { apt: package_list, snap: package_list } }
    package_update: boolean
    package_upgrade: boolean
    package_reboot_if_required: boolean
    apt_update: { type: boolean, note: deprecated in favour of package_update }
    apt_upgrade: { type: boolean, note: deprecated in favour of package_upgrade }
    apt_reboot_if_required: { type: boolean, note: deprecated in favour of package_reboot_if_required }

    # Time
    timezone: text
    ntp:
      either:
        - nothing
        - keys:
            enabled: boolean
            ntp_client: text
            pools: hosts
            servers: hosts
            peers: { like: hosts, newer: true }
            allow: { like: distinct, newer: true }
            config:
              least: 1
              keys: { confpath: text, check_exe: text, packages: distinct, service_name: text, template: text }

    # Disks and mounts
    device_aliases: { values: text }
    disk_setup: { values: disk }
    fs_setup: { items: filesystem }
    mounts: { items: { items: text, least: 1, most: 6 }, least: 1 }
    mount_default_fields: { items: { either: [text, nothing] }, least: 6, most: 6 }
    swap:
      keys:
        filename: text
        size: { either: [integer, { pattern: '^(auto|[0-9]*\.?[0-9]+[BKMGT])$', expects: auto or a size such as 2G }] }
        maxsize: { either: [integer, { pattern: '^[0-9]*\.?[0-9]+[BKMGT]$', expects: a size such as 2G }] }
    growpart:
      keys:
        mode: { either: [{ among: [auto, growpart, gpart, "off"] }, only_false] }
        devices: texts
        ignore_growroot_disabled: boolean
    resize_rootfs: { either: [boolean, { among: [noblock] }] }

    # Host names
    hostname: text
    fqdn: text
    preserve_hostname: boolean
    prefer_fqdn_over_hostname: boolean
    create_hostname_file: boolean
    manage_etc_hosts: { either: [boolean, { among: [localhost, template] }] }

    # CA certificates
    ca_certs: ca_certs
    ca-certs: { like: ca_certs, note: deprecated in favour of ca_certs }

    # The end of the boot
    final_message: text
    locale: { either: [text, { type: boolean, newer: true }] }
    locale_configfile: text
    power_state:
      required: [mode]
      keys:
        mode: { among: [poweroff, reboot, halt] }
        delay:
          either: [{ type: integer, least: 0 }, { pattern: '^(now|\+?[0-9]+)$', expects: now or a number of minutes }]
        message: text
        timeout: integer
        condition: { either: [text, boolean, list] }

  # cloud-init's other modules and settings.
  unchecked: [
    ansible, apk_repos, apt, apt_pipelining, autoinstall, byobu_by_default, chef, cloud_config_modules,
    cloud_final_modules, cloud_init_modules, datasource, disable_ec2_metadata, drivers, fan, grub-dpkg, grub_dpkg,
    keyboard, landscape, launch-index, lxd, manage_resolv_conf, mcollective, merge_how, merge_type, migrate, output,
    phone_home, puppet, random_seed, reporting, resolv_conf, rh_subscription, rpi, rsyslog, salt_minion, snap,
    spacewalk, system_info, ubuntu_advantage, ubuntu_pro, updates, vendor_data, version, wireguard, yum_repo_dir,
    yum_repos, zypper,
  ]

# The body of #cloud-config-archive.
archive:
  items:
    either:
      - text
      - unknown_keys: ignored
        keys: { type: text, content: text, filename: text }

texts: { items: text }
distinct: { items: text, unique: [""] }
only_false: { type: boolean, check: only_false }
command: { either: [text, texts] }
hosts:
  items: { pattern: '^[A-Za-z0-9][A-Za-z0-9.-]{0,254}$', expects: a host name or an IPv4 address }
  unique: [""]
ssh_keys: { items: { type: text, check: ssh_key }, least: 1 }
versioned_package: { items: text, least: 2, most: 2 }
package_list: { items: { either: [text, versioned_package] }, least: 1 }

file:
  required: [path]
  check: encoded_content
  keys:
    path: text
    content: { type: text, binary: true }
    owner: text
    permissions: { type: text, check: permissions }
    encoding: { among: [b64, base64, gz, gzip, gz+b64, gz+base64, gzip+b64, gzip+base64, text/plain] }
    append: boolean
    defer: boolean
    source:
      newer: true
      required: [uri]
      keys: { uri: text, headers: { values: text } }

members:
  key_pattern: .
  expects: a group's name
  values: { either: [text, { items: text, least: 1 }] }
user:
  one_of: [name, snapuser]
  excludes: { name: [snapuser] }
  keys:
    name: text
    snapuser: text
    uid: { either: [integer, { type: text, note: deprecated in favour of a number }] }
    gecos: text
    homedir: text
    shell: text
    system: boolean
    primary_group: text
    groups:
      either: [text, { items: text, least: 1 }, { values: nothing, note: deprecated in favour of a list }]
    create_groups: boolean
    no_create_home: boolean
    no_log_init: boolean
    no_user_group: boolean
    selinux_user: text
    expiredate: { pattern: '^[0-9]{4}-[0-9]{2}-[0-9]{2}$', expects: "a date such as '2030-01-31'" }
    inactive: text
    lock_passwd: boolean
    lock-passwd: { type: boolean, note: deprecated in favour of lock_passwd }
    passwd: text
    hashed_passwd: text
    plain_text_passwd: text
    sudo:
      either:
        - text
        - nothing
        - { type: boolean, note: deprecated in favour of null }
        - { items: { either: [text, nothing] }, newer: true }
    doas: { items: text, least: 1, newer: true }
    ssh_authorized_keys: ssh_keys
    ssh_import_id: { items: text, least: 1 }
    ssh_redirect_user: boolean
password:
  required: [name]
  check: password_type
  keys:
    name: text
    password: text
    type: { among: [hash, text, RANDOM] }

disk:
  keys:
    table_type: { among: [mbr, gpt] }
    overwrite: boolean
    layout:
      either:
        - boolean
        - among: [remove]
        - items:
            either: [integer, { items: { either: [integer, { type: text, newer: true }] }, least: 2, most: 2 }]
filesystem:
  keys:
    label: text
    filesystem: text
    device: text
    partition: { either: [{ among: [auto, any, none] }, { type: integer, newer: true }] }
    overwrite: boolean
    replace_fs: text
    extra_opts: command
    cmd: command

ca_certs:
  least: 1
  keys:
    remove_defaults: boolean
    remove-defaults: { type: boolean, note: deprecated in favour of remove_defaults }
    trusted: { items: { type: text, check: certificate }, least: 1 }
