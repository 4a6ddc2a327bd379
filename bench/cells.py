"""A cell of the sweep: one choice on each axis, drawn at random or spelled out in its name."""

import math
import random
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from bench import datasets, real, referee, rivals
from bench.entrants import c_api, scikit, steps
from bench.entrants import ours as thalweg
from bench.entry import Entrant, Workload, ours, peer
from bench.problem import Problem, Variant

TARGET = 2
PATH_LENGTH = 20
LEAST_FILE_ENTRIES = 200_000  # below this, starting a process is all that a command is timed on

# Each axis, with how often its values are drawn.
TASKS = {"fit": 14, "cv": 3, "predict": 2, "save": 0.5, "load": 0.5}
INTERFACES = {"python": 2, "c": 1, "command": 1}
LOSSES = {"squared": 4, "logistic": 4, "softmax": 1.5, "poisson": 1.5} | dict.fromkeys(
    ("gamma", "tweedie", "huber", "quantile", "hinge", "squared-hinge"), 1
)
PENALTIES = {"none": 3, "weak-l2": 2, "strong-l2": 1, "weak-l1": 1, "strong-l1": 1, "elastic": 1}
LAYOUTS = {"dense": 3, "float32": 1, "fortran": 1, "csr": 2.5, "csc": 1, "table": 2}
CONDITIONS = dict.fromkeys(("plain", "unscaled", "correlated", "sorted", "rare"), 1)
REAL_SHARE, EXTREME_SHARE = 0.35, 0.03  # of the draws, most of which are turned down

TARGET_KINDS = {
    "squared": "real", "huber": "heavy", "quantile": "heavy", "softmax": "classes",
    "logistic": "class", "hinge": "class", "squared-hinge": "class",
    "poisson": "count", "gamma": "positive", "tweedie": "claims",
}  # fmt: skip
FAMILIES = {"csr": "sparse", "csc": "sparse", "table": "table"}  # the rest are dense

# The ranges of rows and of columns (for a table, its largest factor's levels), and the extremes.
SHAPES = {
    "dense": ((100, 2_000_000), (2, 50_000), [(10_000_000, 2), (2000, 2000), (100, 100_000)]),
    "sparse": ((100, 200_000), (200, 1_000_000), [(20_000, 1_000_000), (20_000, 20_000)]),
    "table": ((1000, 500_000), (10, 30_000), [(2_000_000, 20), (300_000, 30_000)]),
}
MOST_ENTRIES = {"fit": 6e6, "cv": 6e5, "predict": 6e6, "save": 1e6, "load": 1e6}


def patience(ours: float) -> float:
    """How long a peer may take: ten times Thalweg's seconds, or three times if those are many."""
    return min(0.2 + 10 * ours, 2 + 3 * ours)


