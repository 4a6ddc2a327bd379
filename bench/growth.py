"""Checks that ten times the rows, non-zeros or levels costs about ten times the time and memory."""

import argparse
import sys
from contextlib import closing
from dataclasses import replace

from bench import table
from bench.cells import Cell
from bench.places import use_build
from bench.problem import Variant
from bench.race import Race, Result
from bench.track import Track

REPEATS = 3
MOST_GROWTH = 15  # the small input may fit in a cache that the large one does not
LEAST_BYTES = 1e6  # less than this cannot be told from the allocator's noise

# What grows, the small cell, and the large one's shape. A sparse row has twenty non-zeros.
PAIRS = [
    ("rows", "fit,python,squared,none,dense,100000x50,plain", "1000000x50"),
    ("rows", "fit,python,logistic,weak-l2,dense,100000x50,plain", "1000000x50"),
    ("rows", "fit,python,logistic,weak-l1,dense,100000x50,plain", "1000000x50"),
    ("rows", "fit,python,quantile,none,dense,100000x20,plain", "1000000x20"),
    ("rows", "fit,python,poisson,none,table,100000x100,plain", "1000000x100"),
    ("rows", "fit,command,logistic,none,dense,50000x20,plain", "500000x20"),
    ("rows", "cv,python,squared,weak-l1,dense,30000x50,plain", "300000x50"),
    ("rows", "predict,python,logistic,weak-l2,table,100000x100,plain", "1000000x100"),
    ("non-zeros", "fit,python,logistic,weak-l2,csr,20000x2000,plain", "200000x20000"),
    ("non-zeros", "fit,python,logistic,weak-l2,csr,10000x100000,plain", "100000x1000000"),
    ("non-zeros", "fit,python,squared,strong-l1,csr,20000x20000,plain", "200000x200000"),
    ("non-zeros", "fit,python,hinge,weak-l2,csr,10000x20000,plain", "100000x200000"),
    ("levels", "fit,python,logistic,weak-l2,table,300000x3000,plain", "300000x30000"),
    ("levels", "fit,python,squared,none,table,300000x3000,plain", "300000x30000"),
    ("levels", "fit,python,poisson,weak-l1,table,300000x3000,plain", "300000x30000"),
]


def _time(cell: Cell, track: Track) -> Result:
    workload = replace(cell.workload(), peers=[])
    return Race(workload, track).run(REPEATS, alone=True)


def _row(what: str, small: Result, large: Result) -> dict[str, str]:
    row = {"Ten times the": what, "Large cell": f"`{large.workload.name}`"}
    if not (small.arrived and large.arrived):
        return row | dict.fromkeys(("Time", "Grew by", "Memory", "Rose by"), "") | {"": "failed"}
    time = large.ours["seconds"] / small.ours["seconds"]
    memory = max(large.ours["memory"], LEAST_BYTES) / max(small.ours["memory"], LEAST_BYTES)
    return row | {
        "Time": table.duration(large.ours["seconds"]),
        "Grew by": table.times(time),
        "Memory": table.megabytes(large.ours["memory"]),
        "Rose by": table.times(memory),
        "": "met" if max(time, memory) <= MOST_GROWTH else "missed",
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.growth", description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="only check that it all runs")
    parser.add_argument("--write", action="store_true", help="rewrite its table in the docs")
    arguments = parser.parse_args()

    use_build()
    rows = []
    with closing(Track(Variant(tiny=arguments.tiny), {})) as track:
        for what, name, shape in PAIRS:
            small = Cell.parse(name)
            rows.append(_row(what, _time(small, track), _time(replace(small, data=shape), track)))
    print(table.markdown(rows))
    if arguments.write and not arguments.tiny:
        table.write_section("growth", [table.markdown(rows)])
    return int(any(row[""] == "failed" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
