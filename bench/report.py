"""Figures as Markdown tables, and their places in the documentation."""
import re
from collections.abc import Sequence
from pathlib import Path

from programs import Cost, require

Row = Sequence[str]


def figure(value: float) -> str:
    """About three digits."""
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:.1f}" if abs(value) >= 9.995 else f"{value:.2f}"


def seconds(value: float) -> str:
    return figure(value) + " s" if abs(value) >= 1 else figure(value * 1000) + " ms"


def megabytes(value: float) -> str:
    return figure(value / 1e6) + " MB"


def cost_text(cost: Cost) -> str:
    return f"{seconds(cost.wall)}, {seconds(cost.cpu)}, {megabytes(cost.memory)}"


def verdict(text: str, met: bool) -> str:
    return text if met else f"**{text}: missed**"


def at_least(ours: float, theirs: float, factor: float) -> tuple[str, str]:
    """The target and the result, for a figure that must be that many times smaller than a peer's."""
    return f"{factor:g}x less", verdict(figure(theirs / ours) + "x" if ours else "none", ours * factor <= theirs)


def within(ours: float, floor: float, factor: float) -> tuple[str, str]:
    return f"within {factor:g}x", verdict(figure(ours / floor) + "x", ours <= floor * factor)


def at_most(ours: float, limit: float) -> tuple[str, str]:
    return "within " + seconds(limit), verdict("met" if ours <= limit else seconds(ours), ours <= limit)


def exactly(count: int, wanted: int) -> tuple[str, str]:
    return f"{wanted:,}", verdict("met" if count == wanted else f"{count:,}", count == wanted)


def table(titles: Row, rows: Sequence[Row]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [titles, ["---"] * len(titles), *rows])


def place(document: Path, part: str, text: str) -> None:
    """Replaces what stands between the part's two marks."""
    marks = rf"(<!-- bench/run {part} -->\n).*?(<!-- end -->)"
    changed, count = re.compile(marks, re.S).subn(lambda found: f"{found[1]}{text}{found[2]}", document.read_text())
    require(count == 1, f"{document} has no place for {part}")
    document.write_text(changed)
