# The spec of Cluster API's KubeadmConfig, v1beta1 and v1beta2. The store checks it against its own schema as well.
extends: cloud-config
unknown_keys: error
null_is_absent: true

root:
  keys:
    format: { among: [cloud-config, ignition] }
    files: { items: file, check: repeated_files }
    bootCommands: texts
    preKubeadmCommands: texts
    postKubeadmCommands: texts
    users: { items: user }
    ntp:
      keys: { enabled: boolean, servers: texts }
    mounts: { items: { items: text, least: 1, most: 6 } }
    diskSetup:
      keys:
        partitions: { items: partition }
        filesystems: { items: filesystem }
    ignition:
      keys:
        containerLinuxConfig:
          keys: { additionalConfig: text, strict: boolean }
    clusterConfiguration: mapping
    initConfiguration: mapping
    joinConfiguration: mapping
    verbosity: integer
    useExperimentalRetryJoin: boolean

from_secret:
  required: [secret]
  keys:
    secret:
      required: [name, key]
      keys: { name: text, key: text }
file:
  required: [path]
  excludes: { content: [contentFrom] }
  check: encoded_content
  keys:
    path: text
    owner: text
    permissions: { type: text, check: permissions }
    encoding: { among: [base64, gzip, gzip+base64] }
    append: boolean
    content: text
    contentFrom: from_secret
    contentFormat: { among: [Raw, Template] }
user:
  required: [name]
  excludes: { passwd: [passwdFrom] }
  keys:
    name: text
    gecos: text
    groups: text
    homeDir: text
    inactive: boolean
    shell: text
    passwd: text
    passwdFrom: from_secret
    primaryGroup: text
    lockPassword: boolean
    sudo: text
    sshAuthorizedKeys: { items: { type: text, check: ssh_key } }
partition:
  required: [device]
  keys:
    device: text
    layout: boolean
    overwrite: boolean
    tableType: { among: [mbr, gpt] }
    diskLayout:
      items:
        required: [percentage]
        keys: { percentage: { type: integer, least: 1, most: 100 }, partitionType: text }
filesystem:
  required: [device, filesystem]
  keys:
    device: text
    filesystem: text
    label: text
    partition: text
    overwrite: boolean
    replaceFS: text
    extraOpts: texts
