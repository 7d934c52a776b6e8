"""slipway beside k9s, kubectl and the floor, on a fleet of observed clusters."""
import os
import random
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from statistics import median

import fleet
from lab import Lab, Rig, cached_lists, open_lab
from programs import Environment, memory_of, now, require, run, run_often
from report import Row, at_least, exactly, megabytes, seconds, table, verdict, within
from terminal import DOWN, ENTER, ESCAPE, Terminal

K9S = "k9s -A -c clusters --splashless --headless --logoless --crumbsless -r 0.1 -l error".split()
IDLE_S = 20
TYPING_S = .08
PRESSES = 20
ROW = r"team-\d\d +(c-\d{5})\b"


@dataclass
class Keys:
    """Seconds and terminal bytes, for each try."""
    times: list[float] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)


@dataclass
class Console:
    command: list[str]
    env: Environment
    total: str  # the pattern for the full count
    first_rows: list[float] = field(default_factory=list)
    loads: list[float] = field(default_factory=list)
    writes: list[float] = field(default_factory=list)
    watches: list[float] = field(default_factory=list)  # the same writes, as a bare watch saw them
    down: Keys = field(default_factory=Keys)
    filter: Keys = field(default_factory=Keys)
    idle_cpu: float = 0
    idle_lists: int = 0
    memory: int = 0

    def time_start(self, terminal: Terminal) -> None:
        self.first_rows.append(terminal.shows(ROW) - terminal.started)
        self.loads.append(terminal.shows(self.total) - terminal.started)


def time_idling(lab: Lab, console: Console, terminal: Terminal) -> None:
    terminal.watch(2 + console.loads[-1] / 2)
    lab.requests()
    cpu = terminal.cpu()
    terminal.watch(IDLE_S)
    console.idle_cpu = terminal.cpu() - cpu
    console.idle_lists = sum(request["verb"] == "list" for request in lab.requests())


def time_writes(lab: Lab, console: Console, terminal: Terminal, count: int, longest_pause: float) -> None:
    events = lab.api.events(fleet.CLUSTERS, lab.version(fleet.CLUSTERS))
    dice = random.Random(1)

    def write(i: int, replicas: int) -> float:
        sent = now()
        fleet.set_control_plane_size(lab, i, replicas)
        return sent

    def hear(replicas: int) -> float:
        return next(now() for event in events if b'"desiredReplicas":%d,' % replicas in event)

    with ThreadPoolExecutor(1) as writer, ThreadPoolExecutor(1) as watcher:
        for replicas in dice.sample(range(7000, 8000), count):
            terminal.watch(.1 + dice.uniform(0, longest_pause))  # out of step with a console that polls
            target = dice.choice(re.findall(ROW, terminal.text())[1:10])
            heard, sent = watcher.submit(hear, replicas), writer.submit(write, int(target[2:]), replicas)
            console.writes.append(terminal.shows(rf"{target}\b.*\b{replicas}\b") - sent.result())
            console.watches.append(heard.result() - sent.result())
            writer.submit(write, int(target[2:]), 3).result()


def time_cursor(keys: Keys, terminal: Terminal) -> None:
    for _ in range(PRESSES):
        terminal.settle(.1)
        received, sent = terminal.received, terminal.press(DOWN)
        require(terminal.read(60), "the cursor did not move")
        terminal.settle(.03)
        keys.times.append(terminal.last_read - sent)
        keys.sizes.append(terminal.received - received)


def time_filter(keys: Keys, terminal: Terminal, target: str) -> None:
    """The time is from Enter; the bytes are for all the keys."""
    received = terminal.received
    for key in "/" + target:
        terminal.press(key)
        terminal.watch(TYPING_S)
    sent = terminal.press(ENTER)
    keys.times.append(max(0, terminal.until(lambda text: re.findall(ROW, text) == [target], target + " alone") - sent))
    terminal.settle(.1)
    keys.sizes.append(terminal.received - received)


