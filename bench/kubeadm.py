"""slipway's phases beside kubeadm's, on a second real API server as the tenant."""
import os
import shutil
from collections.abc import Callable
from statistics import median

import tenants
from lab import Lab, Rig, collection_of, open_lab, path_of
from programs import now, require, run
from report import Row, at_least, exactly, seconds, table

PHASES = ["upload-config kubeadm", "upload-config kubelet", "bootstrap-token", "addon coredns", "addon kube-proxy"]
RBAC = "rbac.authorization.k8s.io/v1"
KINDS = [("v1", "ConfigMap"), ("v1", "Secret"), ("v1", "ServiceAccount"), ("v1", "Service"), ("apps/v1", "DaemonSet"),
         ("apps/v1", "Deployment"), (RBAC, "Role"), (RBAC, "RoleBinding"), (RBAC, "ClusterRole"),
         (RBAC, "ClusterRoleBinding")]
CONFIG = """\
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {{advertiseAddress: 192.0.2.10, bindPort: {port}}}
nodeRegistration: {{name: oracle, criSocket: "unix:///none.sock"}}
bootstrapTokens: [{{token: abcdef.0123456789abcdef}}]
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.34.3
clusterName: demo
controlPlaneEndpoint: 127.0.0.1:{port}
networking: {{serviceSubnet: 10.96.0.0/16, podSubnet: 10.244.0.0/16}}
"""


def paths_in(tenant: Lab) -> set[str]:
    return {path_of({**item, "apiVersion": version, "kind": kind})
            for version, kind in KINDS for item in tenant.api.call("GET", collection_of(version, kind))["items"] or []}


def prepare_kubeadm(tenant: Lab) -> Callable[[], None]:
    """It reads and writes /etc/kubernetes, so it gets a root of its own."""
    root = tenant.scratch / "root"
    (root / "etc/kubernetes/pki").mkdir(parents=True)
    for name in "ca.crt", "ca.key":
        shutil.copy(tenant.directory / name, root / "etc/kubernetes/pki")
    (root / "kubeadm.yaml").write_text(CONFIG.format(port=tenant.api.port))

    def run_phases(phases: list[str]) -> None:
        for phase in phases:
            run([*(["unshare", "-r"] if os.geteuid() else []), "kubeadm", "--rootfs", str(root), "init", "phase",
                 *phase.split(), "--config", "/kubeadm.yaml"], tenant.env)

    run_phases(["kubeconfig admin", "kubeconfig super-admin"])
    return lambda: run_phases(PHASES)


def first_and_again(tenant: Lab, rounds: int, objects: int, work: Callable[[], None],
                    begin: Callable[[], object] = lambda: None,
                    end: Callable[[], object] = lambda: None) -> list[float]:
    """The median times on a bare tenant and with nothing changed, and the most writes that the latter made."""
    bare, tries = paths_in(tenant), []
    for _ in range(rounds):
        begin()
        began = now()
        work()
        first_s = now() - began
        made = paths_in(tenant) - bare
        require(len(made) == objects, f"{len(made)} objects were made, not {objects}")
        tenant.requests()
        began = now()
        work()
        again_s = now() - began
        writes = sum(request["verb"] not in ("get", "list", "watch") for request in tenant.requests(.1))
        tries.append((first_s, again_s, writes))
        end()
        for path in made:
            tenant.api.call("DELETE", path)
    firsts, agains, counts = zip(*tries)
    return [median(firsts), median(agains), max(counts)]


def time_slipway(management: Lab, tenant: Lab, rounds: int) -> list[float]:
    secret, control_plane = tenants.tenant(tenant, "demo", "default")
    del control_plane["spec"]["addons"]["konnectivity"]
    control_plane["metadata"]["labels"] = {"slipway.dev/managed": "true"}
    management.create(secret)

    def reconcile() -> None:
        run([management.slipway, "reconcile", "tcp/demo"], management.env)

    return first_and_again(tenant, rounds, 27, reconcile, lambda: management.create(control_plane),
                           lambda: management.api.call("DELETE", path_of(control_plane)))


def compare(rig: Rig, rounds: int) -> str:
    with open_lab(rig.within("management")) as management, open_lab(rig.within("tenant")) as tenant:
        kubeadm = prepare_kubeadm(tenant)
        theirs = first_and_again(tenant, rounds, 28, kubeadm)
        ours = time_slipway(management, tenant, rounds)
    rows: list[Row] = [
        ("The first time", seconds(ours[0]), seconds(theirs[0]), *at_least(ours[0], theirs[0], 2)),
        ("Nothing changed", seconds(ours[1]), seconds(theirs[1]), *at_least(ours[1], theirs[1], 10)),
        ("Its writes to the tenant", f"{ours[2]:.0f}", f"{theirs[2]:.0f}", *exactly(int(ours[2]), 0)),
    ]
    return table(("", "slipway", "kubeadm", "Target", "Result"), rows)
