"""A 4 GB CSV under --memory 300M, beside the same fit in memory and Vowpal Wabbit."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl

from bench.places import BUILD, CACHE, peers_python
from bench.process import Run, measure

ROWS, COLUMNS, CHUNK_ROWS = 8_400_000, 50, 100_000
WABBIT_INTERCEPT = 116060  # where its constant falls among 2^18 weights
# Its BFGS gives up after two steps unless there is a ridge. This one is on the sum, and is nothing.
WABBIT_METHODS = {
    "one online pass": [],
    "--bfgs": [
        "--bfgs",
        "--l2=1e-3",
        "--passes=100",
        "--termination=1e-8",
        "--cache_file=cache",
        "-k",
    ],
}


def coefficients(run: Run) -> np.ndarray:
    fit = json.loads(run.output)
    return np.array([fit["intercept"], *fit["coef"].values()])


def drop_from_cache(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fdatasync(descriptor)
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
    finally:
        os.close(descriptor)


def keep_cold(launcher: subprocess.Popen[str]) -> None:
    """Twice a second, writes the command's spills to the disk and drops them from the cache."""
    while launcher.returncode is None:
        time.sleep(0.5)
        with suppress(FileNotFoundError, ProcessLookupError):
            children = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text()
            for child in children.split():
                for mapping in Path(f"/proc/{child}/map_files").iterdir():
                    with suppress(FileNotFoundError):
                        if mapping.readlink().name.endswith("(deleted)"):
                            drop_from_cache(mapping)


def chunks(rows: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Normal columns to six decimals, each correlated 0.6 with its neighbour, and two classes."""
    rng = np.random.default_rng(0)
    truth = rng.standard_normal(COLUMNS) / 4
    for first in range(0, rows, CHUNK_ROWS):
        X = rng.standard_normal((COLUMNS, min(CHUNK_ROWS, rows - first))).T
        for j in range(1, COLUMNS):
            X[:, j] = 0.6 * X[:, j - 1] + 0.8 * X[:, j]
        yield X.round(6), (X @ truth + rng.logistic(size=len(X)) > 0.5).astype(int)


def as_wabbit(table: pl.DataFrame) -> pl.DataFrame:
    """Its own format, which it reads faster than CSV."""
    cells = [pl.format(f"{j}:{{}}", pl.nth(j)) for j in range(COLUMNS)]
    return table.select(pl.concat_str(2 * pl.col("y") - 1, pl.lit("|"), *cells, separator=" "))


def data_file(rows: int, suffix: str) -> Path:
    path = CACHE / "data" / f"out-of-core-{rows}{suffix}"
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_suffix(".draft").open("wb") as draft:
        for number, (X, y) in enumerate(chunks(rows)):
            table = pl.from_numpy(X, orient="row").with_columns(y=y)
            if suffix == ".csv":
                table.write_csv(draft, include_header=number == 0, float_precision=6)
            else:
                as_wabbit(table).write_csv(draft, include_header=False)
    return path.with_suffix(".draft").rename(path)


def warm(path: Path) -> Path:
    with path.open("rb", buffering=0) as file:
        while file.read(1 << 20):
            pass
    return path


def mean_losses(rows: int, fits: list[np.ndarray]) -> np.ndarray:
    total = np.zeros(len(fits))
    for X, y in chunks(rows):
        z = np.c_[np.ones(len(X)), X] @ np.transpose(fits)
        total += (np.logaddexp(0, z) - y[:, np.newaxis] * z).sum(axis=0)
    return total / rows


def run_wabbit(file: Path, flags: list[str], limit: float) -> tuple[Run, np.ndarray]:
    command = [peers_python(), "-m", "vowpalwabbit", "-d", warm(file), "--quiet", "--holdout_off"]
    command += [
        "--loss_function=logistic",
        "--readable_model=weights",
        "--predict_only_model",
        *flags,
    ]
    with tempfile.TemporaryDirectory() as folder:
        run = measure(command, limit, cwd=folder)
        text = "" if run.cut_off else Path(folder, "weights").read_text()
    pairs = (line.split()[0].split(":") for line in text.splitlines() if line[:1].isdigit())
    weights = {int(pair[0]): float(pair[1]) for pair in pairs if len(pair) == 2}
    return run, np.array([weights.get(j, 0.0) for j in (WABBIT_INTERCEPT, *range(COLUMNS))])


def race_wabbit(rows: int, ours: Run, patience: float) -> None:
    file = data_file(rows, ".vw")
    runs = [run_wabbit(file, flags, patience * ours.seconds) for flags in WABBIT_METHODS.values()]
    best, *losses = mean_losses(rows, [coefficients(ours), *(fit for _, fit in runs)])
    for name, (run, fit), loss in zip(WABBIT_METHODS, runs, losses, strict=True):
        error = abs(fit - coefficients(ours)).max()
        outcome = f"objective {loss / best - 1:.1e} above, coefficients off by {error:.1e}"
        print(
            f"Vowpal Wabbit, {name}: {run.seconds:.1f} s, {run.seconds / ours.seconds:.1f}x; "
            + ("cut off" if run.cut_off else outcome)
        )


def describe(name: str, runs: list[Run]) -> Run:
    """Prints the median time and the worst of the rest, and returns them."""
    run = Run(
        runs[0].output,
        False,
        statistics.median(run.seconds for run in runs),
        max(run.peak for run in runs),
        max(run.fetched for run in runs),
    )
    print(
        f"{name}: {run.seconds:.2f} s, peak {run.peak / 1e6:.0f} MB, "
        f"{run.fetched / 1e6:.0f} MB read from the disk",
        flush=True,
    )
    return run


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.out_of_core", description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="multiply the number of rows")
    parser.add_argument("--memory", default="300M")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--alone", action="store_true", help="leave out Vowpal Wabbit")
    parser.add_argument("--patience", type=float, default=6.0, help="cut it off at this multiple")
    parser.add_argument("--cold", action="store_true", help="also deny spills the cache (as root)")
    arguments = parser.parse_args()

    rows = round(ROWS * arguments.scale)
    file = data_file(rows, ".csv")
    whole = [BUILD / "thalweg", "fit", file, "-y", "y", "--json", "-q"]
    capped = [*whole, "--memory", arguments.memory]
    print(f"{rows:,} x {COLUMNS}, {warm(file).stat().st_size / 1e9:.2f} GB")

    pairs = [(measure(whole), measure(capped)) for _ in range(arguments.repeats)]
    in_memory = describe("in memory", [pair[0] for pair in pairs])
    spilled = describe(f"--memory {arguments.memory}", [pair[1] for pair in pairs])
    error = abs(coefficients(spilled) / coefficients(in_memory) - 1).max()
    print(
        f"{spilled.seconds / in_memory.seconds:.2f}x the time; coefficients differ by {error:.0e}"
    )
    if arguments.cold:
        describe("with spills kept out of the cache", [measure(capped, meanwhile=keep_cold)])
    if not arguments.alone:
        race_wabbit(rows, spilled, arguments.patience)
    return 0 if error <= 1e-6 else 1


if __name__ == "__main__":
    sys.exit(main())
