"""The objects that the parts work on."""
import json
import subprocess
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

from lab import MERGE, Json, Lab, collection_of, path_of

CAPI, CAPL = "cluster.x-k8s.io/v1beta2", "infrastructure.cluster.x-k8s.io/v1alpha2"
CLUSTERS, LINODE_CLUSTERS = collection_of(CAPI, "Cluster"), collection_of(CAPL, "LinodeCluster")
NAMESPACES = 20
ORIGINALS = 46  # one in 23 is unwell
NAME = r"\bc-\d{5}\b"


def name(i: int) -> str:
    return f"c-{i:05d}"


def namespace(i: int) -> str:
    return f"team-{i % NAMESPACES:02d}"


def count_shown(count: int, noun: str = "clusters") -> str:
    """The pattern for the total under the console's list, once it has all come."""
    return rf" {count:,} {noun} ─".replace(",", ",?")


def copies(pair: list[Json], i: int) -> Iterator[Json]:
    (cluster, linode_cluster), uid = pair, str(uuid.uuid4())
    for original in pair:
        text = json.dumps(original).replace(cluster["metadata"]["name"], name(i))
        item = json.loads(text.replace(cluster["metadata"]["uid"], uid))
        item["metadata"].update(namespace=namespace(i), resourceVersion="")
        item["spec"]["controlPlaneEndpoint"]["host"] = f"127.100.{i // 250 % 250}.{i % 250 + 1}"
        if original is linode_cluster:
            item["metadata"]["uid"] = str(uuid.uuid4())
            item["spec"]["network"].update(nodeBalancerID=100000 + i, apiserverNodeBalancerConfigID=500000 + i)
        yield item


def fill(lab: Lab, size: int) -> None:
    """Observed, provisioned clusters. The first go through the API, so that they have real managedFields; the rest
    are copies of those."""
    subprocess.run([str(lab.tools / "fleet.py"), str(lab.kubeconfig), str(min(size, ORIGINALS))], check=True,
                   stdout=subprocess.DEVNULL)
    originals = [[lab.api.call("GET", f"{collection_of(version, kind, namespace(i))}/{name(i)}")
                  for version, kind in ((CAPI, "Cluster"), (CAPL, "LinodeCluster"))]
                 for i in range(min(size, ORIGINALS))]
    lab.plant(item for i in range(ORIGINALS, size) for item in copies(originals[i % ORIGINALS], i))


def set_control_plane_size(lab: Lab, i: int, replicas: int) -> None:
    """A change that both consoles show in the cluster's row."""
    lab.api.call("PATCH", f"{collection_of(CAPI, 'Cluster', namespace(i))}/{name(i)}/status?fieldManager=manager",
                 {"status": {"controlPlane": {"desiredReplicas": replicas}}}, MERGE)


def new_cluster(i: int, where: str) -> list[Json]:
    """The smallest managed pair that asks for an endpoint."""
    def meta() -> Json:
        return {"name": name(i), "namespace": where, "labels": {"slipway.dev/managed": "true"}}

    reference = {"apiGroup": CAPL.partition("/")[0], "kind": "LinodeCluster", "name": name(i)}
    return [{"apiVersion": CAPI, "kind": "Cluster", "metadata": meta(), "spec": {"infrastructureRef": reference}},
            {"apiVersion": CAPL, "kind": "LinodeCluster", "metadata": meta(),
             "spec": {"region": "us-ord", "network": {"loadBalancerType": "NodeBalancer"}}}]


def add_new_clusters(lab: Lab, count: int, where: str) -> dict[str, str]:
    """Gives each object's UID by its path."""
    lab.add_namespace(where)
    originals = [lab.create(item) for item in new_cluster(0, where)]
    rest = [json.loads(json.dumps(item).replace(name(0), name(i))) for i in range(1, count) for item in originals]
    for item in rest:
        item["metadata"].update(uid=str(uuid.uuid4()), resourceVersion="")
    lab.plant(rest)
    return {path_of(item): item["metadata"]["uid"] for item in originals + rest}


def as_yaml(value: Json, indent: str = "") -> str:
    """Block style for maps, as people write it."""
    if not isinstance(value, dict) or not value:
        return " " + json.dumps(value)
    return "".join(f"\n{indent}{key}:{as_yaml(inner, indent + '  ')}" for key, inner in value.items())


def write_manifest(path: Path, items: Iterable[Json]) -> str:
    path.write_text("".join(f"---{as_yaml(item)}\n" for item in items))
    return str(path)
