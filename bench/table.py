"""Results as lines for the terminal, and as the tables of docs/benchmarks.md."""

import os
import re
import time
from pathlib import Path

import numpy as np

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


def ratio(result: Result) -> float | None:
    if result.rival and "seconds" in result.ours:
        return result.rival.seconds / result.ours["seconds"]
    return None


def verdict(result: Result) -> str:
    if "error" in result.ours:
        return "failed"
    if not result.arrived:
        return f"wrong by {result.excess:.0e}" if result.ours else "not run"
    if not result.workload.peers:
        return "met" if result.ours["seconds"] <= result.workload.target else "missed"
    speed_up = ratio(result)
    return (
        "no peer" if speed_up is None else "met" if speed_up >= result.workload.target else "missed"
    )


def _cells(result: Result, speed: float) -> dict[str, str]:
    ours, rival, workload = result.ours, result.rival, result.workload
    ran = "seconds" in ours
    is_large = ran and ours["input"] > 1e6
    tolerance = f", tol {rival.tolerance:g}" if rival and rival.tolerance else ""
    target = f"{workload.target:g}x" if workload.peers else duration(workload.target)
    return {
        "Workload": workload.name,
        "Work": workload.about,
        "Thalweg": duration(ours["seconds"]) if ran else "",
        "Fastest peer": f"{rival.entrant.name}{tolerance}" if rival else "",
        "Its time": duration(rival.seconds) if rival else "",
        "Ratio": f"{three_digits(ratio(result))}x" if ran and rival else "",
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


def lines(result: Result, speed: float) -> str:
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


def _machine(speed: float) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    name = model[1] if model else os.uname().machine
    return f"Measured on {cores} cores of an {name} that read memory at {speed / 1e9:.0f} GB/s."


def _markdown(rows: list[dict[str, str]]) -> str:
    table = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join("| " + " | ".join(c.replace("|", "\\|") for c in row) + " |" for row in table)


def write_page(sections: dict[str, list[Result]], speed: float, repeats: int) -> None:
    """Rewrites what stands between each section's two marks."""
    page = PAGE.read_text()
    for name, results in sections.items():
        parts = [
            f"{_machine(speed)} Times are medians, with `--repeats {repeats}`.",
            _markdown([_cells(result, speed) for result in results]),
        ]
        others = [
            {"Workload": result.workload.name, "Other peers": "; ".join(_others(result))}
            for result in results
            if _others(result)
        ]
        parts += [_markdown(others)] if others else []
        before, opening, rest = page.partition(f"<!-- {name} -->")
        _, closing, after = rest.partition(f"<!-- end of {name} -->")
        page = "\n\n".join([before + opening, *parts, closing + after])
    PAGE.write_text(page)
