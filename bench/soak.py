"""A console that leads, left open under constant change."""
import itertools
import random
from statistics import linear_regression

import fleet
from lab import METADATA, Rig, open_lab, path_of
from programs import memory_of, now, require
from report import figure, megabytes, seconds, table, verdict
from terminal import DOWN, ENTER, ESCAPE, Terminal

OBSERVED = 1000
MANAGED = 10  # at any time
CHANGES_PER_S = 5
KEYS = ["2", DOWN, "3", "4", "5", "6", "7", "1", DOWN, "d", ESCAPE, "w", ESCAPE, "/team-1" + ENTER, "y", ESCAPE, ESCAPE]
FLAT = .02  # of the memory in use, over the second half


def soak(rig: Rig, minutes: int) -> str:
    dice, keys = random.Random(1), itertools.cycle(KEYS)
    samples: list[tuple[float, int]] = []
    with open_lab(rig) as lab:
        fleet.fill(lab, OBSERVED)
        lab.add_namespace("churn")
        with Terminal([rig.slipway, "-A"], lab.env) as terminal:
            terminal.shows(fleet.count_shown(OBSERVED))
            made = 0
            while now() < terminal.started + minutes * 60:
                for item in fleet.new_cluster(OBSERVED + made, "churn"):
                    lab.create(item)
                if made >= MANAGED:
                    lab.api.call("DELETE", path_of(fleet.new_cluster(OBSERVED + made - MANAGED, "churn")[0]))
                made += 1
                for _ in range(2 * CHANGES_PER_S):
                    fleet.set_control_plane_size(lab, dice.randrange(OBSERVED), dice.randrange(1, 100))
                    terminal.watch(1 / CHANGES_PER_S)
                terminal.press(next(keys))
                samples.append((now() - terminal.started, memory_of(terminal.child.pid, "VmRSS")))
            cpu = terminal.cpu()
        left = len(lab.items(fleet.CLUSTERS, METADATA)) - OBSERVED
        require(left <= 2 * MANAGED, f"the core fell behind: {left} of {made} managed clusters are left")
    late = samples[len(samples) // 2:]
    growth = linear_regression(*zip(*late)).slope * (late[-1][0] - late[0][0])
    marks = [samples[len(samples) * sixth // 6 - 1] for sixth in range(1, 7)]
    return table([f"{minutes} minutes", *(f"At {at / 60:.0f}" for at, _ in marks), "Trend of the second half"], [
        ["Resident memory", *(megabytes(memory) for _, memory in marks),
         verdict(f"{figure(growth / 1e6)} MB", growth <= FLAT * late[0][1])],
    ]) + f"\n{made:,} clusters were made and {made * 2 * CHANGES_PER_S:,} changed, for {seconds(cpu)} of CPU.\n"
