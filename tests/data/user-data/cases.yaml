# text: whole user-data. config: Ignition's sections, tried as JSON on ignition-validate too, unless the rule is newer.
# finds: part of the one finding; without it there must be none.

# What it is
- { text: "", finds: "f:1: there is nothing in it" }
- { text: "# cloud-config\nhostname: a\n", finds: must be the very first line }
- { text: "hostname: a\n", finds: would boot unconfigured }
- { text: "I2Nsb3VkLWNvbmZpZwp7fQo=\n", finds: in base64 }
- { text: "variant: fcos\nversion: 1.5.0\nignition: {}\n", finds: this is Butane }
- { text: "apiVersion: v1\nkind: Secret\n", finds: a Kubernetes object }
- { text: "#!/bin/sh\necho ${#x}\n" }
- { text: "#!bash\n", finds: "f:1: warning: a script should begin" }
- { text: "#include\nhttps://example.org/a\n", finds: "note: unchecked" }

# cloud-config
- { text: "#cloud-config\n{\"runcmd\": [\"ls\"]}" }
- { text: "#cloud-config\n", finds: "f:1: this cloud-config is empty" }
- { text: "#cloud-config\n- a\n", finds: "f:2: expected a mapping, found a list" }
- { text: "#cloud-config\nhostname: a\n---\n", finds: "f:3: a second document" }
- { text: "#cloud-config\nhostname: {{ x }}\n", finds: "f:2: a key cannot be" }
- { text: "#cloud-config\nwrite-files: []\n", finds: "f:2: warning: write-files: unknown key, which is ignored; did you mean write_files?" }
- { text: "#cloud-config\nHostname: a\n", finds: "did you mean hostname?" }
- { text: "#cloud-config\nfqdn: a\nfqdn: b\n", finds: "f:3: warning: fqdn: repeats the key on line 2" }
- { text: "#cloud-config\nsnap: {}\n", finds: "f:2: note: snap: unchecked" }
- { text: "#cloud-config\nruncmd:\n- echo a: b\n", finds: "f:3: runcmd[0]: expected text" }
- { text: "#cloud-config\nbootcmd: [true]\n", finds: "found true or false; put it in quotes" }
- { text: "#cloud-config\nwrite_files: [{path: /a, permissions: 0644}]\n", finds: "f:2: write_files[0].permissions: expected text" }
- { text: "#cloud-config\nwrite_files: [{path: /a, permissions: '0999'}]\n", finds: "warning: write_files[0].permissions: not an octal" }
- { text: "#cloud-config\nwrite_files: [{path: /a, contents: x}]\n", finds: "f:2: write_files[0].contents: unknown key; did you mean content?" }
- { text: "#cloud-config\nwrite_files: [{path: /a, encoding: base64+gzip}]\n", finds: "f:2: write_files[0].encoding: expected b64" }
- { text: "#cloud-config\nwrite_files: [{path: /a, encoding: b64, content: a!}]\n", finds: "warning: write_files[0].content: not base64" }
- { text: "#cloud-config\nwrite_files: [{path: /a, encoding: gz+b64, content: aGk=}]\n", finds: not gzipped }
- { text: "#cloud-config\nwrite_files: [{path: /a}, {path: /a}]\n", finds: replaces an earlier file }
- { text: "#cloud-config\nwrite_files: [{path: /a, source: {uri: x}}]\n", finds: "note: write_files[0].source: the schema of cloud-init 22.4" }
- { text: "#cloud-config\nusers: [{name: u}]\nwrite_files: [{path: /a, owner: 'u:u'}]\n", finds: "f:3: warning: write_files[0].owner" }
- { text: "#cloud-config\nusers: [{name: u, expiredate: 2030-01-01}]\n", finds: found a date }
- { text: "#cloud-config\nusers: [default, {shell: sh}]\n", finds: "users[1]: name or snapuser is required" }
- { text: "#cloud-config\nchpasswd: {users: [{name: u}]}\n", finds: either a password or }
- { text: "#cloud-config\nssh_keys: {rsa: x}\n", finds: "ssh_keys.rsa: expected a key such as" }
- { text: "#cloud-config\npackages: [[a, b, c]]\n", finds: at most 2 entries }
- { text: "#cloud-config\nntp: {servers: [a b]}\n", finds: expected a host name }
- { text: "#cloud-config\ndisk_setup: {/dev/sdb: {layout: [1.5]}}\n", finds: "disk_setup[/dev/sdb].layout[0]: expected a whole number" }
- { text: "#cloud-config\nswap: {size: 2GB}\n", finds: a size such as 2G }
- { text: "#cloud-config\nca_certs: {trusted: [x]}\n", finds: not a PEM certificate }