@dataclass(frozen=True)
class Cell:
    task: str
    interface: str
    loss: str
    penalty: str
    layout: str
    data: str  # ROWSxCOLUMNS, or the name of a real set
    condition: str

    def __str__(self) -> str:
        return ",".join(astuple(self))

    @staticmethod
    def parse(name: str) -> "Cell":
        return Cell(*name.split(","))

    @property
    def family(self) -> str:
        return FAMILIES.get(self.layout, "dense")

    @property
    def shape(self) -> tuple[int, int]:
        if known := real.SETS.get(self.data):
            return known.rows, known.columns
        rows, columns = map(int, self.data.split("x"))
        return rows, columns

    @property
    def entries(self) -> int:
        rows, columns = self.shape
        return rows * {"dense": columns, "sparse": 20, "table": 6}[self.family]

    def variant(self, seed: int, tiny: bool = False) -> Variant:
        flags = {"float32": self.layout == "float32"}
        flags["column_major"] = self.layout in ("fortran", "csc")
        if self.condition != "plain":
            flags[self.condition] = True
        variant = Variant(seed, **flags)
        return variant.warm_up if tiny else variant  # a tiny race cannot cut off a peer that crawls

    def is_sound(self) -> bool:
        """Whether the choices go together, have one finite optimum, and have a peer."""
        rows, columns = self.shape
        by_command, rare = self.interface == "command", self.condition == "rare"
        informative_rows = rows / (1000 if rare else 1)
        rows_needed = 2 if TARGET_KINDS[self.loss] in ("real", "heavy", "positive") else 30
        rows_needed *= 1 if self.family == "dense" else 10  # the rarest columns need them too
        unsound = [
            self.penalty == "none"
            and informative_rows < rows_needed * (columns + 15 * (self.family == "table")),
            self.penalty == "none" and self.data == "digits",
            rare and (rows < 10_000 or TARGET_KINDS[self.loss] not in ("class", "count", "claims")),
            self.loss.endswith("hinge") and self.task == "predict",
            self.task in ("predict", "save", "load") and self.loss in ("huber", "quantile"),
            self.family == "table" and (columns > rows or self.interface == "c"),
            self.family == "table" and self.condition in ("unscaled", "correlated"),
            by_command and self.layout not in ("dense", "csr", "table"),
            by_command and (self.task in ("save", "load") or self.entries < LEAST_FILE_ENTRIES),
        ]
        return not any(unsound) and bool(self._peers())

    def _peers(self) -> list[Entrant]:
        if self.task == "predict":
            return [peer("scikit-learn", scikit.predict)]
        if self.task in ("save", "load"):
            return [peer("scikit-learn pickle", scikit.keep, task=self.task)]
        choose = rivals.for_fit if self.task == "fit" else rivals.for_validation
        kind = self.penalty.rpartition("-")[2]
        peers = choose(self.loss, kind, self.family == "dense", *self.shape)
        if self.family == "table":  # only glum takes one as it is
            peers = [p if p.name == "glum" else p.through(steps.one_hot) for p in peers]
        if self.interface == "command":  # R times itself, and is spared the reading
            peers = [p if p.home == "r" else p.through(steps.from_file) for p in peers]
        return peers

    def _thalweg(self) -> Entrant:
        by_command, module = (
            self.interface == "command",
            c_api if self.interface == "c" else thalweg,
        )
        if self.task in ("save", "load"):
            return ours(module.keep, task=self.task)
        if self.task == "predict":
            return ours(thalweg.predict_file if by_command else module.predict)
        folds = {"cv": steps.FOLDS} if self.task == "cv" else {}
        return ours(thalweg.fit_file if by_command else module.fit, **folds)

    def _strength(self, kind: str, problem: Problem) -> Any:
        """A cross-validated path ends at the cell's penalty."""
        rows, columns = problem.X.shape[0], self.shape[1]
        if kind == "l1":
            weakest = 0.003 if rows > columns else 0.02
            first = referee.largest_l1(problem)
            last = first * {"weak-l1": weakest, "elastic": 0.03, "strong-l1": 0.2}[self.penalty]
        else:
            last = (100 if self.penalty == "strong-l2" else 1) / rows
            first = 1000 * last
        return np.geomspace(first, last, PATH_LENGTH) if self.task == "cv" else last

    def workload(self) -> Workload:
        # LIBLINEAR's SVMs penalise the intercept, so Thalweg is asked to as well.
        terms: dict[str, Any] = {"loss": self.loss, "free_intercept": "hinge" not in self.loss}
        if self.interface == "command":
            terms["X"] = lambda problem: datasets.as_written(problem.X)
        for kind in ("l1", "l2"):
            if self.penalty.endswith((kind, "elastic")):
                terms[kind] = partial(self._strength, kind)
        scores = {"predict": referee.prediction_error} | dict.fromkeys(
            ("save", "load"), referee.restoration_error
        )
        recipe = f"{self.family}-{self.data}-{TARGET_KINDS[self.loss]}"
        return Workload(
            str(self),
            "",
            TARGET,
            self.data if self.data in real.SETS else recipe,
            self._thalweg(),
            self._peers(),
            terms,
            scores.get(self.task, referee.objective),
            as_file=self.interface == "command",
            patience=patience,
        )


def _pick(rng: random.Random, axis: dict[str, float]) -> str:
    return rng.choices(list(axis), list(axis.values()))[0]


def _with_data(cell: Cell, rng: random.Random) -> Cell | None:
    """None if the draw does not suit the cell's other choices."""
    luck = rng.random()
    if luck < REAL_SHARE:
        name, known = rng.choice(list(real.SETS.items()))
        kind = TARGET_KINDS[cell.loss].replace("heavy", "real")
        suits = kind in (known.kind, "real") and known.layout == cell.family
        suits &= kind != "real" or not known.kind.startswith("class")
        return replace(cell, data=name, condition="plain") if suits else None

    *ranges, extremes = SHAPES[cell.family]
    if luck > 1 - EXTREME_SHARE and cell.task != "cv" and cell.interface != "command":
        return replace(cell, data="{}x{}".format(*rng.choice(extremes)))
    sizes = (math.exp(rng.uniform(*map(math.log, extent))) for extent in ranges)
    cell = replace(cell, data="x".join(str(int(float(f"{size:.2g}"))) for size in sizes))
    outputs = datasets.CLASSES if cell.loss == "softmax" else 1
    return cell if cell.entries * outputs <= MOST_ENTRIES[cell.task] else None


def draw(seed: int) -> Iterator[Cell]:
    """Sound cells, without end or repeats. The task comes first, so that each keeps its share."""
    rng, seen = random.Random(seed), set()
    while True:
        task, cell = _pick(rng, TASKS), None
        while not cell or not cell.is_sound() or cell in seen:
            choices = [_pick(rng, axis) for axis in (INTERFACES, LOSSES, PENALTIES, LAYOUTS)]
            cell = _with_data(Cell(task, *choices, "", _pick(rng, CONDITIONS)), rng)
        seen.add(cell)
        yield cell
