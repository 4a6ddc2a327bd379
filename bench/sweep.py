"""Races Thalweg on cells drawn at random from all its uses. docs/benchmarks.md gives the method."""

import argparse
import hashlib
import json
import math
import statistics
import sys
import time
from contextlib import closing
from dataclasses import asdict, dataclass
from itertools import islice

from bench import cells, chart, table
from bench.cells import Cell
from bench.places import BUILD, CACHE, use_build
from bench.problem import Variant
from bench.race import Race, Result
from bench.track import Track

REPEATS = 3


@dataclass(frozen=True)
class Outcome:
    """What is kept of a cell's race."""

    cell: str
    seconds: float | None
    fault: str  # why Thalweg did not reach the optimum
    peer: str  # empty if none arrived, and the ratio is then a lower bound
    ratio: float | None

    @staticmethod
    def of(result: Result) -> "Outcome":
        fault = "" if result.arrived else result.ours.get("error") or table.verdict(result)
        peer = result.rival.entrant.name if result.rival else ""
        return Outcome(result.workload.name, result.ours.get("seconds"), fault, peer, result.ratio)

    def row(self) -> dict[str, str]:
        return {
            "Cell": f"`{self.cell}`",
            "Thalweg": self.fault or table.duration(self.seconds),
            "Fastest peer": self.peer or ("all cut off" if self.ratio else "none arrived"),
            "Ratio": table.times(self.ratio, not self.peer) if self.ratio else "",
        }


def figures(name: str, outcomes: list[Outcome]) -> dict[str, str]:
    ratios = [outcome.ratio for outcome in outcomes if outcome.ratio] or [float("nan")]
    return {
        "Task": name,
        "Cells": str(len(outcomes)),
        "Reached the optimum": str(sum(not outcome.fault for outcome in outcomes)),
        "Worst ratio": table.times(min(ratios)),
        f"{cells.TARGET}x or better": f"{statistics.mean(r >= cells.TARGET for r in ratios):.0%}",
        "Geometric mean": table.times(statistics.geometric_mean(ratios)),
    }


def summary(outcomes: list[Outcome]) -> str:
    by_task = {
        task: [o for o in outcomes if Cell.parse(o.cell).task == task] for task in cells.TASKS
    }
    groups = {"all": outcomes} | {task: group for task, group in by_task.items() if group}
    return table.markdown([figures(name, group) for name, group in groups.items()])


def write(outcomes: list[Outcome], seed: int) -> None:
    dots = [
        chart.Dot(cell.loss if cell.task == "fit" else cell.task, o.ratio, cells.TARGET, not o.peer)
        for o in outcomes
        if o.ratio and (cell := Cell.parse(o.cell))
    ]
    order = [*cells.LOSSES, *cells.TASKS]
    rows = [outcome.row() for outcome in sorted(outcomes, key=lambda o: o.ratio or 0)]
    parts = [
        f"{table.machine(table.read_speed(500_000))} `--seed {seed} --cells {len(outcomes)}`.",
        summary(outcomes),
        table.write_chart("sweep", sorted(dots, key=lambda dot: order.index(dot.line))),
        table.folded("Every cell, worst first", table.markdown(rows)),
    ]
    table.write_section("sweep", parts)


class Ledger:
    """The outcomes so far of one seed and one build, so that a sweep can be run in slices."""

    def __init__(self, seed: int) -> None:
        build = hashlib.sha256((BUILD / "libthalweg.so").read_bytes()).hexdigest()[:12]
        self.file = CACHE / "sweeps" / f"{seed}-{build}.jsonl"

    def read(self) -> dict[str, Outcome]:
        lines = self.file.read_text().splitlines() if self.file.exists() else []
        return {outcome.cell: outcome for outcome in (Outcome(**json.loads(x)) for x in lines)}

    def add(self, outcome: Outcome) -> None:
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with self.file.open("a") as file:
            print(json.dumps(asdict(outcome)), file=file)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.sweep", description=__doc__)
    add = parser.add_argument
    add("named", nargs="*", type=Cell.parse, metavar="CELL", help="race these, and draw none")
    add("--seed", type=int, default=0, help="of the cells and of their data")
    add("--cells", type=int, default=60, help="how many to draw")
    add("--budget", type=float, default=math.inf, help="seconds; a later run goes on from there")
    add("--prepare", action="store_true", help="only make the cells' data")
    add("--alone", action="store_true", help="time only Thalweg, against the peers' kept trials")
    add("--tiny", action="store_true", help="only check that it all runs; installs nothing")
    add("--write", action="store_true", help="rewrite the sweep's section of docs/benchmarks.md")
    arguments = parser.parse_args()
    arguments.kept = not (arguments.named or arguments.alone or arguments.tiny)
    if arguments.write and not arguments.kept:
        parser.error("--write takes drawn cells at their full size, with their peers")
    return arguments


def main() -> int:
    arguments, start = parse(), time.monotonic()
    use_build()
    wanted = arguments.named or list(islice(cells.draw(arguments.seed), arguments.cells))
    ledger = Ledger(arguments.seed)
    known, outcomes = ledger.read() if arguments.kept else {}, []
    with closing(Track(Variant(), {})) as track:
        for cell in wanted:
            track.variant = cell.variant(arguments.seed, arguments.tiny)
            race = Race(cell.workload(), track)
            if arguments.prepare:
                race.make_data()
            elif str(cell) in known:
                outcomes.append(known[str(cell)])
            elif time.monotonic() - start < arguments.budget:
                result = race.run(REPEATS, arguments.alone)
                print(table.lines(result), flush=True)
                outcomes.append(Outcome.of(result))
                if arguments.kept:
                    ledger.add(outcomes[-1])

    if outcomes:
        print(f"{summary(outcomes)}\n{len(outcomes)} of {len(wanted)} cells are done")
    if arguments.write and len(outcomes) == len(wanted):
        write(outcomes, arguments.seed)
    return int(any(outcome.fault for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
