# The bodies that the control API takes, as rules (rules.h). docs/sandbox.md says what each field does.
settings:
  boot_ms: {type: int, min: 0, default: 0}
  change_ms: {type: int, min: 0, default: 0}
  rate_limits: {type: bool, default: false}
  forwarding: {type: bool, default: true}
  network_helper: {type: bool, default: true}
  quotas: {values: {type: int, min: 0}, default: {}}

faults:
  method: {oneOf: [GET, HEAD, POST, PUT, PATCH, DELETE, WRITE]}
  path: {pattern: '[/*].*', error: Must start with / or *}
  nth: {type: int, min: 1}
  times: {type: int, min: -1}
  status: {type: int, min: 400, max: 599}
  reason: {}
  html: {type: bool}
  retry_after: {type: int, min: 0}
  headers: {values: {}}
  delay_ms: {type: int, min: 0}
  drop: {type: bool}
  hold: {type: bool}
  after: {type: bool}

release:
  proceed: {type: bool}

tokens:
  token: {required: true, min: 1}
  scopes: {}

backends:
  backend: {required: true, pattern: '(\*|[0-9.]+):[0-9]+', error: "Must be ADDRESS:PORT or *:PORT"}
  port: {required: true, type: int, min: 0, max: 65535}
