"""A real API server, the simulated cloud, and plain clients for both. Everything listens on loopback."""
import base64
import http.client
import json
import os
import re
import ssl
import subprocess
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from programs import PATIENCE_S, Environment, require, running, wait_until

Json = Any
TOKEN = "benchmark"
MERGE = "application/merge-patch+json"
METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
ETCD_BATCH = 100

AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived", "ResponseStarted"],
    "rules": [{"level": "Request", "users": ["admin"], "verbs": ["create", "update", "patch", "delete"]},
              {"level": "Metadata", "users": ["admin", "kubernetes-admin"]}],
}


@dataclass(frozen=True)
class Rig:
    """Where the programs are, and a scratch directory."""
    tools: Path
    build: Path
    scratch: Path

    @property
    def slipway(self) -> str:
        return str(self.build / "slipway")

    @property
    def env(self) -> Environment:
        """Nothing of the user's own settings, tokens or state. Where the peers are is by the rule of `lab`."""
        cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
        peers, home = os.environ.get("PEERS", str(cache / "slipway-peers")), self.scratch / "home"
        return {"PATH": f"{peers}/bin:{cache}/slipway-test/bin:{os.environ['PATH']}", "PEERS": peers,
                "HOME": str(home), "TERM": "xterm-256color", "LANG": "C.UTF-8", "KUBECACHEDIR": str(home / "kube"),
                "K9S_CONFIG_DIR": str(home), "K9S_LOGS_DIR": str(home)}

    def within(self, name: str) -> "Rig":
        """With a fresh scratch directory."""
        (self.scratch / name / "home").mkdir(parents=True)
        (self.scratch / name / "home" / "config.yaml").write_text("k9s: {skipLatestRevCheck: true}\n")
        return replace(self, scratch=self.scratch / name)


class Client:
    """JSON over HTTP, on a kept connection for each thread."""

    def __init__(self, port: int, tls: ssl.SSLContext | None = None, token: str = "") -> None:
        self.port, self.tls, self.token, self.threads = port, tls, token, threading.local()

    def connect(self) -> http.client.HTTPConnection:
        if self.tls:
            return http.client.HTTPSConnection("127.0.0.1", self.port, context=self.tls, timeout=PATIENCE_S)
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)

    def call(self, method: str, path: str, body: Json = None, media: str = "application/json") -> Json:
        headers = {"Accept" if body is None else "Content-Type": media, "User-Agent": "bench"}
        if self.token:
            headers["Authorization"] = "Bearer " + self.token
        text = None if body is None else json.dumps(body)
        if not hasattr(self.threads, "connection"):
            self.threads.connection = self.connect()
        connection: http.client.HTTPConnection = self.threads.connection
        try:
            connection.request(method, path, text, headers)
            reply = connection.getresponse()
        except (ConnectionError, ssl.SSLEOFError):  # the server had closed it as idle
            connection.close()
            connection.request(method, path, text, headers)
            reply = connection.getresponse()
        data = reply.read()
        if reply.status == 429:  # a kind's cache is filled on its first use
            time.sleep(.2)
            return self.call(method, path, body, media)
        require(reply.status < 400, f"{method} {path}: HTTP {reply.status}: {data[:500]!r}")
        return json.loads(data) if data else None

    def events(self, collection: str, version: str) -> Iterator[bytes]:
        """A bare watch, which is open when this returns."""
        connection = self.connect()
        connection.request("GET", f"{collection}?watch=1&resourceVersion={version}")
        return iter(connection.getresponse())


def collection_of(api_version: str, kind: str, namespace: str = "") -> str:
    root = "/api/v1" if api_version == "v1" else "/apis/" + api_version
    return f"{root}{'/namespaces/' + namespace if namespace else ''}/{kind.lower()}s"


def path_of(item: Json) -> str:
    meta = item["metadata"]
    return f"{collection_of(item['apiVersion'], item['kind'], meta.get('namespace', ''))}/{meta['name']}"


def port_in(pattern: str, path: Path) -> int:
    wait_until(lambda: path.exists() and re.search(pattern, path.read_text()), f"an address in {path}")
    return int(re.findall(pattern, path.read_text())[0])


