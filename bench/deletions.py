"""Deletions that stuck when their controllers were uninstalled, among clusters that are well."""
import uuid
from base64 import b64encode

import fleet
from features import Costs
from lab import Json, Lab
from programs import require, run, run_often
from terminal import ENTER, Terminal

LONG_AGO = "2026-01-01T00:00:00Z"
FINALIZERS = {
    "Cluster": "cluster.cluster.x-k8s.io", "LinodeCluster": "linodecluster.infrastructure.cluster.x-k8s.io",
    "MachineDeployment": "cluster.x-k8s.io/machinedeployment", "MachineSet": "cluster.x-k8s.io/machineset",
    "Machine": "machine.cluster.x-k8s.io", "LinodeMachine": "linodemachine.infrastructure.cluster.x-k8s.io",
}


def in_cloud(lab: Lab, collection: str, label: str, tag: str, **more: Json) -> int:
    body = {"label": label, "region": "us-ord", "tags": [tag], **more}
    return int(lab.cloud.call("POST", "/sandbox/direct/v4/" + collection, body)["id"])


def leftovers(lab: Lab) -> int:
    return len(lab.cloud.call("GET", "/sandbox/leftovers"))


def token_secret(lab: Lab, where: str, name: str) -> Json:
    return {"apiVersion": "v1", "kind": "Secret", "data": {"apiToken": b64encode(lab.cloud.token.encode()).decode()},
            "metadata": {"name": name, "namespace": where, "uid": str(uuid.uuid4())}}


def stuck_cluster(lab: Lab, where: str, cluster: str, machines: int) -> list[Json]:
    """Its objects. Its NodeBalancer, and an instance for each machine, are made in the cloud."""
    items = []

    def add(kind: str, name: str, owner: Json, spec: Json) -> Json:
        meta = {"name": name, "namespace": where, "uid": str(uuid.uuid4()), "creationTimestamp": LONG_AGO,
                "generation": 1, "finalizers": [FINALIZERS[kind]], "labels": {"cluster.x-k8s.io/cluster-name": cluster}}
        if kind != "LinodeCluster":
            meta["deletionTimestamp"] = LONG_AGO
        if owner:
            meta["ownerReferences"] = [{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True,
                                        "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"]}]
        items.append({"apiVersion": fleet.CAPL if "Linode" in kind else fleet.CAPI, "kind": kind, "metadata": meta,
                      "spec": spec})
        return items[-1]

    def built_on(kind: str, name: str) -> Json:
        return {"infrastructureRef": {"apiGroup": fleet.CAPL.partition("/")[0], "kind": kind, "name": name}}

    def machine_spec(kind: str, name: str) -> Json:
        return {"clusterName": cluster, "bootstrap": {"dataSecretName": name}, **built_on(kind, name)}

    root = add("Cluster", cluster, None, built_on("LinodeCluster", cluster))
    credentials = {"region": "us-ord", "credentialsRef": {"name": "token"}}
    infrastructure = add("LinodeCluster", cluster, root, dict(credentials))
    infrastructure["spec"]["network"] = {
        "nodeBalancerID": in_cloud(lab, "nodebalancers", cluster, infrastructure["metadata"]["uid"])}
    if machines:
        group = {"clusterName": cluster, "replicas": machines, "selector": {},
                 "template": {"spec": machine_spec("LinodeMachineTemplate", cluster)}}
        owner = add("MachineSet", cluster + "-md-a", add("MachineDeployment", cluster + "-md", root, group), group)
    for name in (f"{cluster}-md-a-{i}" for i in range(machines)):
        provider = {"providerID": f"linode://{in_cloud(lab, 'linode/instances', name, cluster, type='g6-standard-2')}"}
        machine = add("Machine", name, owner, {**machine_spec("LinodeMachine", name), **provider})
        add("LinodeMachine", name, machine, {"type": "g6-standard-2", **credentials, **provider})
    return items


def stuck(lab: Lab, size: int) -> Costs:
    """Two stuck clusters of that many machines, half as many with none, half as many orphans, and five times as many
    clusters that are well."""
    where, by_command, by_console = f"shop-{size}", f"edge-{size}", f"quay-{size}"
    fleet.fill(lab, 5 * size)
    lab.add_namespace(where)
    lab.create(token_secret(lab, where, "token"))
    lab.plant(token_secret(lab, fleet.namespace(i), fleet.name(i) + "-credentials") for i in range(5 * size))
    for i in range(size // 2):
        in_cloud(lab, "nodebalancers", f"forced-{size}-{i}", str(uuid.uuid4()))
    sizes = {by_command: size, by_console: size, **{f"small-{size}-{i}": 0 for i in range(size // 2)}}
    lab.plant(item for cluster, machines in sizes.items() for item in stuck_cluster(lab, where, cluster, machines))

    slipway, before = [lab.slipway, "-n", where], leftovers(lab)
    costs = {
        "`why cluster`": run_often([*slipway, "why", "cluster/" + by_command], lab.env, "(?s).+not installed.*", 1),
        "`get stuck`": run_often([*slipway, "get", "stuck"], lab.env, r"(?:small|edge|quay)-\d+.*\n", size // 2 + 2),
        "`get machines`": run_often([*slipway, "get", "machines"], lab.env, r"-md-a-\d+ .*\n", 2 * size),
        "`orphans`": run_often([lab.slipway, "orphans"], lab.env, rf"forced-{size}-\d+.*\n", size // 2),
    }
    with Terminal(slipway, lab.env) as terminal:
        terminal.shows(" live")
        costs["Console, the Stuck view with its causes"] = terminal.answer(
            ":stuck" + ENTER, r"\A(?s:(?!.*looking).*controller missing)")
        costs["Console, orphans"] = terminal.answer("$", r"NodeBalancer \d+ \(")
        terminal.back_to("CAUSE")
        terminal.select(by_console)
        costs["Console, why"] = terminal.answer("w", r"Deleting for .* root causes")
        costs["Console, the plan of a drain"] = terminal.answer(ENTER, "Drain .*\\?")
        terminal.agree()
        costs["Console, the drain"] = terminal.answer(ENTER, f"Cluster {where}/{by_console} is gone")
    costs["`drain`"] = run([*slipway, "drain", "cluster/" + by_command, "--yes"], lab.env)[0]
    require(leftovers(lab) == before - 2 * (size + 1), "the drains did not delete just their clusters' resources")
    return costs
