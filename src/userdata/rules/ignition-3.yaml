# Ignition 3.0 to 3.6. src/userdata/rules.c explains the words that a rule may use.
unknown_keys: warning
null_is_absent: true

root:
  required: [ignition]
  check: unit_paths
  keys:
    ignition:
      required: [version]
      keys:
        version: text
        config:
          keys:
            merge: { items: reference, unique: [source, inline] }
            replace: linked_resource
        security:
          keys:
            tls:
              keys:
                certificateAuthorities: { items: reference, unique: [source, inline] }
        timeouts:
          keys: { httpResponseHeaders: integer, httpTotal: integer }
        proxy:
          since: 3.1
          keys: { httpProxy: web_url, httpsProxy: web_url, noProxy: distinct }
    storage:
      check: node_paths
      keys:
        disks: { items: disk, unique: [device] }
        raid: { items: raid, unique: [name] }
        luks: { since: 3.2, items: luks, unique: [name] }
        filesystems: { items: filesystem, unique: [device] }
        files: { items: file }
        directories: { items: directory }
        links: { items: link }
    systemd:
      keys:
        units: { items: unit, unique: [name] }
    passwd:
      keys:
        users: { items: user, unique: [name] }
        groups: { items: group, unique: [name] }
    kernelArguments:
      since: 3.3
      check: kernel_arguments
      keys: { shouldExist: texts, shouldNotExist: texts }

texts: { items: text }
distinct: { items: text, unique: [""] }
path: { type: text, check: clean_path }
mode: { type: integer, check: mode }
guid: { pattern: '^([[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12})?$', expects: a GUID }
web_url: { like: url, schemes: [http, https] }
url: { type: text, check: url }
compression: { among: [gzip, ""] }

resource:
  check: resource
  excludes: { inline: [source] }
  keys:
    source: { like: url, schemes: [http, https, tftp, s3, data], later: { gs: 3.2, arn: 3.4 }, may_be_empty: true }
    inline: { type: text, yaml_only: true }
    compression: compression
    verification:
      keys:
        hash: { type: text, check: hash }
    httpHeaders:
      since: 3.1
      unique: [name]
      items:
        required: [name]
        keys: { name: text, value: { type: text, least: 1 } }
linked_resource:
  like: resource
  keys:
    compression: { like: compression, since: 3.1 }
reference: { like: linked_resource, one_of: [source, inline] }

disk:
  required: [device]
  keys:
    device: path
    wipeTable: boolean
    partitions: { items: partition, check: partitions }
partition:
  keys:
    label: { pattern: '^[^:]*$', expects: a label without a colon, most: 36 }
    number: integer
    sizeMiB: integer
    startMiB: integer
    typeGuid: guid
    guid: guid
    wipePartitionEntry: boolean
    shouldExist: boolean
    resize: { type: boolean, since: 3.2 }
raid:
  required: [name, level, devices]
  check: spares
  keys:
    name: text
    level:
      among: [linear, raid0, "0", stripe, raid1, "1", mirror, raid4, "4", raid5, "5", raid6, "6", raid10, "10"]
    devices: { items: path, unique: [""] }
    spares: integer
    options: texts
luks:
  required: [name, device]
  check: unlocking
  keys:
    name: { pattern: '^[^/]*$', expects: a name without a slash }
    device: path
    keyFile: resource
    label: { type: text, most: 47 }
    uuid: text
    options: texts
    wipeVolume: boolean
    discard: { type: boolean, since: 3.4 }
    openOptions: { like: distinct, since: 3.4 }
    cex: { since: 3.5, keys: { enabled: boolean } }
    clevis:
      excludes: { custom: [tang, tpm2] }
      keys:
        tpm2: boolean
        threshold: integer
        tang: { items: tang, unique: [url] }
        custom:
          needs: { pin: config, config: pin, needsNetwork: pin }
          keys:
            pin: { among: [tpm2, tang, sss, ""], open_since: 3.6 }
            config: text
            needsNetwork: boolean
tang:
  required: [url, thumbprint]
  keys:
    url: web_url
    thumbprint: text
    advertisement: { type: text, since: 3.4, check: json_text }
labelled:
  type: mapping
  check: label_length
  longest_label: { ext4: 16, btrfs: 256, xfs: 12, swap: 15, vfat: 11 }
filesystem:
  required: [device]
  needs: { path: format, label: format, uuid: format, wipeFilesystem: format, options: format, mountOptions: format }
  like: labelled
  keys:
    device: path
    format: { among: [ext4, btrfs, xfs, swap, vfat, ""], later: { none: 3.3 } }
    path: { like: path, may_be_empty: true }
    label: text
    uuid: text
    wipeFilesystem: boolean
    options: texts
    mountOptions: { like: texts, since: 3.1 }

owner:
  excludes: { id: [name] }
  keys: { id: integer, name: text }
node:
  required: [path]
  keys: { path: path, overwrite: boolean, user: owner, group: owner }
file:
  like: node
  check: overwrite
  keys: { mode: mode, contents: resource, append: { items: resource } }
directory:
  like: node
  keys: { mode: mode }
link:
  like: node
  required: [target]
  keys: { target: text, hard: boolean }

unit_text: { type: text, check: unit_text }
unit_name:
  pattern: '\.(service|socket|device|mount|automount|swap|target|path|timer|snapshot|slice|scope)$'
  expects: a name that ends in a type of unit, such as .service
dropin:
  required: [name]
  keys:
    name: { pattern: '\.conf$', expects: a name that ends in .conf }
    contents: unit_text
unit:
  required: [name]
  check: install_section
  keys:
    name: unit_name
    enabled: boolean
    mask: boolean
    contents: unit_text
    dropins: { items: dropin, unique: [name] }

account:
  keys:
    uid: integer
    gecos: text
    homeDir: text
    noCreateHome: boolean
    primaryGroup: text
    groups: distinct
    noUserGroup: boolean
    noLogInit: boolean
    shell: text
    system: boolean
user:
  like: account
  required: [name]
  keys:
    name: text
    passwordHash: text
    sshAuthorizedKeys: { items: { type: text, check: ssh_key }, unique: [""] }
    shouldExist: { type: boolean, since: 3.2 }
group:
  required: [name]
  keys:
    name: text
    gid: integer
    passwordHash: text
    system: boolean
    shouldExist: { type: boolean, since: 3.2 }