# jinja
- { text: "## template: jinja\n#cloud-config\nhostname: {{ ds.meta_data.label }}\npackage_update: {{ x }}\n" }
- { text: "## template: jinja\n#cloud-config\n{% if a %}\nfqdn: a\n{% else %}\nfqdn: b\n{% endif %}\n" }
- { text: "## template: jinja\n#cloud-config\nfqdn: {{ a\n}}\nruncmd: 1\n", finds: "f:5: runcmd" }
- { text: "## template: jinja\n#!/bin/sh\necho ${#x}\n", finds: "f:3: jinja: {# begins a comment" }
- { text: "## template: jinja\n#!/bin/sh\ndocker ps -f '{{ .ID }}'\n", finds: "f:3: jinja: this is not an expression" }
- { text: "## template: jinja\n#!/bin/sh\n{% raw %}{{ .ID }}{% endraw %}\n" }
- { text: "## template: jinja\n#!/bin/sh\n{% if a %}\n", finds: never ended }
- { text: "## template: jinja\nfqdn: a\n", finds: "f:2: expected #cloud-config or #!" }

# Multipart
- finds: "f:13: part 2: runcmd: expected a list"
  text: |
    Content-Type: multipart/mixed;
      boundary="=b"
    MIME-Version: 1.0

    --=b
    Content-Type: text/x-shellscript

    #!/bin/sh
    --=b
    Content-Type: text/cloud-config; charset="us-ascii"

    #cloud-config
    runcmd: ls
    --=b--
- finds: "f:9: warning: part 2: its runcmd replaces that of an earlier part"
  text: |
    MIME-Version: 1.0
    Content-Type: multipart/mixed; boundary=b

    --b
    Content-Type: text/cloud-config

    runcmd: [a]
    --b
    Content-Type: text/cloud-config
    Content-Transfer-Encoding: base64

    cnVuY21kOiBbYl0K
    --b--
- { text: "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=b\n\n--c\n", finds: no part begins }
- { text: "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\n#!/bin/sh\n", finds: closing boundary is missing }
- { text: "#cloud-config-archive\n- content: \"#cloud-config\\nfqdn: 1\"\n", finds: "f:2: part 1: fqdn: expected text" }

# Ignition's text
- { text: "ignition: {version: 3.6.0}\nstorage:\n  files: [{path: /a, mode: 04755, overwrite: true, contents: {inline: ''}}]\n" }
- { text: "ignition: {version: 3.4.0}\nstorage:\n  files: [{path: /a, mode: 644}]\n", finds: "f:3: warning: storage.files[0].mode: 644 is decimal" }
- { text: "ignition: {version: 3.4.0}\nstorage:\n  files: [{path: /a, mode: '0644'}]\n", finds: without quotes }
- { text: "ignition: {version: 3.4.0}\nstorage:\n  files: [{path: /a, contents: {inline: a, source: 'data:,'}}]\n", finds: cannot be used with inline }
- { text: "{\"ignition\": {\"version\": \"3.2.0\"},\n\"storage\": {\"files\": [{\"path\": \"/a\", \"mode\": 420.0}]}}", finds: "f:2: storage.files[0].mode: expected a whole number" }
- { text: "{\"ignition\": {\"version\": \"3.2.0\"},\n\"systemd\": {}, \"systemd\": {}}", finds: repeats the key }

