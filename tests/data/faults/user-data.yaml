files: [{ path: /etc/motd, content: second-thoughts }]
