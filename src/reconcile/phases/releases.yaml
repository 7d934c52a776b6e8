# What differs between Kubernetes releases, oldest first. Each row is a merge patch on the one before. A later release
# takes the last row without its images, so their tags must be given.
- minor: 31
  images: { coredns: v1.11.3, konnectivity: v0.31.0 }
  dnsCache: cache 30
  dnsLiveness: 8080
  dnsReadiness: 8181
  preferences: {}
- minor: 32
  images: { konnectivity: v0.32.0 }
  dnsCache: "cache 30 {\n       disable success ${domain}\n       disable denial ${domain}\n    }"
  crashLoopBackOff: {}
- minor: 33
  images: { coredns: v1.12.0, konnectivity: v0.33.0 }
- minor: 34
  images: { coredns: v1.12.1, konnectivity: v0.34.0 }
  dnsLiveness: liveness-probe
  dnsReadiness: readiness-probe
  dnsProbePorts:
    - { name: liveness-probe, containerPort: 8080, protocol: TCP }
    - { name: readiness-probe, containerPort: 8181, protocol: TCP }
  preferences: null
