"""Running the programs under test, and what they cost."""
import ctypes
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

Environment = dict[str, str]
now = time.monotonic
PATIENCE_S = 900


class Failure(Exception):
    """A program did not do its job, so there is nothing to time."""


@dataclass(frozen=True)
class Cost:
    wall: float  # seconds
    cpu: float  # seconds, of all its threads
    memory: float  # peak resident bytes


def median_cost(costs: Sequence[Cost]) -> Cost:
    return Cost(statistics.median(c.wall for c in costs), statistics.median(c.cpu for c in costs),
                statistics.median(c.memory for c in costs))


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Failure(complaint)


def wait_until(test: Callable[[], object], what: str, pause: float = .05) -> None:
    deadline = now() + PATIENCE_S
    while not test():
        require(now() < deadline, f"timed out waiting for {what}")
        time.sleep(pause)


def run(command: Sequence[str], env: Environment, status: int = 0) -> tuple[Cost, str]:
    """Runs it to its end, and gives its standard output. GNU time stands between, since a child of this process
    would inherit its peak memory."""
    with tempfile.NamedTemporaryFile() as peak, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        began = now()
        child = subprocess.Popen(["time", "-q", "-f", "%M", "-o", peak.name, *command], env=env,
                                 stdin=subprocess.DEVNULL, stdout=out, stderr=err)
        _, ending, usage = os.wait4(child.pid, 0)
        wall = now() - began
        child.returncode = os.waitstatus_to_exitcode(ending)
        out.seek(0)
        err.seek(0)
        require(child.returncode == status,
                f"{' '.join(command)} exited with {child.returncode}:\n{err.read()[-2000:].decode(errors='replace')}")
        return Cost(wall, usage.ru_utime + usage.ru_stime, int(peak.read()) * 1024), out.read().decode(errors="replace")


def run_often(command: Sequence[str], env: Environment, pattern: str, count: int, times: int = 3) -> Cost:
    """The median cost of a command whose output must match the pattern that many times."""
    costs = []
    for _ in range(times):
        cost, output = run(command, env)
        found = len(re.findall(pattern, output))
        require(found == count, f"{' '.join(command)} printed {pattern} {found} times, not {count}:\n{output[:2000]}")
        costs.append(cost)
    return median_cost(costs)


@contextmanager
def running(command: Sequence[str], env: Environment, log: Path) -> Iterator["subprocess.Popen[bytes]"]:
    with log.open("wb") as out:
        child = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=out)
    try:
        yield child
    finally:
        child.kill()
        child.wait()


def cpu_of(pid: int) -> float:
    clock = ctypes.c_int()
    require(ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0, f"process {pid} has ended")
    return time.clock_gettime(clock.value)


def memory_of(pid: int, field: str = "VmHWM") -> int:
    return int(Path(f"/proc/{pid}/status").read_text().split(field + ":")[1].split()[0]) * 1024
