"""The core at work: new clusters on their way to an endpoint."""
import json
import re
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime

import fleet
from delay import delayed
from deletions import stuck_cluster, token_secret
from lab import MERGE, Json, Lab, Rig, cloud_env, collection_of, open_lab
from programs import PATIENCE_S, Cost, cpu_of, memory_of, now, require, running, wait_until
from report import at_most, cost_text, exactly, figure, seconds, table, within
from terminal import ENTER, Terminal

WRITERS = 24  # as many as the core has workers
ROUND_TRIP_S = .1
UID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


class Endpoints:
    """Follows which of a namespace's Clusters have an endpoint and ready infrastructure."""

    def __init__(self, lab: Lab, where: str, count: int) -> None:
        collection = collection_of(fleet.CAPI, "Cluster", where)
        self.events = lab.api.events(collection, lab.version(collection))
        self.pending = {fleet.name(i) for i in range(count)}
        self.done_at = 0.
        self.thread = threading.Thread(target=self.follow, daemon=True)
        self.thread.start()

    def follow(self) -> None:
        for event in self.events:
            if b'"controlPlaneEndpoint":{"host"' in event and b'"infrastructureProvisioned":true' in event:
                self.pending.discard(json.loads(event)["object"]["metadata"]["name"])
            if not self.pending:
                self.done_at = now()
                return

    def wait(self) -> float:
        self.thread.join(PATIENCE_S)
        require(not self.pending, f"{len(self.pending)} clusters got no endpoint")
        return self.done_at


def is_write(request: Json) -> bool:
    """The leader's Lease is renewed whatever happens."""
    return request["verb"] not in ("get", "list", "watch") and request["objectRef"]["resource"] != "leases"


def cloud_writes(lab: Lab) -> int:
    return int(lab.cloud.call("GET", "/sandbox/status")["writes"])


def replay(lab: Lab, writes: list[Json], uids: dict[str, str], count: int) -> float:
    """Sends the writes that succeeded to a second set of the same clusters, each cluster's in order."""
    twins = fleet.add_new_clusters(lab, count, "replay")
    twin_uids = dict(zip(uids.values(), twins.values()))
    by_cluster = defaultdict(list)
    for write in writes:
        if write["responseStatus"]["code"] < 300:
            text = json.dumps(write["requestObject"])
            body = json.loads(re.sub(UID, lambda uid: twin_uids.get(uid[0], uid[0]), text))
            if isinstance(body, dict):
                body.get("metadata", {}).pop("resourceVersion", None)
            else:
                body = [step for step in body if step["path"] != "/metadata/resourceVersion"]
            path = re.sub("/namespaces/[^/]+", "/namespaces/replay", write["requestURI"])
            by_cluster[write["objectRef"]["name"]].append((path, body))

    def send(patches: list[tuple[str, Json]]) -> None:
        for path, body in patches:
            lab.api.call("PATCH", path, body, MERGE if isinstance(body, dict) else "application/json-patch+json")

    endpoints, began = Endpoints(lab, "replay", count), now()
    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(send, by_cluster.values()))
    return endpoints.wait() - began


@dataclass
class Convergence:
    cost: Cost
    uids: dict[str, str]
    requests: list[Json]
    cloud_writes: int


def converge(lab: Lab, where: str, count: int) -> Convergence:
    uids = fleet.add_new_clusters(lab, count, where)
    endpoints, before, began = Endpoints(lab, where, count), cloud_writes(lab), now()
    with running([lab.slipway, "serve"], lab.env, lab.scratch / "serve.log") as core:
        cost = Cost(endpoints.wait() - began, cpu_of(core.pid), memory_of(core.pid))
        requests = lab.requests()
        while any(map(is_write, more := lab.requests(after=1))):
            requests += more
        core.terminate()
        core.wait()
    return Convergence(cost, uids, requests, cloud_writes(lab) - before)


def resync(lab: Lab, objects: int) -> int:
    """A new leader makes a pass over everything. Gives its writes to the store and the cloud."""
    log, before = lab.scratch / "serve.log", cloud_writes(lab)
    with running([lab.slipway, "serve"], lab.env, log):
        wait_until(lambda: log.read_text().count('"event":"reconcile"') >= objects, "a pass over every object", .5)
    return sum(map(is_write, lab.requests())) + cloud_writes(lab) - before


