"""Measures slipway, k9s, kubectl and the floor side by side on a real API server, and prints Markdown tables."""
import argparse
import os
import re
import signal
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import deletions
import features
import kubeadm
import managed
import peers
import report
import tenants
from lab import Lab, Rig
from programs import Failure, now, run
from soak import soak

ROOT = Path(__file__).resolve().parent.parent
DOCUMENT = ROOT / "docs" / "performance.md"


@dataclass(frozen=True)
class Part:
    name: str
    size: int
    measure: Callable[[Rig, int], str]
    summary: str
    by_default: bool = True


def feature(name: str, size: int, unit: str, measure: Callable[[Lab, int], features.Costs], summary: str) -> Part:
    return Part(name, size, partial(features.growth_table, unit, measure), f"{unit}, and a tenth of that: {summary}")


PARTS = [
    Part("fleet", 1000, peers.compare, "clusters: the console and get, beside k9s, kubectl and curl"),
    Part("large-fleet", 10000, peers.compare, "clusters: the same"),
    Part("managed", 1000, managed.many_clusters, "clusters: to their endpoints, beside a replay of the writes"),
    Part("limits", 1000, managed.under_limits, "clusters: the same with rate limits and 100 ms on every call"),
    feature("stuck", 200, "machines", deletions.stuck, "why, drain, orphans and the Stuck view"),
    feature("phases", 200, "tenants", tenants.phases, "kubeadm's phases and the add-ons"),
    Part("kubeadm", 15, kubeadm.compare, "rounds: the phases, beside kubeadm's"),
    feature("user-data", 1000, "kB", features.user_data, "validating and editing"),
    feature("checks", 10000, "Pods", features.checks, "waiting, and a policy"),
    feature("apply", 5000, "documents", features.apply, "beside kubectl"),
    feature("local", 10000, "clusters", features.local_store, "the local store"),
    feature("crds", 500, "CRDs", features.many_kinds, "finding a kind"),
    Part("soak", 30, soak, "minutes: memory under constant change; run only when named", by_default=False),
]


def chosen(text: str) -> tuple[Part, int]:
    name, _, size = text.partition(":")
    part = next((part for part in PARTS if part.name == name), None)
    if not part or not re.fullmatch(r"([1-9]\d*)?", size):
        raise argparse.ArgumentTypeError(f"{text} is not a part's name, or NAME:SIZE")
    return part, int(size or part.size)


def machine(rig: Rig) -> str:
    def version(*command: str) -> str:
        return str(re.findall(r"\d+\.\d+\.\d+", run(command, rig.env)[1])[0])

    processor = re.findall(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[0]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (f"{os.cpu_count()} cores ({processor}) and {memory:.0f} GiB, shared by the servers and the clients.\n"
            f"kube-apiserver {version('kube-apiserver', '--version')}, etcd {version('etcd', '--version')}, "
            f"k9s {version('k9s', 'version', '-s')}, kubectl {version('kubectl', 'version', '--client')}, "
            f"curl {version('curl', '--version')}.\n")


def measure(rig: Rig, part: Part, size: int, write: bool) -> bool:
    began, load = now(), os.getloadavg()[0]
    try:
        text = part.measure(rig, size)
    except Failure as failure:
        print(f"{part.name}: {failure}", file=sys.stderr)
        return False
    text += f"\n`bench/run {part.name}:{size}` took {now() - began:.0f} s, from a load average of {load:.1f}.\n"
    print(text, flush=True)
    if write:
        report.place(DOCUMENT, part.name, text)
        report.place(DOCUMENT, "machine", machine(rig))
    return True


def main() -> int:
    listing = "".join(f"  {part.name:12}{part.size:>7,} {part.summary}\n" for part in PARTS)
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__, epilog="parts and their sizes:\n" + listing,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", type=chosen, metavar="PART[:SIZE]", help="all but the soak, if none")
    parser.add_argument("--tools", type=Path, required=True, metavar="DIR",
                        help="holds lab, fleet.py and cached_lists.py")
    parser.add_argument("--build", type=Path, default=ROOT / "build" / "release", metavar="DIR",
                        help="an optimised build (build/release, which scripts/run makes)")
    parser.add_argument("--write", action="store_true", help="also put the tables in docs/performance.md")
    options = parser.parse_args()
    for needed in options.tools / "lab", options.build / "slipway":
        if not needed.exists():
            parser.error(f"{needed} does not exist")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    passed = True
    for part, size in options.parts or [(part, part.size) for part in PARTS if part.by_default]:
        with tempfile.TemporaryDirectory(prefix="slipway-bench-") as scratch:
            rig = Rig(options.tools.resolve(), options.build.resolve(), Path(scratch)).within(part.name)
            passed &= measure(rig, part, size, options.write)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