# Ignition's rules
- { version: "3.2", finds: ignition.version is not known }
- { version: 3.4.0-experimental, finds: ignition.version is not known }
- { version: 3.2.0, config: { kernelArguments: { shouldExist: [a] } }, finds: ignored before version 3.3.0 }
- { config: { kernelArguments: { shouldExist: [a], shouldNotExist: [a] } }, finds: named twice }
- { config: { Systemd: {} }, finds: write this key as systemd }
- { config: { networkd: {} }, finds: "warning: networkd: unknown key" }
- { config: { ignition: { config: { merge: [{}] } } }, finds: is required }
- { config: { ignition: { config: { merge: [{ source: "http://a" }, { source: "http://a" }] } } }, finds: the same as }
- { config: { ignition: { proxy: { httpProxy: "socks://a" } } }, finds: http or https }
- { config: { storage: { files: [{ path: /a/ }] } }, finds: may not end in a slash }
- { config: { storage: { files: [{ path: /a/../b }] } }, finds: may not end in a slash }
- { config: { storage: { files: [{ path: /l/a }], links: [{ path: /l, target: /t }] } }, finds: passes through a link }
- { config: { storage: { links: [{ path: /l }] } }, finds: target is required }
- { config: { storage: { directories: [{ path: /d }], links: [{ path: /l, target: /d, hard: true }] } }, finds: cannot point at a directory }
- { config: { storage: { files: [{ path: /a, mode: -1 }] } }, finds: from 0 to 07777 }
- { config: { storage: { files: [{ path: /a, mode: 2541 }] } }, finds: ignored before version 3.6.0 }
- { config: { storage: { files: [{ path: /a, overwrite: "true" }] } }, finds: expected true or false }
- { config: { storage: { files: [{ path: /a, overwrite: true }] } }, finds: needs contents }
- { config: { storage: { files: [{ path: /a, user: { id: 0, name: root } }] } }, finds: cannot be used with id }
- { config: { storage: { files: [{ path: /a, contents: { source: "data:,a b" } }] } }, finds: must percent-encode }
- { config: { storage: { files: [{ path: /a, contents: { source: "data:,100%" } }] } }, finds: two hex digits }
- { config: { storage: { files: [{ path: /a, contents: { source: "data:;base64,-_-_" } }] } }, finds: "standard, padded" }
- { config: { storage: { files: [{ path: /a, contents: { source: "data:text/plain;charset=utf-8;base64,aGk=" } }] } } }
- { config: { storage: { files: [{ path: /a, contents: { source: "http://a b/" } }] } }, finds: not a valid URL }
- { config: { storage: { files: [{ path: /a, contents: { source: "s3://b/k?versionId=" } }] } }, finds: versionId is empty }
- { config: { storage: { files: [{ path: /a, contents: { source: "arn:aws:s3:::b/k" } }] } }, finds: arn needs version 3.4.0 }
- { version: 3.4.0, config: { storage: { files: [{ path: /a, contents: { source: "arn:aws:s3:::b" } }] } }, finds: ARN of an S3 object }
- { config: { storage: { files: [{ path: /a, contents: { source: "data:,a", compression: gzip } }] } }, finds: "warning: storage.files[0].contents.compression" }
- { config: { storage: { files: [{ path: /a, contents: { source: "data:,a", compression: xz } }] } }, finds: expected gzip }
- { config: { storage: { files: [{ path: /a, contents: { source: "tftp://a", httpHeaders: [{ name: a }] } }] } }, finds: needs an http }
- config: { storage: { files: [{ path: /a, contents: { source: "data:,a", verification: &of_a { hash: sha256-ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb } } }] } }
- { config: { storage: { files: [{ path: /a, contents: { source: "data:,b", verification: *of_a } }] } }, finds: not the digest }
- { config: { storage: { files: [{ path: /a, contents: { verification: *of_a } }] } }, finds: needs a source }
- { version: 3.0.0, config: { storage: { files: [{ path: /a, contents: { source: "data:,a", verification: *of_a } }] } }, finds: sha256 needs version 3.1.0 }
- { config: { storage: { disks: [{ device: /d, partitions: [{ sizeMiB: 1 }] }] } }, finds: a number or a label }
- { config: { storage: { disks: [{ device: /d, partitions: [{ number: 1, startMiB: 1, sizeMiB: 9 }, { number: 2, startMiB: 9, sizeMiB: 1 }] }] } }, finds: overlaps }
- { config: { storage: { disks: [{ device: /d, partitions: [{ number: 1, startMiB: 1, sizeMiB: 8 }, { number: 2, startMiB: 9, sizeMiB: 0 }] }] } } }
- { config: { storage: { disks: [{ device: /d, partitions: [{ number: 1, label: a }, { number: 2, label: a }] }] } }, finds: has the label of }
- { config: { storage: { disks: [{ device: /d, partitions: [{ number: 1, shouldExist: false, label: a }] }] } }, finds: by its number alone }
- { config: { storage: { disks: [{ device: /d, partitions: [{ number: 1, shouldExist: false }, { label: a }] }] } }, finds: every partition needs a number }
- { config: { storage: { disks: [{ device: /d, partitions: [{ number: 1, guid: x }] }] } }, finds: expected a GUID }
- { config: { storage: { raid: [{ name: r, level: stripe, devices: [/a], spares: 1 }] } }, finds: no spares }
- { config: { storage: { filesystems: [{ device: /d, path: /p }] } }, finds: needs format }
- { config: { storage: { filesystems: [{ device: /d, format: xfs, label: thirteen-long }] } }, finds: xfs allows at most 12 }
- { version: 3.2.0, config: { storage: { filesystems: [{ device: /d, format: none }] } }, finds: none needs version 3.3.0 }
- { config: { storage: { luks: [{ name: l, device: /d, clevis: { tpm2: true, custom: { pin: sss, config: x } } }] } }, finds: cannot be used with custom }
- { config: { storage: { luks: [{ name: l, device: /d, clevis: { threshold: 0, custom: { pin: sss, config: x } } }] } } }
- { config: { storage: { luks: [{ name: l, device: /d, clevis: { tang: [{ url: "http://t" }] } }] } }, finds: thumbprint is required }
- { version: 3.5.0, config: { storage: { luks: [{ name: l, device: /d, clevis: { custom: { pin: own, config: x } } }] } }, finds: "expected tpm2, tang or sss" }
- { version: 3.6.0, config: { storage: { luks: [{ name: l, device: /d, clevis: { custom: { pin: own, config: x } } }] } } }
- { version: 3.5.0, config: { storage: { luks: [{ name: l, device: /d, cex: { enabled: true }, clevis: { tpm2: true } }] } }, finds: cannot be used with clevis }
- { version: 3.4.0, config: { storage: { luks: [{ name: l, device: /d, clevis: { tang: [{ url: "http://t", thumbprint: t, advertisement: "{" }] } }] } }, finds: expected JSON text }
- { config: { systemd: { units: [{ name: a.service, contents: "[Unit\n" }] } }, finds: no closing bracket }
- { config: { systemd: { units: [{ name: a.service, contents: "[Unit]\nA=b \\\n  c\nd\n" }] } }, finds: "line 4 of the unit: expected Name=value" }
- { config: { systemd: { units: [{ name: a.service, enabled: true, contents: "[Unit]\nA=b\n" }] } }, finds: "no [Install] section" }
- { config: { systemd: { units: [{ name: a.service, dropins: [{ name: x }] }] } }, finds: ends in .conf }
- { newer: true, config: { systemd: { units: [{ name: a.timer, contents: "[Unit]" }] }, storage: { files: [{ path: /etc/systemd/system/a.timer }] } }, finds: written to the same path }
- { config: { passwd: { users: [{ name: u, sshAuthorizedKeys: [k, k] }] } }, finds: "sshAuthorizedKeys[1]: the same as" }
- { version: 2.3.0, config: { networkd: { units: [{ name: a.network }] }, storage: { files: [{ filesystem: root, path: /a, append: true }] } } }
- { version: 2.3.0, config: { storage: { files: [{ path: /a }] } }, finds: filesystem is required }
- { version: 2.3.0, config: { storage: { filesystems: [{ name: a }] } }, finds: mount or path is required }
- { version: 2.3.0, config: { storage: { filesystems: [{ mount: { device: /d, format: vfat, label: twelve-bytes } }] } }, finds: vfat allows at most 11 }