def many_clusters(rig: Rig, size: int) -> str:
    with open_lab(rig.within("few")) as lab:
        few = converge(lab, "few", size // 10)
    with open_lab(rig) as lab:
        many = converge(lab, "many", size)
        idle_writes = resync(lab, 2 * size)
        writes = list(filter(is_write, many.requests))
        floor = replay(lab, writes, many.uids, size)
    reads = sum(request["verb"] == "get" for request in many.requests)
    wall = many.cost.wall
    return table((f"{size:,} managed clusters", "slipway", "Beside it", "Target", "Result"), [
        ("Time, CPU and memory to reach their endpoints", cost_text(many.cost), "the writes replayed " + seconds(floor),
         *within(wall, floor, 2)),
        ("The same time", seconds(wall), f"{size // 10:,} clusters {seconds(few.cost.wall)}",
         *within(wall, few.cost.wall, 12)),
        ("Store requests for each", f"{figure(len(writes) / size)} writes, {figure(reads / size)} reads", "", "", ""),
        ("Cloud writes", f"{many.cloud_writes:,}", "", *exactly(many.cloud_writes, size)),
        ("Writes in a resync", f"{idle_writes:,}", "", *exactly(idle_writes, 0)),
    ])


def first_write(lab: Lab, terminal: Terminal, keys: str, target: str) -> float:
    """From the keys until the server has a write to that cluster."""
    lab.requests()
    pressed, deadline = time.time(), now() + PATIENCE_S
    terminal.press(keys)
    while now() < deadline:
        terminal.watch(.1)
        for request in filter(is_write, lab.requests()):
            arrived = datetime.fromisoformat(request["requestReceivedTimestamp"]).timestamp()
            if request["objectRef"].get("name") == target and arrived > pressed:
                return arrived - pressed
    return PATIENCE_S


def time_reconciles(lab: Lab, terminal: Terminal, endpoints: Endpoints) -> list[float]:
    starts = []
    for _ in range(3):
        require(endpoints.pending, "the core had nothing left to do")
        target = max(endpoints.pending.copy())
        terminal.select(target)
        starts.append(first_write(lab, terminal, "r", target))
        terminal.shows(rf"▸.*\b{target} .*:6443")
    return starts


def time_drain(lab: Lab, terminal: Terminal, target: str) -> float:
    """From the yes until its first write."""
    terminal.select(target)
    terminal.answer("w", "Deleting for .* root cause")
    terminal.press(ENTER)
    terminal.agree()
    start = first_write(lab, terminal, ENTER, target)
    terminal.shows(f"Cluster .*/{target} is gone")
    return start


def under_limits(rig: Rig, size: int) -> str:
    where = "shop"
    with open_lab(rig) as lab, delayed(lab.api.port, ROUND_TRIP_S) as api, \
            delayed(lab.cloud.port, ROUND_TRIP_S) as cloud:
        lab.cloud.call("POST", "/sandbox/settings", {"rate_limits": True})
        kubeconfig = rig.scratch / "distant.kubeconfig"
        kubeconfig.write_text(lab.kubeconfig.read_text().replace(f"127.0.0.1:{lab.api.port}", f"127.0.0.1:{api}"))
        fleet.add_new_clusters(lab, size, where)
        lab.create(token_secret(lab, where, "token"))
        lab.plant(stuck_cluster(lab, where, "edge", 0))
        endpoints = Endpoints(lab, where, size)
        with Terminal([rig.slipway, "-A"], {**lab.env, "KUBECONFIG": str(kubeconfig), **cloud_env(cloud)}) as terminal:
            terminal.shows("leading")
            terminal.watch(1)
            reconcile = max(time_reconciles(lab, terminal, endpoints))
            drain = time_drain(lab, terminal, "edge")
            require(endpoints.pending, "the core had nothing left to do")
            while endpoints.thread.is_alive() and now() < terminal.started + PATIENCE_S:
                terminal.watch(.2)
            cost = Cost(endpoints.wait() - terminal.started, terminal.cpu(), memory_of(terminal.child.pid))
        log = lab.cloud.call("GET", "/sandbox/log")
    refused, creates = sum(call["status"] == 429 for call in log), sum(call["method"] == "POST" for call in log)
    return table((f"{size:,} managed clusters", "slipway", "Target", "Result"), [
        ("From `r` to its first write, the worst of 3", seconds(reconcile), *at_most(reconcile, 1)),
        ("From the yes to a drain's first write", seconds(drain), *at_most(drain, 1)),
        ("Time, CPU and memory until all have an endpoint", cost_text(cost), "", ""),
        ("Creates in the cloud", f"{creates:,}", *exactly(creates, size)),
        (f"Replies of 429, among {len(log):,}", f"{refused:,}", *exactly(refused, 0)),
    ])
