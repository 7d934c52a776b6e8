"""Each other feature, through the commands and the console, at one size. Each gives a cost for each thing it timed."""
import base64
import uuid
from collections.abc import Callable

import fleet
from lab import METADATA, Json, Lab, Rig, open_lab, path_of
from programs import Cost, require, run, run_often, wait_until
from report import cost_text, figure, table, verdict
from terminal import ENTER, Terminal

Costs = dict[str, Cost]
# Ten times the input may cost this many times the CPU and the memory.
LINEAR = 12
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def growth_table(unit: str, measure: Callable[[Lab, int], Costs], rig: Rig, size: int) -> str:
    with open_lab(rig) as lab:
        usual, large = measure(lab, size // 10), measure(lab, size)
    rows = []
    for title, cost in large.items():
        cpu, memory = cost.cpu / usual[title].cpu, cost.memory / usual[title].memory
        growth = f"{figure(cpu)}x, {figure(memory)}x"
        is_peer = title.startswith("`kubectl")
        rows.append((title, cost_text(usual[title]), cost_text(cost),
                     verdict(growth, is_peer or max(cpu, memory) <= LINEAR)))
    return table(("Time, CPU, memory", f"{size // 10:,} {unit}", f"{size:,} {unit}", "Growth of CPU, memory"), rows)


def config_map(i: int, where: str) -> Json:
    return {"apiVersion": "v1", "kind": "ConfigMap",
            "metadata": {"name": f"settings-{i:05d}", "namespace": where, "labels": {"tier": f"tier-{i % 7}"}},
            "data": {f"option-{key}": f"value {i * key}" for key in range(1 + i % 12)}}


def apply(lab: Lab, size: int) -> Costs:
    ours, theirs, commands = f"ours-{size}", f"theirs-{size}", {}
    for where in ours, theirs:
        lab.add_namespace(where)
        commands[where] = ["apply", "-f", fleet.write_manifest(lab.scratch / f"{where}.yaml",
                                                               (config_map(i, where) for i in range(size)))]
    costs = {"`apply`, all new": run([lab.slipway, *commands[ours]], lab.env)[0]}
    made = len(lab.api.call("GET", f"/api/v1/namespaces/{ours}/configmaps")["items"])
    require(made == size, f"apply made {made} of {size} objects")
    costs["`apply`, none changed"] = run([lab.slipway, *commands[ours]], lab.env)[0]
    costs["`kubectl apply --server-side`, all new"] = run(
        ["kubectl", *commands[theirs], "--server-side", "--validate=false"], lab.env)[0]
    costs["`get configmaps`"] = run_often([lab.slipway, "get", "cm", "-n", ours], lab.env, r"settings-\d", size)
    with Terminal([lab.slipway, "-n", ours], lab.env) as terminal:
        terminal.shows(" live")
        costs["Console, `:cm`"] = terminal.answer(":cm" + ENTER, fleet.count_shown(size, "configmaps"))
    return costs


def local_store(lab: Lab, size: int) -> Costs:
    manifest = fleet.write_manifest(lab.scratch / "fleet.yaml",
                                    (item for i in range(size) for item in fleet.new_cluster(i, fleet.namespace(i))))
    slipway, last = [lab.slipway, "--local"], ["cluster/" + fleet.name(size - 1), "-n", fleet.namespace(size - 1)]
    env = {**lab.env, "XDG_STATE_HOME": str(lab.scratch / f"state-{size}"), "LINODE_TOKEN": f"local-{size}"}
    costs = {
        "`apply --wait`, to their endpoints": run([*slipway, "apply", "-f", manifest, "--wait"], env)[0],
        "`apply`, none changed": run([*slipway, "apply", "-f", manifest], env)[0],
        "`get clusters -A`": run_often([*slipway, "get", "clusters", "-A"], env, ":6443 ", size),
        "`get cluster NAME`": run_often([*slipway, "get", *last], env, ":6443 ", 1),
        "`backup`": run([*slipway, "backup", str(lab.scratch / f"backup-{size}.db")], env)[0],
    }
    with Terminal([*slipway, "-A"], env) as terminal:
        costs["Console, first row"] = terminal.opening(fleet.NAME)
        costs["Console, all rows"] = terminal.opening(fleet.count_shown(size))
        costs["Console, the Balancers view"] = terminal.answer("2", fleet.count_shown(size, "balancers"))
    costs["`delete cluster`"] = run([*slipway, "delete", *last, "--yes"], env)[0]
    return costs


def widget_definition(i: int) -> Json:
    group, schema = f"group{i // 5}.example.org", {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    return {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": f"widget{i}s.{group}"},
            "spec": {"group": group, "scope": "Namespaced", "names": {"kind": f"Widget{i}", "plural": f"widget{i}s"},
                     "versions": [{"name": "v1", "served": True, "storage": True,
                                   "schema": {"openAPIV3Schema": schema}}]}}


def many_kinds(lab: Lab, size: int) -> Costs:
    clusters, last = 40, f"widget{size - 1}s"
    fleet.fill(lab, clusters)
    present = sum("widget" in crd["metadata"]["name"] for crd in lab.items(CRDS, METADATA))
    for i in range(present, size):
        lab.create(widget_definition(i))
    wait_until(lambda: run(["kubectl", "api-resources"], lab.env)[1].count("Widget") == size, "the CRDs", 1)
    lab.create({"apiVersion": f"group{(size - 1) // 5}.example.org/v1", "kind": f"Widget{size - 1}",
                "metadata": {"name": "sprocket", "namespace": "default"}})
    costs = {
        "`get clusters -A`": run_often([lab.slipway, "get", "clusters", "-A"], lab.env, fleet.NAME, clusters),
        "`get` of the last kind": run_often([lab.slipway, "get", last], lab.env, "sprocket", 1),
        "`kubectl get` of the same": run_often(["kubectl", "get", last], lab.env, "sprocket", 1),
    }
    with Terminal([lab.slipway, "-A"], lab.env) as terminal:
        costs["Console, first row"] = terminal.opening(fleet.NAME)
        costs["Console, `:` and the last kind"] = terminal.answer(f":{last}{ENTER}", "sprocket")
    return costs


def checks(lab: Lab, size: int) -> Costs:
    def ready_pod(i: int) -> Json:
        return {"apiVersion": "v1", "kind": "Pod",
                "metadata": {"name": f"web-{i:05d}", "namespace": "default", "uid": str(uuid.uuid4()),
                             "labels": {"app": "web"}, "creationTimestamp": "2026-01-01T00:00:00Z"},
                "spec": {"containers": [{"name": "web", "image": f"registry.example.org/web:1.{i % 9}"}]},
                "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}

    pods = {"version": "v1", "resource": "pods"}
    policy = ("package validate\nimport rego.v1\n"
              f'validate if count([p | some p in input.pods; p.metadata.labels.app == "web"]) == {size}')
    validations = {
        "`check`, waiting for all": {"domain": {"type": "kubernetes", "kubernetes-spec": {
            "wait": {**pods, "namespace": "default", "all": True, "timeout": "2m"}}}},
        "`check`, reading all for a policy": {
            "domain": {"type": "kubernetes", "kubernetes-spec": {
                "resources": [{"name": "pods", "resource-rule": pods}]}},
            "provider": {"type": "opa", "opa-spec": {"rego": policy}}},
    }
    lab.plant(map(ready_pod, range(size)))
    costs = {}
    for title, validation in validations.items():
        file = fleet.write_manifest(lab.scratch / "check.yaml", [{"metadata": {"name": "pods"}, **validation}])
        costs[title] = run([lab.slipway, "check", file], lab.env)[0]
    return costs


def cloud_config(kilobytes: int) -> str:
    text, i = "#cloud-config\nhostname: before\nwrite_files:\n", 0
    while len(text) < kilobytes * 1000:
        lines = "".join(f"      setting_{line} = {i * line}\n" for line in range(1 + i % 20))
        text += f"  - path: /etc/app/{i}.conf\n    permissions: '0644'\n    content: |\n{lines}"
        i += 1
    return text


def user_data(lab: Lab, size: int) -> Costs:
    text, file, editor = cloud_config(size), lab.scratch / "user-data.yaml", lab.scratch / "editor"
    file.write_text(text.replace(" = ", ": "))
    editor.write_text('#!/bin/sh\nsed -i "s/^hostname: .*/&-edited/" "$1"\n')
    editor.chmod(0o700)
    name = f"boot-{size}"
    secret = lab.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "namespace": "default"},
                         "stringData": {"value": text, "format": "cloud-config"}})

    def stored() -> str:
        return base64.b64decode(lab.api.call("GET", path_of(secret))["data"]["value"]).decode()

    env, command = {**lab.env, "EDITOR": str(editor)}, [lab.slipway, "user-data"]
    costs = {
        "`user-data validate`": run([*command, "validate", str(file)], env)[0],
        "`user-data get`": run_often([*command, "get", "secret/" + name], env, "hostname: before", 1),
        "`user-data edit`, one line": run([*command, "edit", "secret/" + name, "--yes"], env)[0],
    }
    require("hostname: before-edited\n" in stored(), "the edit was not stored")
    costs["`user-data set`, most lines"] = run([*command, "set", "secret/" + name, "-f", str(file), "--yes"], env)[0]
    require(stored() == file.read_text(), "the new user-data was not stored")
    with Terminal([lab.slipway], env) as terminal:
        terminal.shows(" live")
        terminal.answer(":secrets" + ENTER, name + " ")
        terminal.select(name)
        costs["Console, `u` until the difference shows"] = terminal.answer("u", r"\+ ?hostname: before-edited")
    return costs
