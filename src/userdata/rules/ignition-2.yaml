# Ignition 2.3, which Cluster API emits for Flatcar. A rule that is not named here is that of version 3.
extends: ignition-3
unknown_keys: warning
null_is_absent: true

root:
  required: [ignition]
  keys:
    ignition:
      required: [version]
      keys:
        version: text
        config:
          keys: { append: { items: reference }, replace: linked_resource }
        security:
          keys:
            tls:
              keys:
                certificateAuthorities: { items: reference, unique: [source, inline] }
        timeouts:
          keys: { httpResponseHeaders: integer, httpTotal: integer }
    storage:
      keys:
        disks: { items: disk }
        raid: { items: raid }
        filesystems: { items: filesystem }
        files: { items: file }
        directories: { items: directory }
        links: { items: link }
    systemd:
      keys:
        units: { items: unit }
    networkd:
      keys:
        units: { items: network_unit }
    passwd:
      keys:
        users: { items: user }
        groups: { items: group }

distinct: texts
path: { pattern: '^/', expects: an absolute path }

linked_resource:
  check: resource
  excludes: { inline: [source] }
  keys:
    source: { like: url, schemes: [http, https, tftp, s3, oem, data], may_be_empty: true }
    inline: { type: text, yaml_only: true }
    verification:
      keys:
        hash: { type: text, check: hash }
resource:
  like: linked_resource
  keys: { compression: compression }

partition:
  excludes: { size: [sizeMiB, startMiB], start: [sizeMiB, startMiB] }
  keys:
    label: { pattern: '^[^:]*$', expects: a label without a colon, most: 36 }
    number: integer
    size: { type: integer, note: deprecated in favour of sizeMiB }
    start: { type: integer, note: deprecated in favour of startMiB }
    sizeMiB: integer
    startMiB: integer
    typeGuid: guid
    guid: guid
    wipePartitionEntry: boolean
    shouldExist: boolean
filesystem:
  one_of: [mount, path]
  excludes: { mount: [path] }
  keys:
    name: text
    path: path
    mount:
      required: [device, format]
      excludes: { create: [wipeFilesystem, options] }
      like: labelled
      keys:
        device: path
        format: { among: [ext4, btrfs, xfs, swap, vfat] }
        label: text
        uuid: text
        wipeFilesystem: boolean
        options: texts
        create:
          note: deprecated in favour of wipeFilesystem and options
          keys: { force: boolean, options: texts }

node:
  required: [filesystem, path]
  keys: { filesystem: text, path: path, overwrite: boolean, user: owner, group: owner }
file:
  like: node
  excludes: { append: [overwrite] }
  keys: { mode: mode, contents: resource, append: boolean }

unit:
  required: [name]
  check: install_section
  keys:
    name: unit_name
    enable: { type: boolean, note: deprecated in favour of enabled }
    enabled: boolean
    mask: boolean
    contents: unit_text
    dropins: { items: dropin }
network_unit:
  required: [name]
  keys:
    name: { pattern: '\.(link|netdev|network)$', expects: "a name that ends in .link, .netdev or .network" }
    contents: unit_text
    dropins: { items: dropin }

user:
  like: account
  required: [name]
  excludes:
    create: [uid, gecos, homeDir, noCreateHome, primaryGroup, groups, noUserGroup, noLogInit, shell, system]
  keys:
    name: text
    passwordHash: text
    sshAuthorizedKeys: { items: { type: text, check: ssh_key } }
    create: { like: account, note: deprecated in favour of the same keys on the user }
