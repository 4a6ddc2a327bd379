"""Results as lines for the terminal, and as the tables of docs/benchmarks.md."""

import os
import re
import time
from pathlib import Path

import numpy as np

from bench import chart
from bench.places import CHECKOUT
from bench.race import Result

PAGE = CHECKOUT / "docs/benchmarks.md"


def read_speed(count: int) -> float:
    """Bytes a second at which all cores together read memory: the limit for one pass."""
    rows, ones = np.full((count, 128), 1.0), np.ones(128)
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        rows @ ones
        seconds.append(time.perf_counter() - start)
    return rows.nbytes / min(seconds)


def three_digits(number: float) -> str:
    return f"{float(f'{number:.3g}'):,g}"


def duration(seconds: float) -> str:
    unit, size = next(
        u for u in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)) if seconds >= u[1] or u[1] < 1e-3
    )
    return f"{three_digits(seconds / size)} {unit}"


def megabytes(count: int) -> str:
    return f"{count / 1e6:,.0f} MB" if count >= 1e6 else "<1 MB"


def times(ratio: float, is_bound: bool = False) -> str:
    return f"{'over ' * is_bound}{three_digits(ratio)}x"


def verdict(result: Result) -> str:
    if "error" in result.ours:
        return "failed"
    if not result.ours.get("converged", True):
        return "not converged"
    if not result.arrived:
        return f"wrong by {result.excess:.0e}" if result.ours else "not run"
    if not result.workload.peers:
        return "met" if result.ours["seconds"] <= result.workload.target else "missed"
    if result.ratio is None:
        return "no peer"
    return "met" if result.ratio >= result.workload.target else "missed"


def _cells(result: Result, speed: float) -> dict[str, str]:
    ours, rival, workload = result.ours, result.rival, result.workload
    ran = "seconds" in ours
    is_large = speed and ran and ours["input"] > 1e6
    tolerance = f", tol {rival.tolerance:g}" if rival and rival.tolerance else ""
    target = f"{workload.target:g}x" if workload.peers else duration(workload.target)
    return {
        "Workload": workload.name,
        "Work": workload.about,
        "Thalweg": duration(ours["seconds"]) if ran else "",
        "Fastest peer": f"{rival.entrant.name}{tolerance}" if rival else "",
        "Its time": duration(rival.seconds) if rival else "",
        "Ratio": times(result.ratio, not rival) if result.ratio else "",
        "Target": f"{target}, {verdict(result)}",
        "Reads": f"{ours['seconds'] * speed / ours['input']:,.1f}" if is_large else "",
        "Input": megabytes(ours["input"]) if ran else "",
        "Memory": megabytes(ours["memory"]) if ran else "",
        "Peer's memory": megabytes(rival.trial["memory"]) if rival else "",
    }


def _others(result: Result) -> list[str]:
    return [
        f"{s.entrant.name}: {duration(s.seconds) if s.trial else s.excuse}"
        for s in result.standings
        if s is not result.rival and s.excuse != "not tried"
    ]


def lines(result: Result, speed: float = 0.0) -> str:
    cells = _cells(result, speed)
    text = f"{cells['Workload']}: {result.ours.get('error', cells['Thalweg'])}"
    if "seconds" in result.ours:
        reads = cells["Reads"] and f"{cells['Reads']} reads of its {cells['Input']}"
        facts = [
            "" if np.isnan(result.excess) else f"excess {result.excess:.0e}",
            f"adds {cells['Memory']}",
            reads,
            result.ours["remark"],
        ]
        text += f" ({'; '.join(filter(None, facts))})"
    if result.rival:
        when = "" if result.peers_timed_now else " in the search"
        text += f"\n  {cells['Fastest peer']}: {cells['Its time']}{when}"
    text += f"\n  {cells['Ratio']} target {cells['Target']}"
    return "\n  ".join([text, *_others(result)])


def machine(speed: float) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    name = model[1] if model else os.uname().machine
    return f"Measured on {cores} cores of an {name} that read memory at {speed / 1e9:.0f} GB/s."


def markdown(rows: list[dict[str, str]]) -> str:
    table = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join("| " + " | ".join(c.replace("|", "\\|") for c in row) + " |" for row in table)


def write_section(name: str, parts: list[str]) -> None:
    """Rewrites what stands between the section's two marks."""
    before, opening, rest = PAGE.read_text().partition(f"<!-- {name} -->")
    _, closing, after = rest.partition(f"<!-- end of {name} -->")
    PAGE.write_text("\n\n".join([before + opening, *parts, closing + after]))


def folded(summary: str, text: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{text}\n\n</details>"


def write_chart(name: str, dots: list[chart.Dot]) -> str:
    """Writes it beside the page, and returns the page's reference to it."""
    file = PAGE.with_name(f"benchmarks-{name}.svg")
    file.write_text(chart.draw(dots))
    return f"![{chart.AXIS_TITLE}]({file.name})"


def write_page(sections: dict[str, list[Result]], speed: float, repeats: int) -> None:
    for name, results in sections.items():
        dots = [
            chart.Dot(r.workload.family or r.workload.name, r.ratio, r.workload.target, not r.rival)
            for r in results
            if r.ratio
        ]
        rows = markdown([_cells(result, speed) for result in results])
        parts = [
            f"{machine(speed)} Times are medians, with `--repeats {repeats}`.",
            write_chart(name, dots),
            rows if name == "main" else folded("Every race", rows),
        ]
        others = [
            {"Workload": result.workload.name, "Other peers": "; ".join(_others(result))}
            for result in results
            if _others(result)
        ]
        write_section(name, parts + ([folded("Other peers", markdown(others))] if others else []))
