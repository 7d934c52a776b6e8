"""Phases and add-ons. One real API server stands in for every tenant, each with its own connection and watches."""
from base64 import b64encode

import fleet
from features import Costs
from lab import Json, Lab
from programs import run, run_often
from terminal import ENTER, Terminal


def tenant(lab: Lab, name: str, where: str) -> list[Json]:
    # A line of its own in the certificate keeps it from sharing another tenant's connection.
    certificate = (lab.directory / "admin.crt").read_bytes()
    kubeconfig = lab.kubeconfig.read_text().replace(b64encode(certificate).decode(),
                                                    b64encode(certificate + where.encode()).decode())
    return [
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name + "-admin-kubeconfig", "namespace": where},
         "stringData": {"admin.conf": kubeconfig}},
        {"apiVersion": "kamaji.clastix.io/v1alpha1", "kind": "TenantControlPlane",
         "metadata": {"name": name, "namespace": where},
         "spec": {"controlPlane": {"deployment": {}, "service": {"serviceType": "ClusterIP"}},
                  "kubernetes": {"version": "v1.34.3", "kubelet": {}},
                  "networkProfile": {"address": "192.0.2.10", "dnsServiceIPs": ["10.96.0.10"]},
                  "addons": {"coreDNS": {}, "kubeProxy": {}, "konnectivity": {}}}},
    ]


def phases(lab: Lab, size: int) -> Costs:
    """Tenants that share a server must want the same of it, so they have one name, in a namespace each. They are kept
    in the local store, which leaves the server to them."""
    manifest = fleet.write_manifest(lab.scratch / "tenants.yaml",
                                    (item for i in range(size) for item in tenant(lab, "demo", f"tenant-{i}")))
    slipway, env = [lab.slipway, "--local"], {**lab.env, "XDG_STATE_HOME": str(lab.scratch / f"state-{size}")}
    # Alone at first, since tenants that create the same objects at once collide.
    first = fleet.write_manifest(lab.scratch / "first.yaml", tenant(lab, "demo", "tenant-0"))
    run([*slipway, "apply", "-f", first, "--wait"], env)
    costs = {
        "`apply --wait`": run([*slipway, "apply", "-f", manifest, "--wait"], env)[0],
        "`get addons -A`": run_often([*slipway, "get", "addons", "-A"], env, r"tenant-\d+ .*\n", 3 * size),
        "`reconcile` of one": run([*slipway, "reconcile", "tcp/demo", "-n", "tenant-0"], env)[0],
    }
    with Terminal([*slipway, "-A"], env) as terminal:
        terminal.shows(fleet.count_shown(size))
        costs["Console, the Add-ons view"] = terminal.answer(":addons" + ENTER, fleet.count_shown(3 * size, r"\S+"))
        costs["Console, the Phases view"] = terminal.answer(":phases" + ENTER, r"phases ─")
    return costs