def use(lab: Lab, console: Console, size: int, starts: int, writes: int, longest_pause: float) -> None:
    for _ in range(starts - 1):
        with Terminal(console.command, console.env) as terminal:
            console.time_start(terminal)
            terminal.watch(min(1, console.loads[-1]))
    with Terminal(console.command, console.env) as terminal:
        console.time_start(terminal)
        time_idling(lab, console, terminal)
        time_writes(lab, console, terminal, writes, longest_pause)
        time_cursor(console.down, terminal)
        for i in range(3):
            time_filter(console.filter, terminal, fleet.name(size * 2 // 3 + i))
            terminal.press(ESCAPE)
            terminal.until(lambda text: len(re.findall(ROW, text)) > 1, "the whole list")
            terminal.settle(.2)
        console.memory = memory_of(terminal.child.pid)


def keys_while_loading(console: Console) -> tuple[Keys, Keys]:
    """Only the tries that began after the first screenful, and before the list was whole."""
    def await_screenful(terminal: Terminal) -> None:
        terminal.until(lambda text: len(re.findall(ROW, text)) > PRESSES + 1, "rows to move through")

    def selected(text: str) -> list[str]:
        return re.findall("▸ *" + ROW, text)

    down, typing = Keys(), Keys()
    with Terminal(console.command, console.env) as terminal:
        await_screenful(terminal)
        terminal.press(DOWN)
        terminal.watch(.03)
        while len(down.times) < PRESSES and not re.search(console.total, terminal.text()):
            before, received, sent = selected(terminal.text()), terminal.received, terminal.press(DOWN)
            down.times.append(terminal.until(lambda text: selected(text) not in ([], before), "the next row") - sent)
            down.sizes.append(terminal.received - received)
            terminal.watch(median(console.loads) / PRESSES)
        terminal.shows(console.total)
    for _ in range(3):
        with Terminal(console.command, console.env) as terminal:
            await_screenful(terminal)
            require(not re.search(console.total, terminal.text()), "the list was whole at once")
            time_filter(typing, terminal, fleet.name(fleet.NAMESPACES))
            terminal.press(ESCAPE)
            terminal.shows(console.total)
    return down, typing


def curl(lab: Lab, *collections: str) -> float:
    """The quicker of plain and compressed, for lists from the server's cache, side by side on one connection."""
    command = ["curl", "-fsS", "--noproxy", "*", "-A", "bench", "--parallel", "--cacert", str(lab.directory / "ca.crt"),
               "--cert", str(lab.directory / "admin.crt"), "--key", str(lab.directory / "admin.key"),
               "-w", "%{http_code}\n"]
    for collection in collections:
        command += ["-o", os.devnull, f"https://127.0.0.1:{lab.api.port}{collection}?resourceVersion=0"]
    return min(run_often([*command, flag], lab.env, "200", len(collections)).wall
               for flag in ("--no-compressed", "--compressed"))


def key_rows(title: str, ours: Keys, theirs: Keys, fewer_bytes: int) -> list[Row]:
    if not ours.times:
        return []
    times, sizes = (median(ours.times), median(theirs.times)), (median(ours.sizes), median(theirs.sizes))
    return [(title + ", bytes", f"{sizes[0]:,.0f}", f"k9s {sizes[1]:,.0f}", *at_least(*sizes, fewer_bytes)),
            (title + ", time", seconds(times[0]), "k9s " + seconds(times[1]), "no slower", at_least(*times, 1)[1])]


def console_rows(lab: Lab, peer_env: Environment, size: int) -> list[Row]:
    large = size >= 10000
    ours = Console([lab.slipway, "-A"], lab.env, fleet.count_shown(size))
    k9s = Console(K9S, peer_env, rf"\[{size:,}\]".replace(",", ",?"))
    floor = curl(lab, fleet.CLUSTERS)
    use(lab, ours, size, starts=3 if large else 7, writes=21, longest_pause=.1)
    down, typing = keys_while_loading(ours) if large else (Keys(), Keys())
    use(lab, k9s, size, starts=1 if large else 3, writes=3 if large else 7, longest_pause=2)

    def against_k9s(title: str, mine: list[float], theirs: list[float], factor: int) -> Row:
        return title, seconds(median(mine)), "k9s " + seconds(median(theirs)), *at_least(median(mine), median(theirs),
                                                                                         factor)

    lag = median(shown - heard for shown, heard in zip(ours.writes, ours.watches))
    return [
        against_k9s("First row on screen", ours.first_rows, k9s.first_rows, 100 if large else 25),
        ("Whole list loaded", seconds(median(ours.loads)), "curl " + seconds(floor),
         *within(median(ours.loads), floor, 1.5)),
        ("Peak memory", megabytes(ours.memory), "k9s " + megabytes(k9s.memory),
         *at_least(ours.memory, k9s.memory, 20 if large else 12)),
        against_k9s("API write to screen", ours.writes, k9s.writes, 300 if large else 60),
        ("The same", seconds(median(ours.writes)), "bare watch " + seconds(median(ours.watches)), "within 5 ms",
         verdict(seconds(lag) + " later", lag <= .005)),
        against_k9s(f"Idle for {IDLE_S} s, CPU", [ours.idle_cpu], [k9s.idle_cpu], 100),
        (f"Idle for {IDLE_S} s, lists", str(ours.idle_lists), f"k9s {k9s.idle_lists}", *exactly(ours.idle_lists, 0)),
        *key_rows("Cursor down", ours.down, k9s.down, 2),
        *key_rows("Typing a filter", ours.filter, k9s.filter, 5),
        *key_rows("Cursor down while loading", down, k9s.down, 2),
        *key_rows("A filter while loading", typing, k9s.filter, 5),
    ]


def get_rows(lab: Lab, peer_env: Environment, size: int) -> list[Row]:
    rows: list[Row] = []
    for title, flags, pattern, lists in (("`get`", "", ROW, [fleet.CLUSTERS, fleet.LINODE_CLUSTERS]),
                                         ("`get -o json`", "-o json", '"kind": "Cluster"', [fleet.CLUSTERS])):
        command = ["get", "clusters", "-A", *flags.split()]
        ours = run_often([lab.slipway, *command], lab.env, pattern, size)
        theirs = run_often(["kubectl", *command, "--chunk-size=0"], peer_env, pattern, size,
                           1 if flags and size >= 10000 else 3)
        rows += [
            (title + ", CPU", seconds(ours.cpu), "kubectl " + seconds(theirs.cpu), *at_least(ours.cpu, theirs.cpu, 5)),
            (title + ", memory", megabytes(ours.memory), "kubectl " + megabytes(theirs.memory),
             *at_least(ours.memory, theirs.memory, 5)),
            (title + ", time", seconds(ours.wall), f"kubectl {seconds(theirs.wall)}; curl {seconds(curl(lab, *lists))}",
             *at_least(ours.wall, theirs.wall, 2)),
        ]
    return rows


def why_row(lab: Lab) -> Row:
    """Both read afresh, as a diagnosis must. kubectl is given the kinds, and asks for them all in one call."""
    lab.add_namespace("going")
    lab.create({"apiVersion": "v1", "kind": "ConfigMap",
                "metadata": {"name": "held", "namespace": "going", "finalizers": ["example.com/hold"]}})
    lab.api.call("DELETE", "/api/v1/namespaces/going/configmaps/held")
    lab.api.call("DELETE", "/api/v1/namespaces/going")
    kinds = run(["kubectl", "api-resources", "--namespaced", "--verbs=list", "-o", "name"], lab.env)[1].split()
    theirs = run_often(["kubectl", "get", ",".join(kinds), "-n", "going", "-o", "name"], lab.env, "/held", 1, 5)
    ours = run_often([lab.slipway, "why", "ns/going", "-o", "json"], lab.env, '"unknown-finalizer"', 1, 5)
    return ("`why` on a namespace", seconds(ours.wall), "kubectl's sweep " + seconds(theirs.wall),
            *at_least(ours.wall, theirs.wall, 5))


def compare(rig: Rig, size: int) -> str:
    with open_lab(rig) as lab:
        fleet.fill(lab, size)
        with cached_lists(lab) as peer_env:
            rows = get_rows(lab, peer_env, size)
            rows = console_rows(lab, peer_env, size) + rows
        rows.append(why_row(lab))
    return table((f"{size:,} clusters", "slipway", "Beside it", "Target", "Result"), rows)
