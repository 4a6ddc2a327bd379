"""The shape of a workload and of its entrants."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

from bench import datasets, referee
from bench.problem import Problem, Variant

# These run in their newest versions, beside Thalweg. The rest share an environment with older ones.
DEVELOPMENT_LIBRARIES = {"NumPy", "SciPy", "polars", "pyarrow", "scikit-learn", "statsmodels"}


@dataclass(frozen=True)
class Entrant:
    """`name` begins with the library's name. Each library gets a process of its own."""

    name: str
    run: Callable[..., Any]
    first: int | None = None  # the search begins at a tolerance of 10^-first; None if it has none
    home: Literal["checkout", "peers", "r", "c"] = "peers"

    def through(self, step: Callable[..., Any]) -> "Entrant":
        """The same entrant, inside one of `entrants.steps`."""
        return replace(self, run=partial(step, run=self.run))


def peer(name: str, run: Callable[..., Any], first: int | None = None, **more: Any) -> Entrant:
    home = "checkout" if name.split()[0] in DEVELOPMENT_LIBRARIES else "peers"
    return Entrant(name, partial(run, **more), first, home)


def ours(run: Callable[..., Any], name: str = "thalweg", **more: Any) -> Entrant:
    return Entrant(name, partial(run, **more), home="checkout")


@dataclass(frozen=True)
class Workload:
    """The first peer also supplies the reference answer, at a tight tolerance.

    `rule` says when an answer counts: within the margin of the best score of all ("best") or of
    the reference's score ("match"), or no worse than the fastest peer's ("no worse").
    """

    name: str
    about: str
    target: float  # times faster than the fastest peer; seconds, if there are no peers
    data: str
    thalweg: Entrant
    peers: Sequence[Entrant]
    terms: dict[str, Any] = field(default_factory=dict)  # fields of Problem, or functions of it
    score: Callable[[Problem, Any], list[float]] = referee.objective
    rule: Literal["best", "match", "no worse"] = "best"
    as_file: bool = False
    family: str = ""  # workloads of one family share a line of the chart
    margin: float = 1e-6  # relative
    patience: Callable[[float], float] = lambda ours: 120.0  # a peer's seconds, from Thalweg's

    def load(self, variant: Variant) -> Problem:
        problem = datasets.load(self.data, variant, self.as_file)
        for name, term in self.terms.items():
            problem = replace(problem, **{name: term(problem) if callable(term) else term})
        return problem

    def entrant(self, name: str) -> Entrant:
        return next(entrant for entrant in (self.thalweg, *self.peers) if entrant.name == name)