class Lab:
    def __init__(self, rig: Rig, cloud: Client) -> None:
        self.tools, self.slipway, self.scratch = rig.tools, rig.slipway, rig.scratch
        self.directory = rig.scratch / "lab"
        self.kubeconfig = self.directory / "kubeconfig"
        tls = ssl.create_default_context(cafile=self.directory / "ca.crt")
        tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        tls.load_cert_chain(self.directory / "admin.crt", self.directory / "admin.key")
        self.api = Client(port_in(r"127\.0\.0\.1:(\d+)", self.kubeconfig), tls)
        etcd = Path(f"/proc/{int((self.directory / 'etcd.pid').read_text())}/cmdline")
        self.etcd = Client(port_in(r"listen-client-urls\0http://127\.0\.0\.1:(\d+)", etcd))
        self.cloud = cloud
        self.env = {**rig.env, "KUBECONFIG": str(self.kubeconfig), **cloud_env(cloud.port)}
        self.audit = (self.directory / "audit.log").open()
        self.audit.seek(0, os.SEEK_END)

    def requests(self, after: float = 0) -> list[Json]:
        """What clients other than this one have asked of the server since the last call."""
        time.sleep(after)
        events = (json.loads(line) for line in self.audit.readlines() if line.startswith("{") and line[-1] == "\n")
        return [event for event in events if event.get("userAgent") != "bench"]

    def items(self, collection: str, media: str = "application/json") -> list[Json]:
        return list(self.api.call("GET", collection + "?resourceVersion=0", media=media)["items"] or [])

    def version(self, collection: str) -> str:
        listing = self.api.call("GET", collection + "?resourceVersion=0&fieldSelector=metadata.name=none")
        return str(listing["metadata"]["resourceVersion"])

    def create(self, item: Json) -> Json:
        return self.api.call("POST", path_of(item).rpartition("/")[0], item)

    def add_namespace(self, name: str) -> None:
        self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})

    def plant(self, items: Iterable[Json]) -> None:
        """Puts whole objects straight into etcd, fifty times sooner than the API would take them, and waits until the
        server has them all in its cache."""
        def encoded(text: str) -> str:
            return base64.b64encode(text.encode()).decode()

        def key_of(item: Json) -> str:
            group, meta = item["apiVersion"].rpartition("/")[0], item["metadata"]
            return "/".join(filter(None, ["/registry", group, item["kind"].lower() + "s", meta["namespace"],
                                          meta["name"]]))

        rest, revisions = iter(items), {}
        while batch := list(islice(rest, ETCD_BATCH)):
            puts = [{"requestPut": {"key": encoded(key_of(x)), "value": encoded(json.dumps(x))}} for x in batch]
            revision = int(self.etcd.call("POST", "/v3/kv/txn", {"success": puts})["header"]["revision"])
            revisions.update({collection_of(x["apiVersion"], x["kind"]): revision for x in batch})
        for collection, revision in revisions.items():
            wait_until(lambda: int(self.version(collection)) >= revision, "the server to read " + collection)


def cloud_env(port: int) -> Environment:
    url = f"http://127.0.0.1:{port}"
    return {"LINODE_URL": url, "LINODE_TOKEN": TOKEN, "CLOUDSCALE_API_URL": url}


@contextmanager
def open_cloud(rig: Rig) -> Iterator[Client]:
    log = rig.scratch / "cloud.log"
    with running([str(rig.build / "slipway-sandbox")], rig.env, log):
        cloud = Client(port_in(r"127\.0\.0\.1:(\d+)\s", log), token=TOKEN)
        cloud.call("POST", "/sandbox/settings", {"forwarding": False})
        yield cloud


@contextmanager
def open_lab(rig: Rig, *options: str) -> Iterator[Lab]:
    """An empty server with the upstream CRDs, and an empty cloud. The options are those of `lab up`."""
    directory, policy = rig.scratch / "lab", rig.scratch / "audit.json"
    policy.write_text(json.dumps(AUDIT_POLICY))
    flags = f"--audit-policy-file {policy} --audit-log-path audit.log --audit-log-maxsize 100000"
    tool = str(rig.tools / "lab")
    try:
        subprocess.run([tool, "up", str(directory), "--crds", *options], check=True, stdout=subprocess.DEVNULL,
                       env={**rig.env, "LAB_APISERVER_FLAGS": flags})
        with open_cloud(rig) as cloud:
            yield Lab(rig, cloud)
    finally:
        subprocess.run([tool, "down", str(directory)], check=True, env=rig.env)


@contextmanager
def cached_lists(lab: Lab) -> Iterator[Environment]:
    """The environment in which k9s and kubectl get their lists from the server's cache, as a current etcd allows."""
    kubeconfig = lab.scratch / "relay.kubeconfig"
    with running([str(lab.tools / "cached_lists.py"), str(lab.kubeconfig), str(kubeconfig)], lab.env,
                 lab.scratch / "relay.log"):
        port_in(r"127\.0\.0\.1:(\d+)\"", kubeconfig)
        yield {**lab.env, "KUBECONFIG": str(kubeconfig)}
