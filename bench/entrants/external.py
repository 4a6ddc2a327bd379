"""Entrants in R and C. Each times itself, so that starting it and passing it data are free."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from bench.clock import Clock
from bench.places import BENCH, BUILD, CHECKOUT, rscript
from bench.problem import Answer, Problem

ENDING_WITH_PARENT = ["setpriv", "--pdeathsig", "KILL"]  # which a cut-off ends without warning


def _run(command: list[str | Path], given: list[np.ndarray], clock: Clock) -> np.ndarray:
    """Passes doubles in one file. The other brings back seconds, bytes and the answer."""
    with tempfile.NamedTemporaryFile() as source, tempfile.NamedTemporaryFile() as result:
        for values in given:
            source.write(np.asarray(values, float).tobytes("F"))
        source.flush()
        for _ in clock:
            subprocess.run([*ENDING_WITH_PARENT, *command, source.name, result.name], check=True)
            seconds, memory = np.fromfile(result.name, count=2)
            clock.report(float(seconds), int(memory))
        return np.fromfile(result.name)[2:]


def r(problem: Problem, tolerance: float, clock: Clock, solver: str) -> Answer:
    X, l1 = problem.X, np.atleast_1d(problem.l1)
    weights = np.ones(len(X)) if problem.weights is None else problem.weights
    given = [np.array([*X.shape, len(l1), tolerance]), X, problem.y, weights, l1]
    fits = _run([rscript(), BENCH / "entrants/peers.R", solver], given, clock).reshape(len(l1), -1)
    return Answer(fits[:, 0], fits[:, 1:])


def rosenbrock(problem: Problem, tolerance: float | None, clock: Clock, library: str) -> np.ndarray:
    links = {
        "thalweg": [f"-I{CHECKOUT}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lthalweg"],
        "liblbfgs": ["-llbfgs"],
    }
    folder = BENCH / "entrants/rosenbrock"
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "rosenbrock")
        sources = [folder / "main.c", folder / f"with_{library}.c"]
        subprocess.run(["cc", "-O2", *sources, *links[library], "-o", program], check=True)
        return _run([program], [np.array([problem.X.size, tolerance or 0]), problem.X], clock)
