"""thalweg-mpi: how two ranks compare with one, and what each method exchanges."""

import argparse
import json
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench import datasets
from bench.launcher import mpirun
from bench.places import BUILD
from bench.problem import Variant

DATA = "dense-1000000x50-class"
COPIES = 4  # of the file, so that starting MPI is a small part of the job
SOLVING_ONLY = "--se none --no-metrics"
METHODS = (
    "--method gd --epochs 1",
    "--method gd --epochs 101",
    "--method adam --epochs 101",
    "--method auto",
    "--method newton",
    "--method lbfgs",
    "--method cd --l1 1e-3",
    "--method exact --loss squared",
    "--l1 cv",
)
STAGE = re.compile(r"(\w+) took ([\d.]+) s and (\d+) exchanges of (\d+) bytes")


@dataclass
class Stage:
    seconds: float
    exchanges: int
    received: int


@dataclass
class Job:
    seconds: float
    result: dict[str, Any]
    stages: dict[str, Stage]

    @property
    def coef(self) -> np.ndarray:
        return np.array([self.result["intercept"], *self.result["coef"].values()])


def fit(ranks: int | None, files: list[Path], flags: str = "") -> Job:
    """With one thread for each rank. None is the plain command."""
    program = mpirun(ranks, BUILD / "thalweg-mpi") if ranks else [str(BUILD / "thalweg")]
    command = [*program, "fit", *map(str, files), "-y", "y", "--threads=1", "--json"]
    start = time.perf_counter()
    run = subprocess.run(
        [*command, *flags.split()],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    seconds = time.perf_counter() - start
    if run.returncode:
        sys.exit(run.stderr)
    stages = {n: Stage(float(s), int(e), int(b)) for n, s, e, b in STAGE.findall(run.stderr)}
    return Job(seconds, json.loads(run.stdout), stages)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))


def compare_speeds(files: list[Path], repeats: int) -> bool:
    """Whether the models agree. The rounds take turns, so that a slow spell hits all alike."""
    rounds = [[fit(ranks, files) for ranks in (None, 1, 2)] for _ in range(repeats)]
    plain, one, two = (
        sorted(jobs, key=lambda job: job.seconds)[repeats // 2]
        for jobs in zip(*rounds, strict=True)
    )
    print_head("", "Reading", "Fitting", "Whole job")
    print_row("`thalweg --threads 1`", "", "", f"{plain.seconds:.2f} s")
    times = [[*(s.seconds for s in job.stages.values()), job.seconds] for job in (one, two)]
    for name, seconds in zip(("1 rank", "2 ranks"), times, strict=True):
        print_row(name, *(f"{each:.2f} s" for each in seconds))
    print_row(
        "2 ranks against 1", *(f"{a / max(b, 1e-3):.2f}x" for a, b in zip(*times, strict=True))
    )

    difference = max(np.abs(job.coef - plain.coef).max() for job in (one, two))
    difference /= np.abs(plain.coef).max()
    print(f"\nThe coefficients are within {difference:.0e} of those of one process.")
    return bool(difference < 1e-6)


def count_by_method(file: Path, methods: tuple[str, ...]) -> None:
    """A step of gradient descent is one pass, which gives the unit of time."""
    jobs = [fit(2, [file], f"{flags} {SOLVING_ONLY}") for flags in methods]
    short, long = (job.stages["fitting"].seconds for job in jobs[:2])
    one_pass = max(long - short, 1e-3) / 100

    print_head("Options", "Iterations", "Time in passes", "Exchanges", "Bytes")
    for flags, job in zip(methods, jobs, strict=True):
        cost = job.stages["fitting"]
        counts = job.result["iterations"], round(cost.seconds / one_pass)
        print_row(f"`{flags}`", *(f"{n:,}" for n in (*counts, cost.exchanges, cost.received)))
    print(f"\nA pass takes {1000 * one_pass:.1f} ms.")


def count_by_size(file: Path, sizes: tuple[int, ...]) -> None:
    print_head("Ranks", "Reading: exchanges", "Bytes", "Default fit: exchanges", "Bytes")
    for ranks in sizes:
        stages = fit(ranks, [file]).stages.values()
        print_row(ranks, *(f"{n:,}" for stage in stages for n in (stage.exchanges, stage.received)))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.ranks", description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="only check that it runs")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    tiny = arguments.tiny
    variant = Variant(tiny=tiny)
    datasets.make(DATA, variant, as_file=True)
    file = datasets.load(DATA, variant, as_file=True).file
    assert file

    agree = compare_speeds([file] * COPIES, 1 if tiny else arguments.repeats)
    count_by_method(file, METHODS[:2] if tiny else METHODS)
    count_by_size(file, (3,) if tiny else (2, 4, 16))
    return int(not agree)


if __name__ == "__main__":
    sys.exit(main())
